{{- if include "cohortd.visibility" . }}
{{- $name := include "cohortd.name" . }}
{{- $apis := list "v1beta1.visibility.kueue.x-k8s.io" "v1beta2.visibility.kueue.x-k8s.io" "v1alpha1.visibility.cohortd.io" }}
{{- range $api := $apis }}
{{- $parts := splitn "." 2 $api }}
# cohortd fills in the caBundle.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ $api }}
  labels:
    {{- include "cohortd.labels" $ | nindent 4 }}
spec:
  group: {{ $parts._1 }}
  version: {{ $parts._0 }}
  # Below that of CRDs, so that `kubectl get clusterqueues` still means the objects.
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: {{ $name }}
    namespace: {{ $.Release.Namespace | quote }}
    port: {{ include "cohortd.visibilityPort" $ }}
---
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-visibility
  labels:
    {{- include "cohortd.labels" . | nindent 4 }}
rules:
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: {{ toJson $apis }}
  verbs: [get, patch]
# In kube-system, to know the API server's front proxy.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [extension-apiserver-authentication]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-visibility
  labels:
    {{- include "cohortd.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}-visibility
subjects:
- kind: ServiceAccount
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
---
# Anyone may ask. cohortd answers only those who may list the Workloads that the answer is about.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-answers
  labels:
    {{- include "cohortd.labels" . | nindent 4 }}
rules:
- apiGroups: [visibility.cohortd.io]
  resources: [answers]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-answers
  labels:
    {{- include "cohortd.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}-answers
subjects:
- kind: Group
  name: system:authenticated
  apiGroup: rbac.authorization.k8s.io
{{- if .Values.userRoles.enabled }}
{{- range $short, $resource := dict "cq" "clusterqueues" "lq" "localqueues" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-pending-workloads-{{ $short }}-viewer
  labels:
    {{- include "cohortd.labels" $ | nindent 4 }}
    rbac.kueue.x-k8s.io/batch-admin: "true"
    {{- if eq $short "lq" }}
    rbac.kueue.x-k8s.io/batch-user: "true"
    {{- end }}
    {{- if $.Values.userRoles.aggregateToView }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    {{- end }}
rules:
- apiGroups: [visibility.kueue.x-k8s.io]
  resources: [{{ $resource }}/pendingworkloads]
  verbs: [get]
{{- end }}
{{- end }}
{{- end }}
