# Every rule at the root runs on every status write, which is the hot path of admission. So the rules test
# status.admission rather than search the conditions, and pod templates have no schema for the server to walk.
kind: Workload
plural: workloads
shortNames: [kwl, kueueworkload, kueueworkloads]
scope: Namespaced
versions: [v1beta1, v1beta2]
selectableFields:
- jsonPath: .status.admission.clusterQueue
columns:
- {name: Queue, type: string, jsonPath: .spec.queueName}
- {name: Reserved in, type: string, jsonPath: .status.admission.clusterQueue}
- {name: Admitted, type: string, jsonPath: ".status.conditions[?(@.type=='Admitted')].status"}
- {name: Finished, type: string, jsonPath: ".status.conditions[?(@.type=='Finished')].status"}
- {name: Priority, type: integer, jsonPath: .spec.priority, priority: 1}
- {name: Reason, type: string, jsonPath: ".status.conditions[?(@.type=='QuotaReserved')].reason", priority: 1}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
schema:
  description: A Workload is a job's request for quota. Its pods are admitted together or not at all.
  required: [spec]
  x-kubernetes-validations:
  - rule: >-
      !has(self.status) || !has(self.status.admission) || !has(self.status.admission.podSetAssignments) ||
      size(self.status.admission.podSetAssignments) == size(self.spec.podSets)
    message: podSetAssignments must have one entry for each pod set
    fieldPath: .status.admission.podSetAssignments
  # CEL cannot select a field inside a template, but == compares them all. On objects with a schema, though, == misses
  # one key being swapped for another, so the optional keys that matter are compared too.
  - rule: >-
      !has(oldSelf.status) || !has(oldSelf.status.admission) ||
      (self.spec.podSets == oldSelf.spec.podSets &&
      self.spec.podSets.map(p, [has(p.minCount), has(dyn(p.template).metadata), has(dyn(p.template).spec)]) ==
      oldSelf.spec.podSets.map(p, [has(p.minCount), has(dyn(p.template).metadata), has(dyn(p.template).spec)]))
    message: podSets is immutable while the Workload holds quota
    fieldPath: .spec.podSets
  - rule: >-
      !has(oldSelf.status) || !has(oldSelf.status.admission) ||
      (has(self.spec.queueName) ? self.spec.queueName : '') ==
      (has(oldSelf.spec.queueName) ? oldSelf.spec.queueName : '')
    message: queueName is immutable while the Workload holds quota
    fieldPath: .spec.queueName
  # A class is reduced to '' for none, '*' for any WorkloadPriorityClass, or the name of a PriorityClass, so that
  # rewriting it from one spelling to the other is no change.
  - rule: >-
      !has(oldSelf.status) || !has(oldSelf.status.admission) ||
      (has(self.spec.priorityClassRef) ?
      (self.spec.priorityClassRef.kind == 'PriorityClass' ? self.spec.priorityClassRef.name : '*') :
      !has(self.spec.priorityClassName) ? '' :
      has(self.spec.priorityClassSource) && self.spec.priorityClassSource == 'kueue.x-k8s.io/workloadpriorityclass' ?
      '*' : self.spec.priorityClassName) ==
      (has(oldSelf.spec.priorityClassRef) ?
      (oldSelf.spec.priorityClassRef.kind == 'PriorityClass' ? oldSelf.spec.priorityClassRef.name : '*') :
      !has(oldSelf.spec.priorityClassName) ? '' :
      has(oldSelf.spec.priorityClassSource) &&
      oldSelf.spec.priorityClassSource == 'kueue.x-k8s.io/workloadpriorityclass' ?
      '*' : oldSelf.spec.priorityClassName)
    message: while the Workload holds quota, its priority class may only change from one WorkloadPriorityClass to another
    fieldPath: .spec
  - rule: >-
      (has(self.spec.maximumExecutionTimeSeconds) ? self.spec.maximumExecutionTimeSeconds : 0) ==
      (has(oldSelf.spec.maximumExecutionTimeSeconds) ? oldSelf.spec.maximumExecutionTimeSeconds : 0) ||
      !has(oldSelf.status) || !has(oldSelf.status.conditions) ||
      !oldSelf.status.conditions.exists(c, c.type == 'Admitted' && c.status == 'True')
    message: maximumExecutionTimeSeconds is immutable while the Workload is admitted
    fieldPath: .spec.maximumExecutionTimeSeconds
  properties:
    spec:
      description: What is asked for, and in which queue.
      required: [podSets]
      x-kubernetes-validations:
      - rule: has(self.priority) || !(has(self.priorityClassRef) || has(self.priorityClassName))
        message: a priority class needs priority to be set too
      - rule: >-
          !has(self.priorityClassRef) ||
          ((!has(self.priorityClassName) || self.priorityClassName == self.priorityClassRef.name) &&
          (!has(self.priorityClassSource) || self.priorityClassSource == '' ||
          (self.priorityClassSource == 'scheduling.k8s.io/priorityclass') ==
          (self.priorityClassRef.kind == 'PriorityClass')))
        message: priorityClassName or priorityClassSource and priorityClassRef disagree; set only priorityClassRef
      properties:
        queueName: {$ref: objectName, description: The LocalQueue to wait in. Fixed while the Workload holds quota.}
        podSets:
          description: The groups of identical pods. Fixed while the Workload holds quota.
          minItems: 1
          maxItems: 18
          keyedBy: [name]
          items:
            required: [template]
            x-kubernetes-validations:
            - {rule: "!has(self.minCount) || self.minCount <= self.count", message: minCount cannot be above count}
            properties:
              name: {$ref: dnsLabel, default: main, description: The name of the pod set.}
              count: {$ref: count, default: 1, description: How many pods.}
              minCount: {$ref: int32, minimum: 1, description: The fewest pods worth starting with if count does not fit.}
              template:
                description: The pod template, as in a Job.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                # With no type, so that CEL compares them as plain JSON.
                properties:
                  metadata: {x-kubernetes-preserve-unknown-fields: true, description: The pods' labels and annotations.}
                  spec: {x-kubernetes-preserve-unknown-fields: true, description: The spec of each pod.}
              topologyRequest:
                description: Where the pods should lie, for Kueue's topology-aware scheduling.
                properties:
                  required: {type: string, description: The level at which all pods must share a domain.}
                  preferred: {type: string, description: The level at which they should share one if they can.}
                  unconstrained: {type: boolean, description: Whether any placement will do.}
                  podIndexLabel: {type: string, description: The pod label that holds a pod's index.}
                  subGroupIndexLabel: {type: string, description: The pod label that holds its subgroup's index.}
                  subGroupCount: {$ref: count, description: How many subgroups there are.}
                  podSetGroupName: {type: string, description: Pod sets with the same value are placed together.}
                  podSetSliceRequiredTopology: {type: string, description: The level at which a slice must share a domain.}
                  podSetSliceSize: {$ref: int32, minimum: 1, description: The pods in one slice.}
                  podsetSliceRequiredTopologyConstraints:
                    description: Slices within slices, widest first.
                    maxItems: 3
                    x-kubernetes-list-type: atomic
                    items:
                      required: [topology, size]
                      properties:
                        topology: {type: string, description: The level at which a slice must share a domain.}
                        size: {$ref: int32, minimum: 1, description: The pods in one slice.}
        priority: {$ref: int32, description: Higher is admitted first and preempted last.}
        priorityClassRef:
          description: The class that priority was taken from.
          required: [group, kind, name]
          x-kubernetes-validations:
          - rule: (self.group == 'scheduling.k8s.io') == (self.kind == 'PriorityClass')
            message: PriorityClass is in group scheduling.k8s.io, and WorkloadPriorityClass in kueue.x-k8s.io
          properties:
            group: {type: string, enum: [kueue.x-k8s.io, scheduling.k8s.io], description: Its API group.}
            kind: {type: string, enum: [WorkloadPriorityClass, PriorityClass], description: Its kind.}
            name: {$ref: objectName, description: Its name.}
        priorityClassName: {$ref: objectName, description: The v1beta1 spelling of priorityClassRef.name.}
        priorityClassSource:
          description: The v1beta1 spelling of priorityClassRef.group and priorityClassRef.kind.
          type: string
          enum: [kueue.x-k8s.io/workloadpriorityclass, scheduling.k8s.io/priorityclass, ""]
        active: {type: boolean, default: true, description: False evicts the Workload and keeps it out of its queue.}
        maximumExecutionTimeSeconds:
          $ref: int32
          description: Deactivate the Workload once it has been admitted for this long in all.
          minimum: 1
        preemptionGates:
          description: Gates that keep this Workload from preempting others until each is open in status.
          maxItems: 8
          keyedBy: [name]
          items:
            required: [name]
            properties:
              name: {type: string, minLength: 1, maxLength: 63, description: The name of the gate.}
    status:
      description: What the Workload was given, and how it fares.
      x-kubernetes-validations:
      - rule: "!has(oldSelf.clusterName) || !has(self.clusterName) || self.clusterName == oldSelf.clusterName"
        message: clusterName can be cleared but not changed
      - rule: "!has(self.clusterName) || !has(self.nominatedClusterNames) || size(self.nominatedClusterNames) == 0"
        message: nominatedClusterNames must be empty once clusterName is set
      properties:
        conditions:
          $ref: conditions
          description: QuotaReserved, Admitted, PodsReady, Evicted, Preempted, Requeued and Finished, among others.
          maxItems: 16
        admission:
          description: The quota that the Workload holds.
          properties:
            clusterQueue: {$ref: objectName, description: The ClusterQueue that is charged.}
            podSetAssignments:
              description: What each pod set was given.
              maxItems: 18
              keyedBy: [name]
              items:
                properties:
                  name: {$ref: dnsLabel, default: main, description: The name of the pod set.}
                  count: {$ref: count, description: How many of its pods were admitted.}
                  flavors: {$ref: stringMap, description: The flavor of each resource.}
                  resourceUsage: {$ref: quantityMap, description: The amount of each resource for all those pods.}
                  topologyAssignment:
                    description: Where Kueue's topology-aware scheduling put the pods. Kept as it is written.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  delayedTopologyRequest:
                    description: Whether a placement that waits for an admission check has been made.
                    type: string
                    enum: [Pending, Ready]
        admissionChecks:
          description: The answer of each AdmissionCheck.
          maxItems: 8
          keyedBy: [name]
          items:
            required: [name, state, message, lastTransitionTime]
            properties:
              name: {$ref: admissionCheckName}
              state:
                description: Ready approves. Retry gives the quota back and requeues. Rejected deactivates.
                type: string
                enum: [Pending, Ready, Retry, Rejected]
              message: {type: string, maxLength: 32768, description: The cause in words. May be empty.}
              lastTransitionTime: {$ref: timestamp, description: When state last changed.}
              requeueAfterSeconds: {$ref: count, description: How long to wait after Retry.}
              retryCount: {$ref: count, description: How often this check has said Retry.}
              podSetUpdates:
                description: What the check wants added to the pods when they start.
                maxItems: 18
                x-kubernetes-list-type: atomic
                items:
                  required: [name]
                  properties:
                    name: {$ref: dnsLabel, description: The name of the pod set.}
                    labels: {$ref: stringMap, description: Labels to add.}
                    annotations: {$ref: stringMap, description: Annotations to add.}
                    nodeSelector: {$ref: stringMap, description: Node selector entries to add.}
                    tolerations: {$ref: tolerations, description: Tolerations to add.}
        reclaimablePods:
          description: Pods that have ended for good, whose quota is free again.
          maxItems: 18
          keyedBy: [name]
          items:
            required: [name, count]
            properties:
              name: {$ref: dnsLabel, description: The name of the pod set.}
              count: {$ref: count, description: How many of its pods.}
        resourceRequests:
          description: What a waiting Workload would be charged.
          maxItems: 18
          keyedBy: [name]
          items:
            required: [name]
            properties:
              name: {$ref: dnsLabel, description: The name of the pod set.}
              resources: {$ref: quantityMap, description: The amount of each resource for all its pods.}
        requeueState:
          description: The backoff after an eviction.
          properties:
            count: {$ref: count, description: How often it has been requeued.}
            requeueAt: {$ref: timestamp, description: When it may queue again.}
        accumulatedPastExecutionTimeSeconds: {$ref: int32, description: The time spent in earlier admissions.}
        accumulatedPastExexcutionTimeSeconds:
          $ref: int32
          description: The v1beta1 spelling of accumulatedPastExecutionTimeSeconds.
        schedulingStats:
          description: Counts over the Workload's life.
          properties:
            evictions:
              description: Its evictions, by cause.
              maxItems: 256
              keyedBy: [reason, underlyingCause]
              items:
                required: [reason, underlyingCause, count]
                properties:
                  reason: {type: string, maxLength: 316, description: The reason of the Evicted condition.}
                  underlyingCause: {type: string, maxLength: 316, description: A finer cause. May be empty.}
                  count: {$ref: count, description: How many evictions.}
        clusterName: {type: string, maxLength: 256, description: The worker cluster that runs the job.}
        nominatedClusterNames:
          description: The worker clusters that the job is on offer to.
          maxItems: 20
          x-kubernetes-list-type: atomic
          items: {type: string, maxLength: 256}
        preemptionGates:
          description: The position of each gate in spec.preemptionGates.
          maxItems: 8
          keyedBy: [name]
          items:
            required: [name, position, lastTransitionTime]
            properties:
              name: {type: string, minLength: 1, maxLength: 63, description: The name of the gate.}
              position: {type: string, enum: [Closed, Open], description: Open lets the Workload preempt.}
              lastTransitionTime: {$ref: timestamp, description: When position last changed.}
        unhealthyNodes:
          description: Failed nodes that Kueue's topology-aware scheduling is to replace.
          maxItems: 8
          keyedBy: [name]
          items:
            required: [name]
            properties:
              name: {type: string, description: The name of the node.}
