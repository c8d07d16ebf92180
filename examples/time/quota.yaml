# Eight GPUs. Short jobs may overtake a large one, as long as they do not delay it.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: l4
spec:
  nodeLabels:
    example.com/accelerator: l4
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: lab
  annotations:
    cohortd.io/backfill: "true"
    cohortd.io/max-exec-time: 1d
    cohortd.io/budget: nvidia.com/gpu=4000h
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: l4
      resources:
      - {name: nvidia.com/gpu, nominalQuota: 8}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: lab
  namespace: default
spec:
  clusterQueue: lab
