apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hldsearch
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hldsearch
