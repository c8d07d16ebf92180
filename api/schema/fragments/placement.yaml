# Labels, taints and tolerations.

labelSelector:
  x-kubernetes-map-type: atomic
  properties:
    matchLabels: {$ref: labels, description: Labels that must all be present with these values.}
    matchExpressions:
      description: Requirements that must all hold.
      maxItems: 1024
      x-kubernetes-validations:
      - rule: self.all(e, (e.operator in ['In', 'NotIn']) == (has(e.values) && size(e.values) > 0))
        message: In and NotIn need values, and the other operators take none
        ratchet: true
      x-kubernetes-list-type: atomic
      items:
        required: [key, operator]
        properties:
          key: {$ref: labelKey, description: The label to look at.}
          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist], description: How to test it.}
          values:
            description: The values for In and NotIn.
            x-kubernetes-list-type: atomic
            items: {$ref: labelValue}

taintEffect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}

taints:
  maxItems: 8
  x-kubernetes-list-type: atomic
  items:
    required: [key, effect]
    properties:
      key: {type: string, description: The key of the taint.}
      value: {type: string, description: The value of the taint.}
      effect: {$ref: taintEffect, description: NoSchedule and NoExecute keep out pods that do not tolerate the taint.}
      timeAdded: {$ref: timestamp, description: When the taint was added.}

tolerations:
  maxItems: 8
  x-kubernetes-list-type: atomic
  items:
    properties:
      key:
        $ref: labelKey
        description: The taint key to tolerate. Leave it out, or empty, to tolerate every key.
        pattern: '^(([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$'
      operator: {type: string, enum: [Equal, Exists], description: "Equal, the default, compares values. Exists does not."}
      value: {$ref: labelValue, description: The taint value to tolerate.}
      effect: {$ref: taintEffect, description: The effect to tolerate. Leave it out to tolerate every effect.}
      tolerationSeconds: {$ref: int64, description: How long a pod may stay on a node with a NoExecute taint.}
    x-kubernetes-validations:
    - rule: has(self.key) || (has(self.operator) && self.operator == 'Exists')
      message: a toleration with no key needs operator Exists
    - rule: "!has(self.value) || !has(self.operator) || self.operator != 'Exists'"
      message: a toleration with operator Exists takes no value
    - rule: "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')"
      message: tolerationSeconds needs effect NoExecute
