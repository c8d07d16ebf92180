# For `promtool test rules`. test_alerts.py renders rules.json from the chart.
rule_files: [rules.json]
evaluation_interval: 1m
tests:
- name: one replica down is no outage, and both are after ten minutes
  interval: 1m
  input_series:
  - series: 'up{job="cohortd", namespace="cohortd-system", pod="a"}'
    values: 0x60
  - series: 'up{job="cohortd", namespace="cohortd-system", pod="b"}'
    values: 1x29 0x30
  alert_rule_test:
  - {alertname: CohortdDown, eval_time: 29m, exp_alerts: []}
  - {alertname: CohortdDown, eval_time: 38m, exp_alerts: []}
  - alertname: CohortdDown
    eval_time: 41m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations: {summary: "No replica of cohortd answers."}

- name: a handover is quiet, and a Lease that nobody takes is not
  interval: 1m
  input_series:
  - series: 'cohortd_leader{job="cohortd", namespace="cohortd-system", pod="a"}'
    values: 1x9 0x50
  - series: 'cohortd_leader{job="cohortd", namespace="cohortd-system", pod="b"}'
    values: 0x11 1x17 0x30
  alert_rule_test:
  - {alertname: CohortdNoLeader, eval_time: 11m, exp_alerts: []}
  - {alertname: CohortdNoLeader, eval_time: 29m, exp_alerts: []}
  - alertname: CohortdNoLeader
    eval_time: 41m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations: {summary: "cohortd runs, but no replica holds the Lease."}

- name: conflicts and a few errors are quiet, and a majority of errors is not
  interval: 1m
  input_series:
  - series: 'cohortd_writes_total{job="cohortd", namespace="cohortd-system", result="success"}'
    values: 0+10x30 300x30
  - series: 'cohortd_writes_total{job="cohortd", namespace="cohortd-system", result="conflict"}'
    values: 0+50x60
  - series: 'cohortd_writes_total{job="cohortd", namespace="cohortd-system", result="error"}'
    values: 0+1x60
  alert_rule_test:
  - {alertname: CohortdWritesFailing, eval_time: 30m, exp_alerts: []}
  - alertname: CohortdWritesFailing
    eval_time: 55m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations: {summary: "Most of cohortd's writes to the API server fail."}

- name: an idle cluster has no failing writes
  interval: 1m
  input_series:
  - series: 'cohortd_writes_total{job="cohortd", namespace="cohortd-system", result="success"}'
    values: 5x30
  - series: 'cohortd_writes_total{job="cohortd", namespace="cohortd-system", result="error"}'
    values: 9x30
  alert_rule_test:
  - {alertname: CohortdWritesFailing, eval_time: 30m, exp_alerts: []}

- name: a restart of the API server is quiet, and a lasting fault is one alert for all kinds
  interval: 1m
  input_series:
  - series: 'cohortd_watch_current{job="cohortd", namespace="cohortd-system", pod="a", kind="Pod"}'
    values: 1x4 0x4 1x19 0x30
  - series: 'cohortd_watch_current{job="cohortd", namespace="cohortd-system", pod="a", kind="Node"}'
    values: 1x4 0x4 1x19 0x30
  alert_rule_test:
  - {alertname: CohortdWatchFailing, eval_time: 9m, exp_alerts: []}
  - {alertname: CohortdWatchFailing, eval_time: 29m, exp_alerts: []}
  - alertname: CohortdWatchFailing
    eval_time: 46m
    exp_alerts:
    - exp_labels: {severity: warning, pod: a}
      exp_annotations: {summary: "The replica a cannot follow the cluster."}

- name: a worker is down only if no replica reaches it
  interval: 1m
  input_series:
  - series: 'cohortd_multikueue_cluster_active{job="cohortd", namespace="cohortd-system", pod="a", cluster="east"}'
    values: 0x60
  - series: 'cohortd_multikueue_cluster_active{job="cohortd", namespace="cohortd-system", pod="b", cluster="east"}'
    values: 1x29 0x30
  alert_rule_test:
  - {alertname: CohortdWorkerClusterDown, eval_time: 29m, exp_alerts: []}
  - alertname: CohortdWorkerClusterDown
    eval_time: 46m
    exp_alerts:
    - exp_labels: {severity: warning, cluster: east}
      exp_annotations: {summary: "The MultiKueue worker east cannot be used."}

- name: two replicas that see one cohort raise one alert, and borrowing raises none
  interval: 1m
  input_series:
  - series: 'cohortd_cohort_state{job="cohortd", namespace="cohortd-system", pod="a", cohort="loop", state="Invalid"}'
    values: 1x70
  - series: 'cohortd_cohort_state{job="cohortd", namespace="cohortd-system", pod="b", cohort="loop", state="Invalid"}'
    values: 1x70
  - series: 'cohortd_cohort_state{job="cohortd", namespace="cohortd-system", pod="a", cohort="big", state="OverLimit"}'
    values: 1x70
  - series: 'cohortd_cohort_state{job="cohortd", namespace="cohortd-system", pod="a", cohort="fine", state="Borrowing"}'
    values: 1x70
  - series: 'cohortd_cohort_state{job="cohortd", namespace="cohortd-system", pod="a", cohort="fine", state="OverLimit"}'
    values: 0x70
  alert_rule_test:
  - {alertname: CohortdCohortInvalid, eval_time: 10m, exp_alerts: []}
  - alertname: CohortdCohortInvalid
    eval_time: 16m
    exp_alerts:
    - exp_labels: {severity: warning, cohort: loop}
      exp_annotations: {summary: "The cohort loop is invalid, and gives no quota."}
  - {alertname: CohortdCohortOverLimit, eval_time: 50m, exp_alerts: []}
  - alertname: CohortdCohortOverLimit
    eval_time: 61m
    exp_alerts:
    - exp_labels: {severity: info, cohort: big}
      exp_annotations: {summary: "The cohort big has used more than its limits allow for an hour."}

- name: a budget is nearly spent, and then spent
  interval: 1m
  input_series:
  - series: 'cohortd_budget_limit_seconds{job="cohortd", namespace="cohortd-system", cluster_queue="a", resource="cpu"}'
    values: 100x30
  - series: 'cohortd_budget_spent_seconds{job="cohortd", namespace="cohortd-system", cluster_queue="a", resource="cpu"}'
    values: 80+1x30
  alert_rule_test:
  - {alertname: CohortdBudgetNearlySpent, eval_time: 9m, exp_alerts: []}
  - alertname: CohortdBudgetNearlySpent
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: info, cluster_queue: a, resource: cpu}
      exp_annotations: {summary: "a has spent 90% of its budget of cpu."}
  - {alertname: CohortdBudgetExhausted, eval_time: 15m, exp_alerts: []}
  - {alertname: CohortdBudgetNearlySpent, eval_time: 25m, exp_alerts: []}
  - alertname: CohortdBudgetExhausted
    eval_time: 25m
    exp_alerts:
    - exp_labels: {severity: warning, cluster_queue: a, resource: cpu}
      exp_annotations: {summary: "a has spent its budget of cpu."}
