kind: Cohort
plural: cohorts
shortNames: [co]
scope: Cluster
versions: [v1alpha1, v1beta1, v1beta2]
columns:
- {name: Parent, type: string, jsonPath: .status.summary.parent}
- {name: State, type: string, jsonPath: .status.summary.state}
- {name: CPU, type: string, jsonPath: .status.summary.cpu}
- {name: Memory, type: string, jsonPath: .status.summary.memory}
- {name: GPU, type: string, jsonPath: .status.summary.gpu}
- {name: Borrowed, type: string, jsonPath: .status.summary.borrowed}
- {name: Lent, type: string, jsonPath: .status.summary.lent}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
schema:
  description: >-
    A Cohort is a branch of a quota tree. The cohorts and ClusterQueues below it share its quota, and borrow what the
    others leave unused.
  x-kubernetes-validations:
  - rule: "!has(self.spec) || !has(self.spec.parentName) || self.spec.parentName != self.metadata.name"
    message: a cohort cannot be its own parent
    fieldPath: .spec.parentName
  - rule: "!has(self.spec) || !has(self.spec.parent) || self.spec.parent != self.metadata.name"
    message: a cohort cannot be its own parent
    fieldPath: .spec.parent
  # A typed client sends back only the spelling that its version knows, which must not pass for leaving the tree.
  - rule: >-
      !has(oldSelf.spec) || (has(self.spec) && (has(self.spec.parent) || has(self.spec.parentName))) ||
      (self.apiVersion.endsWith('/v1alpha1') ? has(oldSelf.spec.parent) || !has(oldSelf.spec.parentName) :
      has(oldSelf.spec.parentName) || !has(oldSelf.spec.parent))
    message: >-
      the parent is stored in a spelling that this API version lacks, and would be lost; remove parent through
      v1alpha1 and parentName through v1beta2, or first replace parent with parentName
    fieldPath: .spec
  properties:
    spec:
      description: The cohort's place in the tree and its own quota.
      x-kubernetes-validations:
      - rule: "!has(self.parent) || !has(self.parentName) || self.parent == self.parentName"
        message: parent and parentName disagree; set only parentName
      - rule: >-
          has(self.parent) || has(self.parentName) || !has(self.resourceGroups) ||
          self.resourceGroups.all(g, g.flavors.all(f, f.resources.all(r,
          !has(r.borrowingLimit) && !has(r.lendingLimit))))
        message: borrowingLimit and lendingLimit need a parent; set parentName or remove them
        fieldPath: .resourceGroups
      properties:
        parentName:
          $ref: objectName
          description: >-
            The cohort above this one. Unset makes this a root. A parent that does not exist acts as a cohort with no
            quota.
        parent: {$ref: objectName, description: The v1alpha1 spelling of parentName.}
        resourceGroups: {$ref: resourceGroups}
        fairSharing: {$ref: memberFairSharing}
    status:
      description: The cohort's quota, set against the pods and nodes that exist now.
      properties:
        observedGeneration: {$ref: observedGeneration}
        flavors: {$ref: flavorFigures}
        pods: {$ref: podCounts}
        workloads:
          description: The Workloads in the queues below this cohort.
          properties:
            admitted: {$ref: int64, description: Workloads that are admitted and have not finished.}
            pending: {$ref: int64, description: Workloads that wait for quota.}
        summary: {$ref: summary}
        budget: {$ref: budgetStatus}
        fairSharing: {$ref: fairSharingStatus}
        conditions:
          $ref: conditions
          description: >-
            Active is False for an invalid spec or a cycle. WithinLimits is False while a quota, borrowing limit or
            lending limit is broken. Backed is False while more is promised than the nodes hold.
