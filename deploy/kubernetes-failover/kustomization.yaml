# The manifests of ../kubernetes, with two brokers that share a PostgreSQL database. See docs/failover.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../kubernetes]
patches:
  - path: brokers.yaml
  # A rolling update would wait for the standby to be ready. Delete its pod, and then the active broker's.
  # The null removes the default that a cluster has given to a StatefulSet of one broker.
  - target: {kind: StatefulSet, name: squadbus-broker}
    patch: |
      - {op: add, path: /spec/updateStrategy, value: {type: OnDelete, rollingUpdate: null}}
