# Generated from deploy/chart by `cargo xtask manifests`. Do not edit.
---
apiVersion: v1
kind: Namespace
metadata:
  name: rehook-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
---
apiVersion: v1
kind: Namespace
metadata:
  name: rehook-plugins
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
---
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
  namespace: rehook-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "rehook:host"}
subjects:
- {kind: ServiceAccount, name: rehook, namespace: rehook-system}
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
kind: RoleBinding
metadata:
  name: rehook:host
  namespace: default
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "rehook:host"}
subjects:
- {kind: ServiceAccount, name: rehook, namespace: rehook-system}
---
# RBAC cannot limit a patch to some fields. An operator applies a plugin's webhooks as entries named approved.*, which
# never match. The host may only add a copy of one that does, with its own CA and path.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rehook-webhooks
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [admissionregistration.k8s.io]
      apiVersions: ["*"]
      resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
      operations: [CREATE, UPDATE]
  matchConditions:
  - name: by-a-plugins-installer
    expression: request.userInfo.username.matches('^system:serviceaccount:rehook-plugins:.*[.]installer$')
  variables:
  - name: old
    expression: "oldObject == null ? [] : dyn(oldObject).?webhooks.orValue([])"
  - name: new
    expression: dyn(object).?webhooks.orValue([])
  validations:
  - expression: |-
      variables.new.all(new, new in variables.old || !new.name.startsWith('approved.') && variables.old.exists(old,
          (old.name == new.name || old.name == 'approved.' + new.name) &&
          new.?rules == old.?rules &&
          new.?namespaceSelector == old.?namespaceSelector &&
          new.?objectSelector.?matchLabels == old.?objectSelector.?matchLabels &&
          new.?objectSelector.?matchExpressions.orValue([]) ==
            old.?objectSelector.?matchExpressions.orValue([]).filter(it, it.key != 'rehook.dev/approved') &&
          new.?matchPolicy == old.?matchPolicy &&
          new.?failurePolicy == old.?failurePolicy &&
          new.?timeoutSeconds == old.?timeoutSeconds &&
          new.?sideEffects == old.?sideEffects &&
          new.?reinvocationPolicy == old.?reinvocationPolicy &&
          new.?matchConditions == old.?matchConditions &&
          (has(new.clientConfig.url)
            ? has(old.clientConfig.url) && url(new.clientConfig.url).getHost() == url(old.clientConfig.url).getHost()
            : has(old.clientConfig.service) && new.clientConfig.service.name == old.clientConfig.service.name &&
              new.clientConfig.service.namespace == old.clientConfig.service.namespace &&
              new.clientConfig.service.port == old.clientConfig.service.port)))
    reason: Forbidden
    message: the host may only put an approved webhook in force, and may not widen or redirect it
---
# The host may send a CRD's objects only to where they went before, or to the endpoint that `rehook install` granted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rehook-conversion
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: ["*"]
      resources: [customresourcedefinitions]
      operations: [CREATE, UPDATE]
  matchConditions:
  - name: by-a-plugins-installer
    expression: request.userInfo.username.matches('^system:serviceaccount:rehook-plugins:.*[.]installer$')
  variables:
  - name: origins
    expression: |-
      [object, oldObject].map(crd, crd == null ? [] : [crd.spec.?conversion.?webhook.?clientConfig.orValue(null)]
        .filter(it, it != null).map(it, has(it.url)
          ? 'https://' + url(it.url).getHost()
          : 'https://' + it.service.name + '.' + it.service.namespace + '.svc:' + string(it.service.port)))
  validations:
  - expression: |-
      variables.origins[0] in [[], variables.origins[1]] ||
      authorizer.group('rehook.dev').resource('conversionendpoints').name(variables.origins[0][0]).check('use').allowed()
    reason: Forbidden
    message: the host may not send the conversion of a CRD to an endpoint that was not granted
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rehook-webhooks
spec:
  policyName: rehook-webhooks
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rehook-conversion
spec:
  policyName: rehook-conversion
  validationActions: [Deny]
