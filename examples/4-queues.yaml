# A pod in the analytics namespace with the label "kueue.x-k8s.io/queue-name: etl" is charged to analytics-etl.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: analytics-etl
spec:
  cohortName: analytics
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: analytics
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: general
      resources:
      - {name: cpu, nominalQuota: 32}
      - {name: memory, nominalQuota: 128Gi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: etl
  namespace: analytics
spec:
  clusterQueue: analytics-etl
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: analytics-reports
spec:
  cohortName: analytics
  # It takes back what it has lent, by preempting the borrowers.
  preemption:
    reclaimWithinCohort: Any
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: analytics
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: general
      resources:
      - {name: cpu, nominalQuota: 16}
      - {name: memory, nominalQuota: 64Gi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: reports
  namespace: analytics
spec:
  clusterQueue: analytics-reports
