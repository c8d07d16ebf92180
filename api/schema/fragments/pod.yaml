# The few things that are checked in a pod template. All else in it is kept as it is written.

podTemplate:
  description: The pod template, as in a Job.
  type: object
  x-kubernetes-preserve-unknown-fields: true
  properties:
    metadata:
      description: The pods' labels and annotations.
      type: object
      x-kubernetes-preserve-unknown-fields: true
      properties:
        creationTimestamp:
          description: Unused. It is named so that the null that older typed clients send is dropped, and is no change.
          x-kubernetes-preserve-unknown-fields: true
        labels: {$ref: labels, description: The pods' labels.}
        annotations: {$ref: annotations, description: The pods' annotations.}
    # With no type, so that CEL compares it as plain JSON.
    spec:
      description: The spec of each pod.
      x-kubernetes-preserve-unknown-fields: true
      properties:
        containers: {$ref: containers, description: The containers of each pod.}
        initContainers: {$ref: containers, description: Those that start before them.}
        resources: {$ref: requirements, description: What the pod as a whole asks for.}

containers:
  x-kubernetes-preserve-unknown-fields: true
  items:
    x-kubernetes-preserve-unknown-fields: true
    properties:
      resources: {$ref: requirements, description: What the container asks for.}

requirements:
  x-kubernetes-preserve-unknown-fields: true
  properties:
    requests: {$ref: resourceList, description: The amount of each resource that is charged.}
    limits: {$ref: resourceList, description: The most of each resource that may be used.}

# A schema can name some keys or constrain all of them, not both. The controller reports any other negative amount.
resourceList:
  x-kubernetes-preserve-unknown-fields: true
  properties:
    cpu: {$ref: notNegative, description: An amount of CPU.}
    memory: {$ref: notNegative, description: An amount of memory.}
    pods:
      description: Refused. A queue that covers pods charges one for each pod.
      x-kubernetes-preserve-unknown-fields: true
      enum: ["none, since each pod counts as one"]

notNegative: {x-kubernetes-preserve-unknown-fields: true, minimum: 0, pattern: '^([^-]|$)'}
