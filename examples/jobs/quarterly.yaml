# The 16 CPUs that its queue owns. If they are lent out, it takes them back.
apiVersion: batch/v1
kind: Job
metadata:
  name: quarterly
  namespace: analytics
  labels:
    kueue.x-k8s.io/queue-name: reports
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox
        command: [sleep, "600"]
        resources:
          requests: {cpu: 8, memory: 8Gi}
