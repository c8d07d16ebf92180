kind: WorkloadPriorityClass
plural: workloadpriorityclasses
shortNames: [wpc]
scope: Cluster
versions: [v1beta1, v1beta2]
columns:
- {name: Value, type: integer, jsonPath: .value}
- {name: Description, type: string, jsonPath: .description, priority: 1}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
schema:
  description: >-
    A WorkloadPriorityClass gives a job its priority for queueing and preemption, and leaves its pods' priority alone.
    Jobs name it in their kueue.x-k8s.io/priority-class label.
  required: [value]
  properties:
    value: {$ref: int32, description: The priority. Higher goes first.}
    description: {type: string, maxLength: 2048, description: When to use this class.}
