# Nodes with no machine behind them, for the local control plane. Never apply these to a real cluster.
apiVersion: v1
kind: Node
metadata:
  name: cpu-1
  labels:
    kubernetes.io/hostname: cpu-1
status:
  capacity: {cpu: 32, memory: 128Gi, pods: 110}
  allocatable: {cpu: 32, memory: 128Gi, pods: 110}
  conditions:
  - {type: Ready, status: "True", reason: KubeletReady}
---
apiVersion: v1
kind: Node
metadata:
  name: cpu-2
  labels:
    kubernetes.io/hostname: cpu-2
status:
  capacity: {cpu: 32, memory: 128Gi, pods: 110}
  allocatable: {cpu: 32, memory: 128Gi, pods: 110}
  conditions:
  - {type: Ready, status: "True", reason: KubeletReady}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels:
    kubernetes.io/hostname: gpu-1
    example.com/accelerator: a100
status:
  capacity: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8, pods: 110}
  allocatable: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8, pods: 110}
  conditions:
  - {type: Ready, status: "True", reason: KubeletReady}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
  labels:
    kubernetes.io/hostname: gpu-2
    example.com/accelerator: a100
status:
  capacity: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8, pods: 110}
  allocatable: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8, pods: 110}
  conditions:
  - {type: Ready, status: "True", reason: KubeletReady}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-3
  labels:
    kubernetes.io/hostname: gpu-3
    example.com/accelerator: a100
status:
  capacity: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8, pods: 110}
  allocatable: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8, pods: 110}
  conditions:
  - {type: Ready, status: "True", reason: KubeletReady}
