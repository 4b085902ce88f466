apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hldsearch
spec:
  replicas: 3
  template:
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: hldsearch
      containers:
        - name: hldsearch
          # Named, so that no pod starts without them and makes a database or a key of its own.
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: {name: hldsearch, key: DATABASE_URL}
            - name: HLD_SECRET_KEY
              valueFrom:
                secretKeyRef: {name: hldsearch, key: HLD_SECRET_KEY}
