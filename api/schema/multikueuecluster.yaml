kind: MultiKueueCluster
plural: multikueueclusters
shortNames: [mkc]
scope: Cluster
versions: [v1alpha1, v1beta1, v1beta2]
columns:
- {name: Connected, type: string, jsonPath: ".status.conditions[?(@.type=='Active')].status"}
- {name: Reason, type: string, jsonPath: ".status.conditions[?(@.type=='Active')].reason"}
- {name: Version, type: string, jsonPath: .status.serverVersion}
- {name: Nodes, type: integer, jsonPath: .status.nodes, priority: 1}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
schema:
  description: A MultiKueueCluster is a worker cluster that jobs can be sent to.
  required: [spec]
  properties:
    spec:
      description: How to reach the worker.
      x-kubernetes-validations:
      - rule: >-
          (has(self.kubeConfig) || (has(self.clusterSource) && has(self.clusterSource.kubeConfig))) !=
          (has(self.clusterProfileRef) || (has(self.clusterSource) && has(self.clusterSource.clusterProfileRef)))
        message: set exactly one of clusterSource.kubeConfig and clusterSource.clusterProfileRef
      - rule: >-
          !has(self.kubeConfig) || !has(self.clusterSource) || !has(self.clusterSource.kubeConfig) ||
          (self.kubeConfig.location == self.clusterSource.kubeConfig.location &&
          self.kubeConfig.locationType == self.clusterSource.kubeConfig.locationType)
        message: kubeConfig and clusterSource.kubeConfig disagree; set only clusterSource
      - rule: >-
          !has(self.clusterProfileRef) || !has(self.clusterSource) || !has(self.clusterSource.clusterProfileRef) ||
          self.clusterProfileRef.name == self.clusterSource.clusterProfileRef.name
        message: clusterProfileRef and clusterSource.clusterProfileRef disagree; set only clusterSource
      properties:
        clusterSource:
          description: Where the worker's address and credentials come from. Set one field.
          properties:
            kubeConfig: {$ref: kubeConfig, description: A kubeconfig with its credentials inline.}
            clusterProfileRef: {$ref: clusterProfileRef, description: A ClusterProfile of the Cluster Inventory API.}
        kubeConfig: {$ref: kubeConfig, description: The v1alpha1 and v1beta1 spelling of clusterSource.kubeConfig.}
        clusterProfileRef: {$ref: clusterProfileRef, description: The v1beta1 spelling of clusterSource.clusterProfileRef.}
    status:
      description: What is known of the worker.
      properties:
        conditions:
          $ref: conditions
          description: Active is True only while the worker answers an authenticated request.
          maxItems: 16
        serverVersion: {type: string, description: The worker's Kubernetes version.}
        nodes: {$ref: int64, description: "Its Ready, schedulable nodes, where the credentials may read them."}
        resources:
          description: What those nodes hold, as quantities.
          keyedBy: [name]
          items:
            required: [name]
            properties:
              name: {type: string, description: The name of the resource.}
              capacity: {$ref: figure, description: The allocatable of the nodes.}
              idle: {$ref: figure, description: What no pod has requested.}
