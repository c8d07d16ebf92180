kind: LocalQueue
plural: localqueues
shortNames: [queue, queues, lq]
scope: Namespaced
versions: [v1beta1, v1beta2]
columns:
- {name: ClusterQueue, type: string, jsonPath: .spec.clusterQueue}
- {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
- {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads}
- {name: State, type: string, jsonPath: ".status.conditions[?(@.type=='Active')].reason"}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
schema:
  description: >-
    A LocalQueue is a namespace's way into a ClusterQueue. Jobs and pods name it in their kueue.x-k8s.io/queue-name
    label.
  required: [spec]
  properties:
    spec:
      description: Where the queue leads.
      required: [clusterQueue]
      properties:
        clusterQueue:
          $ref: objectName
          description: The ClusterQueue that is charged. It must select this namespace. It cannot be changed.
          x-kubernetes-validations:
          - {rule: self == oldSelf, message: clusterQueue is immutable}
        stopPolicy: {$ref: stopPolicy}
        fairSharing: {$ref: fairSharing}
    status:
      $ref: queueStatus
      properties:
        conditions: {$ref: conditions, description: Active is True while the queue can pass Workloads on.}
        flavorUsage: {$ref: flavorTotals, description: The v1beta1 spelling of flavorsUsage.}
        flavors:
          description: The flavors of the ClusterQueue, as Kueue's v1beta1 reported them.
          keyedBy: [name]
          items:
            required: [name]
            properties:
              name: {type: string, description: The name of the flavor.}
              resources:
                description: The resources that it supplies.
                x-kubernetes-list-type: set
                items: {type: string}
              nodeLabels:
                $ref: stringMap
                description: The labels of its nodes.
                x-kubernetes-map-type: atomic
              nodeTaints: {$ref: taints, description: The taints of its nodes.}
              topology:
                description: The Topology of its nodes.
                required: [name, levels]
                properties:
                  name: {type: string, description: The name of the Topology.}
                  levels:
                    description: The node label of each level, widest first.
                    x-kubernetes-list-type: atomic
                    items: {type: string}
