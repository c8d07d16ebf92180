{{- if .Values.prometheusRule.enabled }}
{{- $ours := printf "job=%q, namespace=%q" (include "cohortd.name" .) .Release.Namespace }}
{{- /* Only in enforce mode does work wait for cohortd, so only then is an outage worth a page. */}}
{{- $outage := ternary "critical" "warning" (eq .Values.mode "enforce") }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "cohortd.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
  - name: cohortd
    rules:
    - alert: CohortdDown
      expr: absent(up{ {{- $ours -}} } == 1)
      for: 10m
      labels: {severity: {{ $outage }}}
      annotations:
        summary: No replica of cohortd answers.
    {{- if ne .Values.mode "shadow" }}
    - alert: CohortdNoLeader
      expr: max(cohortd_leader{ {{- $ours -}} }) == 0
      for: 10m
      labels: {severity: {{ $outage }}}
      annotations:
        summary: cohortd runs, but no replica holds the Lease.
    - alert: CohortdWritesFailing
      # Conflicts are part of ordinary life, and do not count.
      expr: |
        sum(rate(cohortd_writes_total{ {{- $ours }}, result="error"}[5m]))
          > sum(rate(cohortd_writes_total{ {{- $ours }}, result="success"}[5m]))
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: Most of cohortd's writes to the API server fail.
    - alert: CohortdWorkerClusterDown
      expr: max by (cluster) (cohortd_multikueue_cluster_active{ {{- $ours -}} }) == 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: {{ "The MultiKueue worker {{ $labels.cluster }} cannot be used." }}
    - alert: CohortdBudgetNearlySpent
      expr: |
        max by (cohort, cluster_queue, resource) (
          cohortd_budget_spent_seconds{ {{- $ours -}} } / cohortd_budget_limit_seconds{ {{- $ours -}} }) >= 0.9 < 1
      labels: {severity: info}
      annotations:
        summary: {{ "'{{ or $labels.cluster_queue $labels.cohort }} has spent 90% of its budget of {{ $labels.resource }}.'" }}
    - alert: CohortdBudgetExhausted
      expr: |
        max by (cohort, cluster_queue, resource) (
          cohortd_budget_spent_seconds{ {{- $ours -}} } - cohortd_budget_limit_seconds{ {{- $ours -}} }) >= 0
      labels: {severity: warning}
      annotations:
        summary: {{ "'{{ or $labels.cluster_queue $labels.cohort }} has spent its budget of {{ $labels.resource }}.'" }}
    {{- end }}
    - alert: CohortdWatchFailing
      # By replica, not by kind: one fault usually hits every watch.
      expr: min by (pod) (cohortd_watch_current{ {{- $ours -}} }) == 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: {{ "The replica {{ $labels.pod }} cannot follow the cluster." }}
    - alert: CohortdCohortInvalid
      expr: max by (cohort) (cohortd_cohort_state{ {{- $ours }}, state="Invalid"}) == 1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: {{ "The cohort {{ $labels.cohort }} is invalid, and gives no quota." }}
    - alert: CohortdCohortOverLimit
      expr: max by (cohort) (cohortd_cohort_state{ {{- $ours }}, state="OverLimit"}) == 1
      for: 1h
      labels: {severity: info}
      annotations:
        summary: {{ "The cohort {{ $labels.cohort }} has used more than its limits allow for an hour." }}
{{- end }}
