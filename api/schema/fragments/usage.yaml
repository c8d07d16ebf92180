# What the controller says about quota. Its lists have no maxItems: a large tree must never make a status unwritable.

flavorFigures:
  description: Every flavor and resource that this member, or anything below it, has quota for or is charged for.
  keyedBy: [name]
  items:
    required: [name]
    properties:
      name: {type: string, description: The name of the flavor.}
      resources:
        description: The figures of each resource, as quantities.
        keyedBy: [name]
        items:
          required: [name]
          properties:
            name: {type: string, description: The name of the resource.}
            nominal: {$ref: figure, description: The sum of nominal quota here and below.}
            used: {$ref: figure, description: The sum of charges here and below.}
            allocated: {$ref: figure, description: The requests of live pods here and below.}
            releasing: {$ref: figure, description: The part of allocated whose pods are terminating.}
            borrowed: {$ref: figure, description: What this member takes from the rest of its tree.}
            lent: {$ref: figure, description: What the rest of its tree takes from this member.}
            available: {$ref: figure, description: "How much more fits here within every limit, borrowing included."}
            capacity: {$ref: figure, description: "The allocatable of the Ready, schedulable nodes of the flavor."}

podCounts:
  description: The pods that belong here and below.
  properties:
    live: {$ref: int64, description: Pods that have a node and have not ended.}
    pending: {$ref: int64, description: Pods that wait for a node and would be charged here.}
    unmatched: {$ref: int64, description: Live pods whose node matches no flavor that covers their requests.}

summary:
  description: The figures as short strings, summed over flavors, for the columns of kubectl get.
  properties:
    state: {type: string, description: "The first that holds of Invalid, OverLimit, Borrowing, Lending and OK."}
    parent: {type: string, description: The cohort above this member.}
    cpu: {type: string, description: "CPU, as used/nominal."}
    memory: {type: string, description: "Memory, as used/nominal."}
    gpu: {type: string, description: "The resources whose names end in /gpu, as used/nominal."}
    borrowed: {type: string, description: Each resource that is borrowed and how much.}
    lent: {type: string, description: Each resource that is lent and how much.}

fairSharingStatus:
  description: Where this stands under fair sharing.
  properties:
    weightedShare:
      $ref: int64
      description: >-
        The largest share of a lendable resource that is borrowed here, in thousandths, divided by the weight.
    admissionFairSharingStatus:
      description: Kueue's record of past usage, for admission fair sharing.
      properties:
        consumedResources: {$ref: quantityMap, description: Past usage of each resource after decay.}
        lastUpdate: {$ref: timestamp, description: When it was last worked out.}

flavorTotals:
  keyedBy: [name]
  items:
    required: [name, resources]
    properties:
      name: {type: string, description: The name of the flavor.}
      resources:
        description: The amount of each resource.
        keyedBy: [name]
        items:
          required: [name]
          properties:
            name: {type: string, description: The name of the resource.}
            total: {$ref: quantity, description: The whole amount.}

flavorTotalsWithBorrowing:
  $ref: flavorTotals
  items:
    properties:
      resources:
        items:
          properties:
            borrowed: {$ref: quantity, description: The part of total that is above the nominal quota.}

queueStatus:
  description: What waits in this queue and what it has admitted.
  properties:
    pendingWorkloads: {$ref: int32, description: Workloads that wait for quota.}
    reservingWorkloads: {$ref: int32, description: Workloads that hold quota.}
    admittedWorkloads: {$ref: int32, description: Workloads that are admitted and have not finished.}
    flavorsReservation: {$ref: flavorTotals, description: The quota that Workloads hold.}
    flavorsUsage: {$ref: flavorTotals, description: The quota that admitted Workloads hold.}
    fairSharing: {$ref: fairSharingStatus}

budgetStatus:
  description: What is spent of the annotation cohortd.io/budget, by this member and all below it.
  properties:
    period: {type: string, description: "day, week or month, in UTC."}
    resetTime: {type: string, format: date-time, description: When the next period starts.}
    resources:
      description: Each resource that has a budget. Figures are resource-hours, such as 12.5h.
      items:
        properties:
          name: {type: string, description: The resource.}
          limit: {type: string, description: The budget.}
          spent: {type: string, description: "The quota that was held, rounded down."}
          left: {type: string, description: The rest.}
