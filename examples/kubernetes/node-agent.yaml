# One agent on each node, which serves that node's pods. See docs/node-agent.md.
# Each node keeps ca.pem, its own host.pem and host.key, and the age key in /etc/resound.
apiVersion: v1
kind: Namespace
metadata:
  name: resound
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: resound-node-agent
  namespace: resound
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: resound-node-agent
rules:
  # To learn whose a token is.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  # To learn which pods have ended.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: resound-node-agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: resound-node-agent
subjects:
  - kind: ServiceAccount
    name: resound-node-agent
    namespace: resound
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: resound-node-agent
  namespace: resound
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: resound-node-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: resound-node-agent}
    spec:
      serviceAccountName: resound-node-agent
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: resound:latest
          command: [resound-agent]
          env:
            - {name: RESOUND_KUBERNETES, value: "true"}
            - name: RESOUND_HOST
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - {name: RESOUND_ENV, value: prod}
            - {name: RESOUND_IDC, value: bj}
            - {name: RESOUND_ETCD, value: "https://etcd.bj.example:2379"}
            - {name: RESOUND_PROXY, value: "proxy.bj.example:7400"}
            - {name: RESOUND_LISTEN, value: ":7402"}
            - {name: RESOUND_STATE, value: /var/lib/resound}
            - {name: RESOUND_IDENTITY, value: /etc/resound/key}
            - {name: RESOUND_TLS_CA, value: /etc/resound/ca.pem}
            - {name: RESOUND_TLS_CERT, value: /etc/resound/host.pem}
            - {name: RESOUND_TLS_KEY, value: /etc/resound/host.key}
          ports:
            - {name: api, containerPort: 7402, hostPort: 7402}
          livenessProbe:
            httpGet: {path: /healthz, port: api}
          readinessProbe:
            httpGet: {path: /readyz, port: api}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext:
            runAsUser: 0 # the owner of the node's folders
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: state, mountPath: /var/lib/resound}
            - {name: keys, mountPath: /etc/resound, readOnly: true}
      volumes:
        # On the node, so that the next agent knows the pods that this one admitted.
        - name: state
          hostPath: {path: /var/lib/resound-node, type: DirectoryOrCreate}
        - name: keys
          hostPath: {path: /etc/resound, type: Directory}
