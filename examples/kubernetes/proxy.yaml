# One IDC's proxy, with an etcd of its own. Expose port 7400 to the syncer, and 2379 too to hosts outside the cluster.
#   resound pki issue proxy bj-1 --address resound-proxy.resound.svc,proxy.bj.example
#   kubectl -n resound create secret generic resound-proxy --from-file=pki/ca.pem \
#     --from-file=tls.pem=pki/proxy-bj-1.pem --from-file=tls.key=pki/proxy-bj-1.key
apiVersion: v1
kind: Namespace
metadata:
  name: resound
---
apiVersion: v1
kind: Service
metadata:
  name: resound-proxy
  namespace: resound
spec:
  selector: {app.kubernetes.io/name: resound-proxy}
  ports:
    - {name: grpc, port: 7400}
    - {name: etcd, port: 2379}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: resound-proxy
  namespace: resound
spec:
  serviceName: resound-proxy
  replicas: 1 # for more, give them all one --etcd
  selector:
    matchLabels: {app.kubernetes.io/name: resound-proxy}
  template:
    metadata:
      labels: {app.kubernetes.io/name: resound-proxy}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: resound-proxy
          image: resound:latest
          command: [resound, proxy]
          args:
            - --listen=0.0.0.0:7400
            - --embed-etcd=0.0.0.0:2379
            - --metrics-listen=0.0.0.0:7401
            - --state=/var/lib/resound/proxy
            - --tls-ca=/etc/resound/ca.pem
            - --tls-cert=/etc/resound/tls.pem
            - --tls-key=/etc/resound/tls.key
          ports:
            - {name: grpc, containerPort: 7400}
            - {name: etcd, containerPort: 2379}
            - {name: http, containerPort: 7401}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          # Not /readyz: a proxy serves agents from its disk while etcd is down.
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
          secret: {secretName: resound-proxy, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
