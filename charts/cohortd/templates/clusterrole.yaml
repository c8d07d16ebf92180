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
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices]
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
- apiGroups: [cohortd.io]
  resources: [usagerecords]
  verbs: [list, watch, create, patch, deletecollection]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
# To tell the plugin of its settings, in kube-public.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cohortd-settings]
  verbs: [get, create, patch, delete]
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
  resources: [admissionchecks, clusterqueues, resourceflavors, topologies, workloads]
  verbs: [patch]
# To ask the cluster autoscaler for nodes.
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests]
  verbs: [list, watch, create, delete]
- apiGroups: [""]
  resources: [podtemplates]
  verbs: [list, watch, create, patch, delete]
# To queue, start and stop jobs.
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads]
  verbs: [create, delete]
{{- $deletes := dig "objectRetentionPolicies" "workloads" "afterDeactivatedByKueue" "" (.Values.config | default dict) }}
{{ .Files.Get "job-rules.yaml" | trim | replace "watch, patch]" (ternary "watch, patch, delete]" "watch, patch]" (not (empty $deletes))) }}
- apiGroups: [""]
  resources: [pods]
  verbs: [patch, delete]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
- apiGroups: [apps]
  resources: [deployments, statefulsets]
  verbs: [list, watch]
{{- range .Values.jobKinds }}
{{- $plural := .plural | default (printf "%ss" (lower .kind)) }}
- apiGroups: [{{ splitList "/" .apiVersion | first | quote }}]
  resources: [{{ quote $plural }}]
  verbs: [get, list, watch, patch{{ if $deletes }}, delete{{ end }}]
- apiGroups: [{{ splitList "/" .apiVersion | first | quote }}]
  resources: [{{ printf "%s/status" $plural | quote }}]
  verbs: [patch]
{{- end }}
{{- $external := dig "integrations" "externalFrameworks" (list) (.Values.config | default dict) }}
{{- range dig "multiKueue" "externalFrameworks" (list) (.Values.config | default dict) }}
{{- $external = append $external .name }}
{{- end }}
{{- range $external }}
{{- $parts := splitn "." 3 . }}
{{- $plural := get ($.Values.externalFrameworkPlurals | default dict) $parts._0 | default (printf "%ss" (lower $parts._0)) }}
- apiGroups: [{{ quote $parts._2 }}]
  resources: [{{ quote $plural }}]
  verbs: [get, list, watch]
- apiGroups: [{{ quote $parts._2 }}]
  resources: [{{ printf "%s/status" $plural | quote }}]
  verbs: [patch]
{{- end }}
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
{{- if ne .Values.mode "shadow" }}
---
# The plugin decides by the controller's settings, whoever runs it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "cohortd.name" . }}-settings
  namespace: kube-public
  labels:
    {{- include "cohortd.labels" . | nindent 4 }}
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cohortd-settings]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "cohortd.name" . }}-settings
  namespace: kube-public
  labels:
    {{- include "cohortd.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "cohortd.name" . }}-settings
subjects:
- kind: Group
  name: system:authenticated
  apiGroup: rbac.authorization.k8s.io
{{- end }}
