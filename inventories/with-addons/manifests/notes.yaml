apiVersion: v1
kind: Namespace
metadata: {name: notes}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: notes}
data: {index.html: ""}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: notes}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: notes}
spec:
  selector: {app: notes}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notes}
spec:
  selector: {matchLabels: {app: notes}}
  template:
    metadata: {labels: {app: notes}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: busybox
          command: [busybox, httpd, -f, -p, "8080", -h, /srv]
          volumeMounts: [{name: pages, mountPath: /srv}]
      volumes: [{name: pages, configMap: {name: notes, defaultMode: 0444}}]
