apiVersion: apps/v1
kind: Deployment
metadata:
  name: squadbus-workers
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: squadbus, app.kubernetes.io/component: workers}
  template:
    metadata:
      labels: {app.kubernetes.io/name: squadbus, app.kubernetes.io/component: workers}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # bubblewrap confines the agents within the pod. It needs to make namespaces and to mount /proc, which
      # Kubernetes allows a pod that has a user namespace of its own.
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 7411
        runAsGroup: 7411
        seccompProfile: {type: Unconfined}
        appArmorProfile: {type: Unconfined}
      containers:
        - name: host
          image: squadbus
          command: [worker-shim, host, --name, $(HOST_NAME), --ephemeral, --max-workers, "4"]
          env:
            - name: HOST_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: SQUADBUS_JOIN_TOKEN
              valueFrom:
                secretKeyRef: {name: squadbus-workers, key: token}
          # The agents' API keys.
          envFrom:
            - secretRef: {name: squadbus-agents, optional: true}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            procMount: Unmasked
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/squadbus}
      volumes:
        - {name: home, emptyDir: {}}
