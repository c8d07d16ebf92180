# The identity and the rights that cohortd has in the demo and the tests.
apiVersion: v1
kind: Namespace
metadata: {name: cohortd-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: cohortd, namespace: cohortd-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cohortd}
rules:
- apiGroups: [""]
  resources: [namespaces, nodes, pods]
  verbs: [get, list, watch]
- apiGroups: [kueue.x-k8s.io]
  resources: [cohorts, clusterqueues, localqueues, resourceflavors, multikueueclusters, multikueueconfigs]
  verbs: [get, list, watch]
- apiGroups: [kueue.x-k8s.io]
  resources:
  - cohorts/status
  - clusterqueues/status
  - resourceflavors/status
  - multikueueclusters/status
  - multikueueconfigs/status
  verbs: [patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cohortd}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cohortd}
subjects:
- {kind: ServiceAccount, name: cohortd, namespace: cohortd-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: cohortd, namespace: cohortd-system}
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: cohortd, namespace: cohortd-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cohortd}
subjects:
- {kind: ServiceAccount, name: cohortd, namespace: cohortd-system}
