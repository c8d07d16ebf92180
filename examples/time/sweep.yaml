# It fits beside finetune, but would delay pretrain by 4 hours.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: lab
    kueue.x-k8s.io/max-exec-time-seconds: "21600"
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
