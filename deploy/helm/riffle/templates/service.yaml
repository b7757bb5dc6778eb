# Headless, since a resident tensor lives on one pod: clients can name each.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: riffle
    app.kubernetes.io/instance: {{ .Release.Name }}
  ports:
    - { name: grpc, port: 7433 }
    - { name: metrics, port: 9433 }
