kind: ResourceFlavor
plural: resourceflavors
shortNames: [flavor, flavors, rf]
scope: Cluster
versions: [v1beta1, v1beta2]
columns:
- {name: Nodes, type: integer, jsonPath: .status.nodes}
- {name: CPU, type: string, jsonPath: ".status.resources[?(@.name=='cpu')].capacity"}
- {name: Idle CPU, type: string, jsonPath: ".status.resources[?(@.name=='cpu')].idle"}
- {name: Memory, type: string, jsonPath: ".status.resources[?(@.name=='memory')].capacity"}
- {name: Idle Memory, type: string, jsonPath: ".status.resources[?(@.name=='memory')].idle"}
- {name: Node Labels, type: string, jsonPath: .spec.nodeLabels, priority: 1}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
schema:
  description: A ResourceFlavor names a class of nodes, such as one GPU model, so that quota can be given for it.
  properties:
    spec:
      description: Which nodes belong to the flavor. With no spec, all do.
      x-kubernetes-validations:
      - rule: "!has(self.topologyName) || (has(self.nodeLabels) && size(self.nodeLabels) > 0)"
        message: topologyName needs at least one entry in nodeLabels
      - rule: "!has(oldSelf.topologyName) || (has(self.topologyName) && self.topologyName == oldSelf.topologyName)"
        message: topologyName is immutable once set
      properties:
        nodeLabels:
          $ref: labels
          description: A node belongs to the flavor if it has all these labels.
          maxProperties: 8
          x-kubernetes-map-type: atomic
        nodeTaints:
          $ref: taints
          description: Taints that a Workload must tolerate to get this flavor.
          x-kubernetes-validations:
          - rule: self.all(a, self.exists_one(b, a.key == b.key && a.effect == b.effect))
            message: no two taints may have the same key and effect
            ratchet: true
          items:
            properties:
              key: {$ref: labelKey}
              value: {$ref: labelValue}
        tolerations: {$ref: tolerations, description: Tolerations added to the pods that get this flavor.}
        topologyName: {$ref: objectName, description: The Topology by which pods are placed on these nodes.}
    status:
      description: What the flavor's Ready, schedulable nodes hold.
      properties:
        observedGeneration: {$ref: observedGeneration}
        nodes: {$ref: int64, description: How many such nodes there are.}
        resources:
          description: The figures of each resource, as quantities.
          keyedBy: [name]
          items:
            required: [name]
            properties:
              name: {type: string, description: The name of the resource.}
              capacity: {$ref: figure, description: The allocatable of these nodes.}
              allocated: {$ref: figure, description: The requests of all live pods on them.}
              releasing: {$ref: figure, description: The part of allocated whose pods are terminating.}
              idle: {$ref: figure, description: What no pod has requested.}
              promised: {$ref: figure, description: The nominal quota given for this flavor in all trees.}
        topology:
          description: How fragmented the free room is, for a flavor that has a Topology.
          properties:
            unlabelledNodes: {$ref: int64, description: "The flavor's nodes that lack a level's label, and get no pods."}
            levels:
              description: From the widest to the narrowest.
              x-kubernetes-list-type: atomic
              items:
                properties:
                  nodeLabel: {type: string, description: The level.}
                  domains: {$ref: int64, description: How many domains it has.}
                  largestFree:
                    description: "For each resource, the most that one domain has neither in use nor assigned."
                    type: object
                    additionalProperties: {$ref: figure}
        conditions: {$ref: conditions, description: Active is there only while the spec or the Topology is unusable.}
