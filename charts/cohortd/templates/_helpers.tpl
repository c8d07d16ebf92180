{{- define "cohortd.name" -}}
{{- ternary .Release.Name (printf "%s-cohortd" .Release.Name) (contains "cohortd" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "cohortd.selector" -}}
app.kubernetes.io/name: cohortd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "cohortd.labels" -}}
{{ include "cohortd.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of a namespaced object. It ends in the labels, so that more may follow. */}}
{{- define "cohortd.metadata" -}}
name: {{ include "cohortd.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "cohortd.labels" . | nindent 2 }}
{{- end }}

{{- define "cohortd.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* With no leader to tell apart, a second shadow would only double every series. */}}
{{- define "cohortd.replicas" -}}
{{- ternary (min 1 .Values.replicas) (int .Values.replicas) (eq .Values.mode "shadow") -}}
{{- end }}

{{/* Not empty if the webhook is served. */}}
{{- define "cohortd.webhook" -}}
{{- if and .Values.webhook.enabled (eq .Values.mode "enforce") }}true{{ end -}}
{{- end }}

{{/* Not empty if the visibility APIs are served. An upgrade with --reuse-values may have no value for them. */}}
{{- define "cohortd.visibility" -}}
{{- if and (.Values.visibility).enabled (eq .Values.mode "enforce") }}
{{- if not .Values.webhook.enabled }}{{ fail "visibility.enabled needs webhook.enabled, whose certificate it shares" }}{{ end -}}
true
{{- end -}}
{{- end }}

{{- define "cohortd.visibilityPort" -}}
{{- .Values.visibility.port | default 8082 -}}
{{- end }}

{{- define "cohortd.kinds" -}}
- admissionchecks
- clusterqueues
- cohorts
- localqueues
- multikueueclusters
- multikueueconfigs
- provisioningrequestconfigs
- resourceflavors
- topologies
- workloadpriorityclasses
- workloads
{{- end }}
