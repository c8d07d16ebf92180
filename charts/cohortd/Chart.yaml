apiVersion: v2
name: cohortd
description: A Kubernetes controller for Kueue-style quotas, set against the pods and nodes that really exist
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
keywords: [quota, kueue, batch, gpu]
