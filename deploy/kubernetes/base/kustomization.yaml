# One replica, with SQLite on its volume. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service.yaml
  - statefulset.yaml
images:
  - name: hldsearch
    newName: registry.example.com/hldsearch
    newTag: 1.0.0
# A change to either of these restarts the pods.
configMapGenerator:
  - name: hldsearch-collections
    files: [collections.yaml]
  - name: hldsearch-settings
    literals:
      - HLD_COLLECTIONS=/etc/hldsearch/collections.yaml
      # Behind an Ingress: its address, and the network that it connects from.
      # - HLD_PUBLIC_URL=https://search.example.com
      # - HLD_TRUSTED_PROXIES=10.42.0.0/16
