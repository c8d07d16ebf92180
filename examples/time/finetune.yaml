# 6 GPUs for at most 2 hours.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: lab
    kueue.x-k8s.io/max-exec-time-seconds: "7200"
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox
        command: [sleep, "600"]
        resources:
          limits: {nvidia.com/gpu: 6}
