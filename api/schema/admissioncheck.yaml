kind: AdmissionCheck
plural: admissionchecks
shortNames: [ac]
scope: Cluster
versions: [v1beta1, v1beta2]
columns:
- {name: Controller, type: string, jsonPath: .spec.controllerName}
- {name: Active, type: string, jsonPath: ".status.conditions[?(@.type=='Active')].status"}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
schema:
  description: An AdmissionCheck lets another controller approve a Workload after it gets quota and before it starts.
  required: [spec]
  properties:
    spec:
      description: Who runs the check, and with what settings.
      required: [controllerName]
      properties:
        controllerName:
          description: The controller that answers this check. It cannot be changed.
          type: string
          minLength: 1
          maxLength: 253
          x-kubernetes-validations:
          - {rule: self == oldSelf, message: controllerName is immutable}
        parameters:
          description: The object that holds the check's settings.
          required: [apiGroup, kind, name]
          properties:
            apiGroup: {$ref: objectName, description: Its API group.}
            kind: {type: string, maxLength: 63, pattern: '^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$', description: Its kind.}
            name: {$ref: dnsLabel, description: Its name.}
        retryDelayMinutes: {$ref: int64, description: A v1beta1 field that has no effect.}
    status:
      description: What the check's controller reports.
      properties:
        conditions: {$ref: conditions, description: Active is True while the check can be answered.}
