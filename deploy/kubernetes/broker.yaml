apiVersion: v1
kind: Service
metadata:
  name: squadbus-broker
spec:
  selector: {app.kubernetes.io/name: squadbus, app.kubernetes.io/component: broker}
  ports:
    - {name: bus, port: 7411, targetPort: bus}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: squadbus-broker
spec:
  # The store has one writer.
  replicas: 1
  serviceName: squadbus-broker
  selector:
    matchLabels: {app.kubernetes.io/name: squadbus, app.kubernetes.io/component: broker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: squadbus, app.kubernetes.io/component: broker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 7411
        runAsGroup: 7411
        fsGroup: 7411
        # Or every start would open the keys to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: broker
          image: squadbus
          command: [squadbus-broker, --listen, "tcp://0.0.0.0:7411"]
          ports:
            - {name: bus, containerPort: 7411}
          readinessProbe:
            tcpSocket: {port: bus}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/squadbus}
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
