# Scalars, names and conditions. hack/gen_crds.py explains the shorthands.

topLevel:
  properties:
    apiVersion: {type: string, description: The API group and version. All versions accept the same fields.}
    kind: {type: string, description: The kind of this object.}
    metadata: {type: object}

int32: {type: integer, format: int32}
int64: {type: integer, format: int64}
count: {type: integer, format: int32, minimum: 0}
timestamp: {type: string, format: date-time}

stringMap:
  additionalProperties: {type: string}

objectName:
  type: string
  maxLength: 253
  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'

dnsLabel:
  type: string
  maxLength: 63
  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'

labelKey:
  type: string
  maxLength: 317
  pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'

labelValue:
  type: string
  maxLength: 63
  pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'

labelValues:
  maxProperties: 1024
  additionalProperties: {$ref: labelValue}

# Only CEL can check the keys of a map, and only of a map with a bound.
labels:
  $ref: labelValues
  x-kubernetes-validations:
  - rule: >-
      self.all(k, size(k) <= 317 &&
      k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
    message: each key must be a valid label key, such as zone or example.com/zone
    ratchet: true

annotations:
  $ref: stringMap
  maxProperties: 1024
  x-kubernetes-validations:
  - rule: >-
      self.all(k, size(k) <= 317 &&
      k.matches('^(?i)([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9_.]{0,61}[a-z0-9])?$'))
    message: each key must be a valid annotation key, such as note or example.com/note
    ratchet: true

resourceName:
  $ref: labelKey
  description: The name of a resource, such as cpu, memory or nvidia.com/gpu.

admissionCheckName:
  description: The name of an AdmissionCheck.
  type: string
  minLength: 1
  maxLength: 316

# Never negative: `minimum` holds the integer form to that, and `pattern` the string form.
quantity:
  x-kubernetes-int-or-string: true
  anyOf: [{type: integer}, {type: string}]
  minimum: 0
  pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'

quantityMap:
  additionalProperties: {$ref: quantity}

# A quantity that only cohortd writes, and so needs no pattern.
figure: {type: string}

observedGeneration:
  $ref: int64
  description: The metadata.generation that this was worked out from.
  minimum: 0

conditions:
  keyedBy: [type]
  items:
    required: [type, status, reason, message, lastTransitionTime]
    properties:
      type: {type: string, maxLength: 316, description: What the condition is about.}
      status: {type: string, enum: ["True", "False", Unknown], description: Whether it holds.}
      reason:
        description: The cause, as one CamelCase word for programs.
        type: string
        maxLength: 1024
        pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$'
      message: {type: string, maxLength: 32768, description: The cause in words. May be empty.}
      lastTransitionTime: {$ref: timestamp, description: When status last changed.}
      observedGeneration: {$ref: observedGeneration}
