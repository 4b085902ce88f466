# Several replicas that share a PostgreSQL database. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - disruption-budget.yaml
patches:
  - path: statefulset.yaml
