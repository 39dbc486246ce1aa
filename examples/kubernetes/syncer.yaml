# The one syncer of all IDCs. Route the git host's webhook to its Service.
#   resound pki issue syncer main
#   kubectl -n resound create secret generic resound-syncer --from-file=pki/ca.pem \
#     --from-file=tls.pem=pki/syncer-main.pem --from-file=tls.key=pki/syncer-main.key \
#     --from-file=forge-token --from-file=webhook-secret
apiVersion: v1
kind: Namespace
metadata:
  name: resound
---
apiVersion: v1
kind: Service
metadata:
  name: resound-syncer
  namespace: resound
spec:
  selector: {app.kubernetes.io/name: resound-syncer}
  ports:
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: resound-syncer
  namespace: resound
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: resound-syncer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: resound-syncer}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: resound-syncer
          image: resound:latest
          command: [resound, syncer]
          args:
            - --repo=https://github.com/example/config.git
            - --forge-repo=example/config
            - --forge-token-file=/etc/resound/forge-token
            - --webhook-secret-file=/etc/resound/webhook-secret
            - --public-url=https://resound.example
            - --listen=0.0.0.0:8080
            - --state=/var/lib/resound/syncer
            - --tls-ca=/etc/resound/ca.pem
            - --tls-cert=/etc/resound/tls.pem
            - --tls-key=/etc/resound/tls.key
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          # Not /readyz: webhooks and the console must get through in an outage.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: keys, mountPath: /etc/resound, readOnly: true}
            - {name: state, mountPath: /var/lib/resound}
      volumes:
        - name: keys
          secret: {secretName: resound-syncer, defaultMode: 0440}
        - name: state # it is rebuilt from git and the IDCs
          emptyDir: {}
