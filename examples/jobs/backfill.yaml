# 64 CPUs in a queue that owns 32, so it runs only on borrowed quota.
apiVersion: batch/v1
kind: Job
metadata:
  name: backfill
  namespace: analytics
  labels:
    kueue.x-k8s.io/queue-name: etl
spec:
  parallelism: 8
  completions: 8
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox
        command: [sleep, "600"]
        resources:
          requests: {cpu: 8, memory: 8Gi}
