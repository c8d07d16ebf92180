{{- if and .Values.podDisruptionBudget.enabled (gt (include "cohortd.replicas" . | int) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "cohortd.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # Replicas that are broken anyway must not hold up the drain of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "cohortd.selector" . | nindent 6 }}
{{- end }}
