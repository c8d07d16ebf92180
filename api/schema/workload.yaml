# Every rule at the root runs on every status write, which is the hot path of admission. So the rules test
# status.admission rather than search the conditions, and pod templates have little schema for the server to walk.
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
  # What names a pod set is checked as it is written, so that a stale name never blocks the rest of the status.
  - rule: >-
      !has(self.status) || !has(self.status.admission) || !has(self.status.admission.podSetAssignments) ||
      self.status.admission.podSetAssignments.all(a, self.spec.podSets.exists(p, p.name == a.name)) ||
      (has(oldSelf.status) && has(oldSelf.status.admission) && oldSelf.status.admission == self.status.admission)
    message: each entry must name a pod set
    fieldPath: .status.admission.podSetAssignments
  - rule: >-
      !has(self.status) || !has(self.status.reclaimablePods) ||
      self.status.reclaimablePods.all(r, self.spec.podSets.exists(p, p.name == r.name && r.count <= p.count) ||
      (has(oldSelf.status) && has(oldSelf.status.reclaimablePods) && r in oldSelf.status.reclaimablePods))
    message: each entry must name a pod set, and count no more pods than it has
    fieldPath: .status.reclaimablePods
  - rule: >-
      !has(self.status) || !has(self.status.admissionChecks) ||
      self.status.admissionChecks.all(c, !has(c.podSetUpdates) ||
      c.podSetUpdates.all(u, self.spec.podSets.exists(p, p.name == u.name)) ||
      (has(oldSelf.status) && has(oldSelf.status.admissionChecks) && oldSelf.status.admissionChecks.exists(o,
      o.name == c.name && has(o.podSetUpdates) && o.podSetUpdates == c.podSetUpdates)))
    message: each of podSetUpdates must name a pod set
    fieldPath: .status.admissionChecks
  - rule: >-
      !has(self.status) || has(self.status.admission) || !has(self.status.conditions) ||
      !self.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True') ||
      (has(oldSelf.status) && has(oldSelf.status.conditions) &&
      oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True'))
    message: QuotaReserved cannot become True without an admission
    fieldPath: .status.admission
  # On objects with a schema == misses one key being swapped for another, so this goes field by field. A template's
  # spec has no type, and is compared as plain JSON.
  - rule: >-
      !has(oldSelf.status) || !has(oldSelf.status.admission) ||
      (size(self.spec.podSets) == size(oldSelf.spec.podSets) &&
      self.spec.podSets.all(p, oldSelf.spec.podSets.exists(o, p.name == o.name && p.count <= o.count &&
      (has(p.minCount) ? p.minCount : 0) == (has(o.minCount) ? o.minCount : 0) &&
      has(p.topologyRequest) == has(o.topologyRequest) &&
      (!has(p.topologyRequest) || p.topologyRequest == o.topologyRequest) &&
      has(dyn(p.template).spec) == has(dyn(o.template).spec) &&
      (!has(dyn(p.template).spec) || [dyn(p.template).spec] == [dyn(o.template).spec]))))
    message: podSets is immutable while the Workload holds quota, except that a count may fall
    fieldPath: .spec.podSets
  # Metadata that was stored with the wrong types equals nothing, and must not block a status write or deactivation.
  - rule: >-
      !has(oldSelf.status) || !has(oldSelf.status.admission) || [self.?status] != [oldSelf.?status] ||
      !self.spec.active || self.spec.podSets.all(p, oldSelf.spec.podSets.all(o, p.name != o.name ||
      ([p.template.?metadata.?labels.orValue({}), p.template.?metadata.?annotations.orValue({})] ==
      [o.template.?metadata.?labels.orValue({}), o.template.?metadata.?annotations.orValue({})] &&
      (!has(p.template.metadata) ||
      ((!has(p.template.metadata.labels) || p.template.metadata.labels.all(k, k in o.template.metadata.labels)) &&
      (!has(p.template.metadata.annotations) ||
      p.template.metadata.annotations.all(k, k in o.template.metadata.annotations)))))))
    message: podSets is immutable while the Workload holds quota
    fieldPath: .spec.podSets
  - rule: >-
      !has(oldSelf.status) || !has(oldSelf.status.admission) ||
      (has(self.spec.queueName) ? self.spec.queueName : '') ==
      (has(oldSelf.spec.queueName) ? oldSelf.spec.queueName : '')
    message: queueName is immutable while the Workload holds quota
    fieldPath: .spec.queueName
  # A class is reduced to '' for none, '*' for any WorkloadPriorityClass, or the name of a PriorityClass, so that
  # rewriting it from one spelling to the other is no change. A typed client drops the spelling that its version
  # lacks, and may do so as long as it keeps the priority.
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
      '*' : oldSelf.spec.priorityClassName) ||
      (!has(self.spec.priorityClassRef) && !has(self.spec.priorityClassName) &&
      has(self.spec.priority) && self.spec.priority == oldSelf.spec.priority &&
      !(self.apiVersion.endsWith('/v1beta1') ? has(oldSelf.spec.priorityClassName) : has(oldSelf.spec.priorityClassRef)))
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
          x-kubernetes-validations:
          # One rule for creation and one for updates, since `ratchet` would have to compare whole templates.
          - rule: oldSelf.hasValue() || size(self.filter(p, has(p.minCount))) <= 1
            message: at most one pod set may have minCount
            optionalOldSelf: true
          - rule: size(self.filter(p, has(p.minCount))) <= 1 || size(oldSelf.filter(p, has(p.minCount))) > 1
            message: at most one pod set may have minCount
          items:
            required: [template]
            x-kubernetes-validations:
            - {rule: "!has(self.minCount) || self.minCount <= self.count", message: minCount cannot be above count}
            properties:
              name: {$ref: dnsLabel, default: main, description: The name of the pod set.}
              count: {$ref: count, default: 1, description: How many pods.}
              minCount: {$ref: int32, minimum: 1, description: The fewest pods worth starting with if count does not fit.}
              template: {$ref: podTemplate}
              topologyRequest:
                description: Where the pods should lie in their flavor's Topology.
                x-kubernetes-validations:
                - rule: has(self.podSetSliceRequiredTopology) == has(self.podSetSliceSize)
                  message: podSetSliceRequiredTopology and podSetSliceSize need each other
                  ratchet: true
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
      # The two ways to take from a reservation. A Workload holds quota while it has an admission, unless QuotaReserved
      # is False. Values are compared inside lists, where the cost estimate does not assume the longest string.
      - rule: >-
          !has(self.admission) || !has(oldSelf.admission) ||
          (has(self.conditions) && self.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'False')) ||
          (has(oldSelf.conditions) && oldSelf.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'False')) ||
          ([self.admission.?clusterQueue] == [oldSelf.admission.?clusterQueue] &&
          has(self.admission.podSetAssignments) == has(oldSelf.admission.podSetAssignments) &&
          (!has(oldSelf.admission.podSetAssignments) ||
          oldSelf.admission.podSetAssignments.all(o, self.admission.podSetAssignments.exists(a,
          a.name == o.name && [a.?count] == [o.?count] &&
          size(a.?flavors.orValue({})) == size(o.?flavors.orValue({})) &&
          size(a.?resourceUsage.orValue({})) == size(o.?resourceUsage.orValue({})) &&
          (!has(o.flavors) || o.flavors.all(r, r in a.flavors && [a.flavors[r]] == [o.flavors[r]])) &&
          (!has(o.resourceUsage) ||
          o.resourceUsage.all(r, r in a.resourceUsage && [a.resourceUsage[r]] == [o.resourceUsage[r]]))))))
        message: admission can be cleared but not changed while the Workload holds quota
        fieldPath: .admission
      - rule: >-
          !has(oldSelf.reclaimablePods) || !has(self.admission) || !has(oldSelf.admission) ||
          (has(self.conditions) && self.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'False')) ||
          (has(oldSelf.conditions) && oldSelf.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'False')) ||
          oldSelf.reclaimablePods.all(o, has(self.reclaimablePods) &&
          self.reclaimablePods.exists(r, r.name == o.name && r.count >= o.count))
        message: reclaimablePods cannot be lowered or removed while the Workload holds quota
        fieldPath: .reclaimablePods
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
                  flavors: {$ref: stringMap, maxProperties: 256, description: The flavor of each resource.}
                  resourceUsage:
                    $ref: quantityMap
                    description: The amount of each resource for all those pods.
                    maxProperties: 256
                  topologyAssignment:
                    description: The domains of the pods, in the encoding of v1beta2 or of v1beta1.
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
            x-kubernetes-validations:
            - rule: >-
                self.state != 'Ready' || oldSelf.state != 'Ready' ||
                (has(self.podSetUpdates) && has(oldSelf.podSetUpdates) ? self.podSetUpdates == oldSelf.podSetUpdates :
                size(self.?podSetUpdates.orValue([])) == size(oldSelf.?podSetUpdates.orValue([])))
              message: podSetUpdates is immutable while the check is Ready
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
                x-kubernetes-validations:
                - rule: >-
                    self.all(u, (!has(u.labels) || u.labels.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))) &&
                    (!has(u.nodeSelector) || u.nodeSelector.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))) &&
                    (!has(u.annotations) || u.annotations.all(k, k.matches('^(?i)([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9_.]{0,61}[a-z0-9])?$'))))
                  message: each key must be a valid label key, such as zone or example.com/zone
                  ratchet: true
                items:
                  required: [name]
                  properties:
                    name: {$ref: dnsLabel, description: The name of the pod set.}
                    labels: {$ref: labelValues, maxProperties: 256, description: Labels to add.}
                    annotations: {$ref: stringMap, maxProperties: 1024, description: Annotations to add.}
                    nodeSelector: {$ref: labelValues, maxProperties: 256, description: Node selector entries to add.}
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
          description: Failed nodes that Kueue was about to replace. cohortd takes that over, and clears the list.
          maxItems: 8
          keyedBy: [name]
          items:
            required: [name]
            properties:
              name: {type: string, description: The name of the node.}
