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

resourceName:
  description: The name of a resource, such as cpu, memory or nvidia.com/gpu.
  type: string
  minLength: 1
  maxLength: 317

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
