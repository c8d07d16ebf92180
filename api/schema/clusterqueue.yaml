kind: ClusterQueue
plural: clusterqueues
shortNames: [cq]
scope: Cluster
versions: [v1beta1, v1beta2]
columns:
- {name: Cohort, type: string, jsonPath: ".spec['cohortName','cohort']"}
- {name: Strategy, type: string, jsonPath: .spec.queueingStrategy, priority: 1}
- {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
- {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads, priority: 1}
- {name: State, type: string, jsonPath: ".status['inactive','summary'].state"}
- {name: CPU, type: string, jsonPath: .status.summary.cpu}
- {name: Memory, type: string, jsonPath: .status.summary.memory}
- {name: GPU, type: string, jsonPath: .status.summary.gpu}
- {name: Borrowed, type: string, jsonPath: .status.summary.borrowed, priority: 1}
- {name: Lent, type: string, jsonPath: .status.summary.lent, priority: 1}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
schema:
  description: >-
    A ClusterQueue is a leaf of a quota tree. It holds quota, and the rules by which the Workloads of its LocalQueues
    get it.
  # A typed client sends back only the spellings that its version knows, which must not pass for removing the others.
  x-kubernetes-validations:
  - rule: >-
      !has(oldSelf.spec) || (has(self.spec) && (has(self.spec.cohort) || has(self.spec.cohortName))) ||
      (self.apiVersion.endsWith('/v1beta1') ? has(oldSelf.spec.cohort) || !has(oldSelf.spec.cohortName) :
      has(oldSelf.spec.cohortName) || !has(oldSelf.spec.cohort))
    message: >-
      the cohort is stored in a spelling that this API version lacks, and would be lost; remove cohort through v1beta1
      and cohortName through v1beta2, or first replace cohort with cohortName
    fieldPath: .spec
  - rule: >-
      !has(oldSelf.spec) || !has(oldSelf.spec.admissionChecks) || size(oldSelf.spec.admissionChecks) == 0 ||
      has(oldSelf.spec.admissionChecksStrategy) || self.apiVersion.endsWith('/v1beta1') ||
      (has(self.spec) && (has(self.spec.admissionChecks) || has(self.spec.admissionChecksStrategy)))
    message: >-
      the checks are stored in a spelling that this API version lacks, and would be lost; set admissionChecks to [],
      or replace it with admissionChecksStrategy
    fieldPath: .spec
  properties:
    spec:
      description: The queue's quota and policies.
      x-kubernetes-validations:
      - rule: "!has(self.cohort) || !has(self.cohortName) || self.cohort == self.cohortName"
        message: cohort and cohortName disagree; set only cohortName
      - rule: >-
          !has(self.admissionChecks) || !has(self.admissionChecksStrategy) ||
          !has(self.admissionChecksStrategy.admissionChecks) ||
          (size(self.admissionChecks) == size(self.admissionChecksStrategy.admissionChecks) &&
          self.admissionChecksStrategy.admissionChecks.all(c,
          c.name in self.admissionChecks && (!has(c.onFlavors) || size(c.onFlavors) == 0)))
        message: admissionChecks and admissionChecksStrategy disagree; set only admissionChecksStrategy
      - rule: >-
          has(self.cohort) || has(self.cohortName) || !has(self.resourceGroups) ||
          self.resourceGroups.all(g, g.flavors.all(f, f.resources.all(r,
          !has(r.borrowingLimit) && !has(r.lendingLimit))))
        message: borrowingLimit and lendingLimit need a parent; set cohortName or remove them
        fieldPath: .resourceGroups
      # It counts the flavors that each check names, because looking each name up is over the cost budget.
      - rule: >-
          !has(self.admissionChecksStrategy) || !has(self.admissionChecksStrategy.admissionChecks) ||
          self.admissionChecksStrategy.admissionChecks.all(c, !has(c.onFlavors) || size(c.onFlavors) <=
          (has(self.resourceGroups) ?
          self.resourceGroups.map(g, size(g.flavors.filter(f, f.name in c.onFlavors))).sum() : 0))
        message: onFlavors may name only flavors that are in resourceGroups
        fieldPath: .admissionChecksStrategy
        ratchet: true
      - rule: >-
          !has(self.resourceGroups) ||
          (self.resourceGroups.map(g, size(g.flavors)).sum() <= 256 &&
          self.resourceGroups.map(g, size(g.coveredResources)).sum() <= 256 &&
          self.resourceGroups.all(g, size(g.flavors) * size(g.coveredResources) <= 512))
        message: a queue may have at most 256 flavors and 256 resources, and a group at most 512 pairs of them
        fieldPath: .resourceGroups
        ratchet: true
      properties:
        cohortName:
          $ref: objectName
          description: The cohort that this queue borrows from and lends to. Unset makes it stand alone.
        cohort: {$ref: objectName, description: The v1beta1 spelling of cohortName.}
        resourceGroups: {$ref: resourceGroups}
        namespaceSelector:
          $ref: labelSelector
          description: The namespaces that may use this queue. Unset selects none, and {} selects all.
        queueingStrategy:
          description: >-
            Under StrictFIFO a Workload that does not fit blocks those behind it. Under BestEffortFIFO they may pass.
          type: string
          enum: [StrictFIFO, BestEffortFIFO]
          default: BestEffortFIFO
        flavorFungibility:
          description: Whether to settle for a flavor that needs borrowing or preemption, or to look at the next.
          default: {}
          x-kubernetes-validations:
          - rule: >-
              !has(self.preference) ||
              (self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor')
            message: preference needs whenCanBorrow and whenCanPreempt both to be TryNextFlavor
          properties:
            whenCanBorrow:
              description: What to do at a flavor that fits by borrowing. Borrow is the old spelling of MayStopSearch.
              type: string
              enum: [MayStopSearch, TryNextFlavor, Borrow]
              default: MayStopSearch
            whenCanPreempt:
              description: What to do at a flavor that fits by preempting. Preempt is the old spelling of MayStopSearch.
              type: string
              enum: [MayStopSearch, TryNextFlavor, Preempt]
              default: TryNextFlavor
            preference:
              description: Which to choose when every flavor needs either borrowing or preemption.
              type: string
              enum: [BorrowingOverPreemption, PreemptionOverBorrowing]
        preemption:
          description: Which admitted Workloads a waiting one may evict.
          default: {}
          x-kubernetes-validations:
          - rule: >-
              !has(self.borrowWithinCohort) || self.borrowWithinCohort.policy == 'Never' ||
              self.reclaimWithinCohort != 'Never'
            message: borrowWithinCohort needs a reclaimWithinCohort other than Never
          properties:
            withinClusterQueue:
              description: Which Workloads of this same queue may be evicted.
              type: string
              enum: [Never, LowerPriority, LowerOrNewerEqualPriority]
              default: Never
            reclaimWithinCohort:
              description: Which Workloads of borrowing queues may be evicted, to take back this queue's own quota.
              type: string
              enum: [Never, LowerPriority, Any]
              default: Never
            borrowWithinCohort:
              description: Whether a Workload that itself has to borrow may evict from other queues.
              default: {}
              properties:
                policy:
                  description: Which Workloads it may evict.
                  type: string
                  enum: [Never, LowerPriority]
                  default: Never
                maxPriorityThreshold: {$ref: int32, description: The highest priority that it may evict.}
        admissionChecksStrategy:
          description: The checks that a Workload must pass, once it holds quota, before it is admitted.
          properties:
            admissionChecks:
              description: The checks, and the flavors that each applies to.
              maxItems: 64
              keyedBy: [name]
              items:
                required: [name]
                properties:
                  name: {$ref: admissionCheckName}
                  onFlavors:
                    description: Run the check only for Workloads that got one of these flavors. Empty means all.
                    maxItems: 64
                    x-kubernetes-list-type: set
                    items: {$ref: objectName}
        admissionChecks:
          description: The v1beta1 spelling of admissionChecksStrategy, for checks that apply to every flavor.
          maxItems: 64
          x-kubernetes-list-type: set
          items: {$ref: admissionCheckName}
        stopPolicy: {$ref: stopPolicy}
        fairSharing: {$ref: memberFairSharing}
        admissionScope:
          description: Kueue's admission fair sharing, which orders Workloads by their LocalQueue's past usage.
          required: [admissionMode]
          properties:
            admissionMode:
              description: Whether past usage counts.
              type: string
              enum: [UsageBasedAdmissionFairSharing, NoAdmissionFairSharing]
        concurrentAdmissionPolicy:
          description: Kueue's concurrent admission, which tries a Workload on several flavors at once.
          required: [migration]
          properties:
            migration:
              description: Whether an admitted Workload moves when a better flavor frees up.
              required: [mode]
              properties:
                mode: {type: string, enum: [TryPreferredFlavors, RetainFirstAdmission], description: Move or stay.}
                constraints:
                  description: Bounds on such a move.
                  properties:
                    lastAcceptableFlavorName: {$ref: objectName, description: The worst flavor worth moving to.}
    status:
      $ref: queueStatus
      properties:
        observedGeneration: {$ref: observedGeneration}
        flavorsReservation: {$ref: flavorTotalsWithBorrowing}
        flavorsUsage: {$ref: flavorTotalsWithBorrowing}
        flavors: {$ref: flavorFigures}
        pods: {$ref: podCounts}
        summary: {$ref: summary}
        budget: {$ref: budgetStatus}
        inactive:
          description: There only while a valid queue admits nothing. kubectl get shows it in place of summary.state.
          properties:
            state: {type: string, description: "The reason of the Active condition, such as Stopped."}
        conditions:
          $ref: conditions
          description: Active is True while the queue can admit. WithinLimits is False while one of its limits is broken.
        pendingWorkloadsStatus:
          description: The head of the queue, as Kueue's v1beta1 reported it.
          properties:
            lastChangeTime: {$ref: timestamp, description: When the list last changed.}
            clusterQueuePendingWorkload:
              description: The first waiting Workloads.
              x-kubernetes-list-type: atomic
              items:
                required: [name, namespace]
                properties:
                  name: {type: string, description: The name of the Workload.}
                  namespace: {type: string, description: Its namespace.}
