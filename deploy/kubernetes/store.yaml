# Redis, and the volume for checkpoints. Both the RayCluster and the RayJob need them, and this secret:
#     openssl rand -hex 32 | tr -d '\n' | kubectl create secret generic qarena-redis --from-file=password=/dev/stdin
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: qarena-runs
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: v1
kind: Service
metadata:
  name: qarena-redis
spec:
  selector:
    app.kubernetes.io/name: qarena-redis
  ports:
    - port: 6379
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: qarena-redis
spec:
  replicas: 1
  strategy:
    type: Recreate  # two servers behind one name would split the table
  selector:
    matchLabels:
      app.kubernetes.io/name: qarena-redis
  template:
    metadata:
      labels:
        app.kubernetes.io/name: qarena-redis
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
      containers:
        - name: redis
          image: redis:7.4
          # The settings come on standard input, so that the password is in no process's arguments.
          # It saves nothing: after a restart the coordinator restores the last checkpoint.
          # maxmemory is below the pod's limit, so that a full server refuses writes instead of being killed.
          command:
            - sh
            - -c
            - |
              exec redis-server - <<END
              requirepass "$PASSWORD"
              maxmemory 3gb
              maxmemory-policy noeviction
              save ""
              END
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: qarena-redis, key: password}
          ports:
            - containerPort: 6379
          readinessProbe:
            tcpSocket: {port: 6379}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
