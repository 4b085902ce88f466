apiVersion: v1
kind: Service
metadata:
  name: hldsearch
spec:
  selector:
    app.kubernetes.io/name: hldsearch
  ports:
    - name: http
      port: 8000
      targetPort: http
