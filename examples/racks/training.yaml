# Three pods of 8 GPUs, which start together in one rack or not at all.
apiVersion: batch/v1
kind: Job
metadata:
  name: training
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: training
spec:
  parallelism: 3
  completions: 3
  completionMode: Indexed
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: example.com/rack
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox
        command: [sleep, "600"]
        resources:
          limits: {nvidia.com/gpu: 8}
