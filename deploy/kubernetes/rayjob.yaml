# One run on a cluster of its own, which is removed afterwards; the checkpoints stay on the volume.
# Apply store.yaml first.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: qarena-2048
spec:
  entrypoint: qarena train 2048 --name long-2048 --time 1h --workers 4 --threads 4 --ray auto
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token  # KubeRay makes the secret and gives it to every pod
    enableInTreeAutoscaling: true
    autoscalerOptions:
      idleTimeoutSeconds: 120
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # the head holds only coordinators, and with them the checkpoints
        object-store-memory: "200000000"
      template:
        spec:
          securityContext: &user
            runAsNonRoot: true
            runAsUser: 1000
            fsGroup: 1000
          containers:
            - name: head
              image: &image qarena:0.1.0  # name the copy in your registry
              env: &environment
                - name: QARENA_REDIS
                  value: redis://qarena-redis:6379
                - name: QARENA_REDIS_PASSWORD
                  valueFrom:
                    secretKeyRef: {name: qarena-redis, key: password}
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {cpu: "2", memory: 4Gi}
              volumeMounts:
                - {name: runs, mountPath: /runs}
          volumes:
            - name: runs
              persistentVolumeClaim: {claimName: qarena-runs}
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 0
        maxReplicas: 8
        rayStartParams:
          object-store-memory: "200000000"
        template:
          spec:
            securityContext: *user
            containers:
              - name: worker
                image: *image
                env: *environment
                resources:
                  requests: {cpu: "4", memory: 4Gi}
                  limits: {cpu: "4", memory: 4Gi}
