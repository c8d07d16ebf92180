# What users say about quota. The maxItems keep the CEL rules that walk these lists within their cost budget.

resourceGroups:
  description: >-
    The quota that this member brings. The resources of one group always come from the same flavor. A resource or a
    flavor may be in only one group.
  maxItems: 16
  x-kubernetes-list-type: atomic
  x-kubernetes-validations:
  # Names that are not covered at all are the controller's to report, which can say which.
  - rule: >-
      self.all(g, g.flavors.all(f, f.resources.map(r, r.name) == g.coveredResources ||
      f.resources.exists(r, !(r.name in g.coveredResources))))
    message: each flavor must list its resources in the order of coveredResources
    ratchet: true
  items:
    required: [coveredResources, flavors]
    properties:
      coveredResources:
        description: The resources of this group.
        minItems: 1
        maxItems: 64
        x-kubernetes-list-type: set
        items: {$ref: resourceName}
      flavors:
        description: The flavors that supply these resources, in the order in which they are tried.
        minItems: 1
        maxItems: 64
        keyedBy: [name]
        items:
          required: [name, resources]
          properties:
            name: {$ref: objectName, description: The name of a ResourceFlavor.}
            resources:
              description: The quota for each of coveredResources.
              minItems: 1
              maxItems: 64
              keyedBy: [name]
              items:
                required: [name, nominalQuota]
                properties:
                  name: {$ref: resourceName}
                  nominalQuota:
                    $ref: quantity
                    description: The amount that this member owns. Others in its tree may borrow what it leaves unused.
                  borrowingLimit:
                    $ref: quantity
                    description: The most that it may use beyond its quota. Unset means no limit. Needs a parent.
                  lendingLimit:
                    $ref: quantity
                    description: The most of its quota that others may borrow. Unset means all of it. Needs a parent.
    x-kubernetes-validations:
    - rule: self.flavors.all(f, size(f.resources) == size(self.coveredResources))
      message: each flavor must list as many resources as coveredResources
      fieldPath: .flavors

fairSharing:
  description: How this competes with its siblings under fair sharing.
  properties:
    weight:
      $ref: quantity
      description: Twice the weight earns twice the share. A weight of 0 yields to all others.
      default: 1

memberFairSharing:
  $ref: fairSharing
  properties:
    weight:
      x-kubernetes-validations:
      - rule: type(self) == int || quantity(self).compareTo(quantity('1n')) != 0
        message: a weight must be 0 or above 1n
        ratchet: true

stopPolicy:
  description: Hold admits nothing new. HoldAndDrain also evicts what is admitted.
  type: string
  enum: [None, Hold, HoldAndDrain]
  default: None
