# A namespace that takes mirrored apps, and an app in it that reads its own config through the SDK.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: resound-kube-mirror
  namespace: shop
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: resound-kube-mirror}
subjects:
  - {kind: ServiceAccount, name: resound-kube, namespace: resound}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: resound-kube-restart
  namespace: shop
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: resound-kube-restart}
subjects:
  - {kind: ServiceAccount, name: resound-kube, namespace: resound}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: orders
  namespace: shop
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: orders-config
  namespace: shop
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [orders] # and orders-PROFILE for each active profile
    verbs: [get, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [orders]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: orders-config
  namespace: shop
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: orders-config}
subjects:
  - {kind: ServiceAccount, name: orders, namespace: shop}
