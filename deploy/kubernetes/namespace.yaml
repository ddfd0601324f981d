apiVersion: v1
kind: Namespace
metadata:
  name: agewatch
  labels:
    pod-security.kubernetes.io/enforce: restricted
