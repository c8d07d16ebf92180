{{- if (.Values.grafanaDashboard).enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "cohortd.name" . }}-grafana
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "cohortd.labels" . | fromYaml) (.Values.grafanaDashboard.labels | default dict) (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
  {{- with .Values.grafanaDashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  cohortd.json: {{ .Files.Get "grafana.json" | quote }}
{{- end }}
