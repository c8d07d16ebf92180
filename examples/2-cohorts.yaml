# The company has no quota of its own. It lets its three teams borrow from each other.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata:
  name: company
---
# Research owns 16 GPUs and may borrow 4 more.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata:
  name: research
spec:
  parentName: company
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: general
      resources:
      - {name: cpu, nominalQuota: 48}
      - {name: memory, nominalQuota: 256Gi}
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: a100
      resources:
      - {name: nvidia.com/gpu, nominalQuota: 16, borrowingLimit: 4}
---
# Serving owns 8 GPUs and lends at most 6, so 2 are always its own.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata:
  name: serving
spec:
  parentName: company
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: general
      resources:
      - {name: cpu, nominalQuota: 32}
      - {name: memory, nominalQuota: 128Gi}
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: a100
      resources:
      - {name: nvidia.com/gpu, nominalQuota: 8, lendingLimit: 6}
---
# Analytics keeps its quota in its queues.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata:
  name: analytics
spec:
  parentName: company
