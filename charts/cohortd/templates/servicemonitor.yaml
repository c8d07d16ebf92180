{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "cohortd.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "cohortd.selector" . | nindent 6 }}
  endpoints:
  - port: http
    path: /metrics
    interval: {{ .Values.serviceMonitor.interval }}
    # A series about a namespaced object keeps that object's `namespace`.
    honorLabels: true
    {{- if eq .Values.mode "shadow" }}
    # Kueue exports the same names, and its dashboards would add ours to its own.
    metricRelabelings:
    - action: drop
      sourceLabels: [__name__]
      regex: kueue_.*
    {{- end }}
{{- end }}
