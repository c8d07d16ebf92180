kind: MultiKueueConfig
plural: multikueueconfigs
shortNames: [mkconf]
scope: Cluster
versions: [v1alpha1, v1beta1, v1beta2]
columns:
- {name: Active, type: string, jsonPath: ".status.conditions[?(@.type=='Active')].status"}
- {name: Connected, type: integer, jsonPath: .status.activeClusters}
- {name: Clusters, type: integer, jsonPath: .status.totalClusters}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
schema:
  description: A MultiKueueConfig is a set of worker clusters, for an AdmissionCheck to send jobs to.
  required: [spec]
  properties:
    spec:
      description: The workers.
      required: [clusters]
      properties:
        clusters:
          description: The names of MultiKueueClusters.
          minItems: 1
          maxItems: 20
          x-kubernetes-list-type: set
          items: {type: string, minLength: 1, maxLength: 256}
        quotaManagement:
          description: Whether people set the manager's quota, or Kueue derives it from the workers' quota.
          type: string
          enum: [Manual, Automated]
    status:
      description: How many of the workers can be reached.
      properties:
        activeClusters: {$ref: int32, description: The clusters that are Active.}
        totalClusters: {$ref: int32, description: "All that the spec names, whether or not they exist."}
        conditions:
          $ref: conditions
          description: Active is True while at least one worker is. Its message names those that are missing or down.
