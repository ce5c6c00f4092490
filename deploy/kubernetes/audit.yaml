apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: squadbus-audit
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: squadbus, app.kubernetes.io/component: audit}
  template:
    metadata:
      labels: {app.kubernetes.io/name: squadbus, app.kubernetes.io/component: audit}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Each probe enters the namespaces of the node's process 1, and runs there with the node's own tools.
      hostPID: true
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      containers:
        - name: host
          image: squadbus
          command: [worker-shim, host, --name, $(HOST_NAME), --ephemeral, --audit-only, --audit-node]
          env:
            - name: HOST_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: SQUADBUS_JOIN_TOKEN
              valueFrom:
                secretKeyRef: {name: squadbus-audit, key: token}
          # No memory limit: the memory probe would judge that too.
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext:
            privileged: true
            runAsUser: 0
            runAsGroup: 0
          volumeMounts:
            - {name: home, mountPath: /var/lib/squadbus}
      volumes:
        - {name: home, emptyDir: {}}
