apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "cohortd.name" . }}
  labels:
    {{- include "cohortd.labels" . | nindent 4 }}
rules:
- apiGroups: [""]
  resources: [limitranges, namespaces, nodes, pods]
  verbs: [get, list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [get, list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [get, list, watch]
- apiGroups: [kueue.x-k8s.io]
  resources:
  {{- include "cohortd.kinds" . | nindent 2 }}
  verbs: [get, list, watch]
{{- if ne .Values.mode "shadow" }}
- apiGroups: [kueue.x-k8s.io]
  resources:
  - clusterqueues/status
  - cohorts/status
  - localqueues/status
  - multikueueclusters/status
  - multikueueconfigs/status
  - resourceflavors/status
  verbs: [patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
# To notice a running Kueue, in the namespace that --kueue-namespace names.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [c1f6bfd2.kueue.x-k8s.io]
  verbs: [list, watch]
{{- end }}
{{- if eq .Values.mode "enforce" }}
- apiGroups: [kueue.x-k8s.io]
  resources: [admissionchecks/status, workloads/status]
  verbs: [patch]
# For finalizers, and a Workload's spec.active and spec.priority.
- apiGroups: [kueue.x-k8s.io]
  resources: [admissionchecks, clusterqueues, resourceflavors, workloads]
  verbs: [patch]
# To queue, start and stop jobs.
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads]
  verbs: [create, delete]
{{ .Files.Get "job-rules.yaml" | trim }}
- apiGroups: [""]
  resources: [pods]
  verbs: [patch, delete]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
- apiGroups: [apps]
  resources: [deployments, statefulsets]
  verbs: [list, watch]
# To warn of labelled jobs whose kind cohortd does not queue.
- apiGroups: [kubeflow.org]
  resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
  verbs: [list, watch]
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: [list, watch]
- apiGroups: [ray.io]
  resources: [rayclusters, rayjobs, rayservices]
  verbs: [list, watch]
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications]
  verbs: [list, watch]
- apiGroups: [trainer.kubeflow.org]
  resources: [trainjobs]
  verbs: [list, watch]
- apiGroups: [workload.codeflare.dev]
  resources: [appwrappers]
  verbs: [list, watch]
{{- end }}
{{- if include "cohortd.webhook" . }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [cohortd]
  verbs: [get, update]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "cohortd.name" . }}
  labels:
    {{- include "cohortd.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "cohortd.name" . }}
subjects:
- kind: ServiceAccount
  name: {{ include "cohortd.name" . }}
  namespace: {{ .Release.Namespace | quote }}
