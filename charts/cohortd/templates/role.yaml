{{- if ne .Values.mode "shadow" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "cohortd.metadata" . | nindent 2 }}
rules:
# The kubeconfigs of MultiKueue workers.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch]
{{- if include "cohortd.webhook" . }}
# The webhook's certificates.
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [cohortd-webhook]
  verbs: [update]
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
{{- end }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [cohortd]
  verbs: [get, list, watch, update]
# RBAC cannot limit `create` to a name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "cohortd.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "cohortd.name" . }}
subjects:
- kind: ServiceAccount
  name: {{ include "cohortd.name" . }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}
