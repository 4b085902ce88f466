# Each pod keeps its clones and index, so it can restart while the git host is down.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hldsearch
spec:
  # More need ../postgres, or each would have its own users and notes.
  replicas: 1
  serviceName: hldsearch
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: hldsearch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hldsearch
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause before stopping, and 30 s for requests in flight.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: hldsearch
          image: hldsearch
          args: [--workers=2]
          ports:
            - name: http
              containerPort: 8000
          envFrom:
            - configMapRef:
                name: hldsearch-settings
            - secretRef:
                name: hldsearch
                optional: true
          # The port opens after the migrations and the first clones, which may take 30 minutes.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 360
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 8
          # Not /healthz, which fails with the database: a restart would not mend that.
          livenessProbe:
            tcpSocket: {port: http}
            periodSeconds: 20
          lifecycle:
            # Requests still arrive until the Service has dropped the pod.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: 500m, memory: 768Mi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: collections, mountPath: /etc/hldsearch, readOnly: true}
            - {name: ssh, mountPath: /home/hldsearch/.ssh, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        - name: collections
          configMap: {name: hldsearch-collections}
        - name: ssh
          secret: {secretName: hldsearch-ssh, optional: true, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
