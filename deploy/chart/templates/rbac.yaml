# The host's identity. It reaches parents and children only by acting as a plugin's own ServiceAccount.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rehook
  namespace: rehook-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rehook:host
rules:
- apiGroups: [rehook.dev]
  resources: [plugins]
  verbs: [get, list, watch, patch] # patch is for its finalizer
- apiGroups: [rehook.dev]
  resources: [plugins/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [namespaces] # its UID shields children from a foreground deletion
  resourceNames: [kube-system]
  verbs: [get]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses] # whether a claim binds only once a Pod uses it
  verbs: [get]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions] # whether a kind that is not served may still have objects
  verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rehook:host
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "rehook:host"}
subjects:
- {kind: ServiceAccount, name: rehook, namespace: rehook-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rehook:host
  namespace: rehook-system
rules:
- apiGroups: [""]
  resources: [configmaps] # stored modules
  verbs: [get, list, create, delete]
- apiGroups: [""]
  resources: [secrets] # pull secrets, and its key
  verbs: [get]
- apiGroups: [""]
  resources: [secrets] # it makes its key with a server-side apply
  resourceNames: [rehook-key]
  verbs: [create, patch]
- apiGroups: [""]
  resources: [secrets] # the authority of its webhooks' certificates
  resourceNames: [rehook-webhook-ca]
  verbs: [list, watch, create, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rehook:host
  namespace: rehook-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "rehook:host"}
subjects:
- {kind: ServiceAccount, name: rehook, namespace: rehook-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rehook:host
  namespace: rehook-plugins
rules:
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rehook:host
  namespace: rehook-plugins
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "rehook:host"}
subjects:
- {kind: ServiceAccount, name: rehook, namespace: rehook-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rehook:host
  namespace: default
rules:
- apiGroups: [""]
  resources: [events] # those of a cluster-scoped object, such as a Plugin, must be in this namespace
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rehook:host
  namespace: default
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "rehook:host"}
subjects:
- {kind: ServiceAccount, name: rehook, namespace: rehook-system}
