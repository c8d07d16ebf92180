# All 8 GPUs, so it is promised the time at which finetune must end.
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: lab
    kueue.x-k8s.io/max-exec-time-seconds: "28800"
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox
        command: [sleep, "600"]
        resources:
          limits: {nvidia.com/gpu: 8}
