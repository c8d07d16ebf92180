{{- if or .Values.config .Values.jobKinds }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "cohortd.metadata" . | nindent 2 }}
data:
  {{- with .Values.config }}
  config.yaml: |
    {{- merge (deepCopy .) (dict "apiVersion" "config.kueue.x-k8s.io/v1beta2" "kind" "Configuration") | toYaml | nindent 4 }}
  {{- end }}
  {{- with .Values.jobKinds }}
  job-kinds.yaml: |
    {{- dict "apiVersion" "cohortd.io/v1" "kind" "JobKinds" "kinds" . | toYaml | nindent 4 }}
  {{- end }}
{{- end }}
