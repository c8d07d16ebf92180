# It fits beside finetune, and ends before pretrain is due.
apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: lab
    kueue.x-k8s.io/max-exec-time-seconds: "1800"
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox
        command: [sleep, "600"]
        resources:
          limits: {nvidia.com/gpu: 2}
