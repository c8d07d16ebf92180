# A pod that names no queue is charged to the cohort in its namespace's label.
apiVersion: v1
kind: Namespace
metadata:
  name: research
  labels:
    cohortd.io/cohort: research
---
apiVersion: v1
kind: Namespace
metadata:
  name: serving
  labels:
    cohortd.io/cohort: serving
---
apiVersion: v1
kind: Namespace
metadata:
  name: analytics
  labels:
    cohortd.io/cohort: analytics
