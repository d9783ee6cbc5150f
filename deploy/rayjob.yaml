# For KubeRay 1.6 or newer. Put your image in both pods, and your table on the volume.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rayident
spec:
  accessModes: [ReadWriteOnce] # only the head reads the data and writes the run
  resources:
    requests:
      storage: 10Gi
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rayident
spec:
  entrypoint: start-or-resume.sh /volume/run fit /volume/plant.csv -t NOX --time-limit 48h --islands 256
  backoffLimit: 20 # each retry gets a new cluster, and resumes
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
        num-gpus: "0"
        resources: '"{\"TPU\": 0}"'
      template:
        spec:
          securityContext:
            runAsNonRoot: true
            fsGroup: 1000
          containers:
            - name: head
              image: rayident
              resources:
                limits: { cpu: "2", memory: 8Gi }
              volumeMounts:
                - { name: volume, mountPath: /volume }
          volumes:
            - name: volume
              persistentVolumeClaim:
                claimName: rayident
    workerGroupSpecs:
      - groupName: islands
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams:
          num-gpus: "0"
          resources: '"{\"TPU\": 0}"'
        template:
          spec:
            securityContext:
              runAsNonRoot: true
            containers:
              - name: worker
                image: rayident
                resources:
                  limits: { cpu: "16", memory: 12Gi }
