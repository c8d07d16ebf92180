{{- if and .Values.userRoles.enabled (ne .Values.mode "shadow") }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "cohortd.name" . }}-view
  labels:
    {{- include "cohortd.labels" . | nindent 4 }}
    {{- if .Values.userRoles.aggregateToView }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    {{- end }}
rules:
- apiGroups: [kueue.x-k8s.io]
  resources:
  {{- include "cohortd.kinds" . | nindent 2 }}
  verbs: [get, list, watch]
- apiGroups: [cohortd.io]
  resources: [usagerecords]
  verbs: [get, list, watch]
---
# Not added to the built-in edit role, or every tenant could raise the priority of its own Workloads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "cohortd.name" . }}-edit
  labels:
    {{- include "cohortd.labels" . | nindent 4 }}
rules:
- apiGroups: [kueue.x-k8s.io]
  resources:
  {{- include "cohortd.kinds" . | nindent 2 }}
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [cohortd.io]
  resources: [usagerecords]
  verbs: [get, list, watch]
{{- end }}
