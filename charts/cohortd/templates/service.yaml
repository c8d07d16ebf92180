apiVersion: v1
kind: Service
metadata:
  {{- include "cohortd.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "cohortd.selector" . | nindent 4 }}
  ports:
  - name: http
    port: {{ .Values.httpPort }}
    targetPort: http
  {{- if include "cohortd.webhook" . }}
  - name: webhook
    port: 443
    targetPort: webhook
  {{- end }}
  {{- if include "cohortd.visibility" . }}
  - name: visibility
    port: {{ include "cohortd.visibilityPort" . }}
    targetPort: visibility
  {{- end }}
