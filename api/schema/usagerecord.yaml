kind: UsageRecord
group: cohortd.io
plural: usagerecords
shortNames: []
scope: Cluster
versions: [v1]
columns:
- {name: ClusterQueue, type: string, jsonPath: .clusterQueue}
- {name: Month, type: string, jsonPath: .month}
- {name: Written, type: date, jsonPath: .time}
schema:
  description: >-
    What one ClusterQueue has used in one month. cohortd writes it, and kubectl cohort usage reads it. Figures are
    numbers with a space between, and zeroes at the end are left out.
  required: [clusterQueue, month, time]
  properties:
    clusterQueue: {type: string, description: "The queue, which may have been deleted."}
    cohorts: {type: string, description: "The cohorts above it at `time`, from its own up, with a / between."}
    month: {type: string, pattern: "^[0-9]{4}-[0-9]{2}$", description: The month in UTC.}
    time: {type: string, format: date-time, description: The time that `running` is true for.}
    series:
      description: >-
        What is counted. A series with a resource has the seconds of quota held and of live pods, times cores or units.
        One with none has admissions, evictions, seconds waited and seconds lost to evictions.
      items:
        required: [namespace]
        properties:
          cohorts: {type: string, description: Those that were above the queue.}
          namespace: {type: string, description: "(other) stands for those that the record had no room for."}
          flavor: {type: string, description: The ResourceFlavor.}
          resource: {type: string, description: The resource.}
    days:
      description: By day of the month, the figures of each series in order, with a semicolon between.
      x-kubernetes-map-type: atomic
      additionalProperties: {type: string}
    running:
      description: For each series, what is not in `days` yet. It goes when the record is closed.
      items:
        properties:
          rates: {type: string, description: "What is held, and what live pods ask for."}
          spent: {type: string, description: "The seconds held in this day, week and month."}
          days:
            description: The figures, by date.
            additionalProperties: {type: string}
