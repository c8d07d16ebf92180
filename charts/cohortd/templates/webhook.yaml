{{- if include "cohortd.webhook" . }}
# Empty until cohortd has a certificate and fills it in. It is here so that an uninstall removes it.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: cohortd
  labels:
    {{- include "cohortd.labels" . | nindent 4 }}
{{- end }}
