apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: squadbus-broker
spec:
  # The second pod is made once the first is ready, so the first is the one that uploads its store.
  # A third would never be made, because it would wait for a standby to be ready.
  replicas: 2
  template:
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: squadbus, app.kubernetes.io/component: broker}
      containers:
        - name: broker
          env:
            - name: SQUADBUS_DATABASE
              valueFrom:
                secretKeyRef: {name: squadbus-database, key: url}
          # Only the active broker is ready, so the Service leads to that one.
          readinessProbe:
            $patch: replace
            exec:
              command: [lead, broker, status, --active]
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 1
