apiVersion: v1
kind: Namespace
metadata:
  name: squadbus
  labels:
    # The audit enters its node, and the workers' sandbox needs seccomp off.
    pod-security.kubernetes.io/enforce: privileged
