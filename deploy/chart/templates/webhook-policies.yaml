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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rehook-webhooks
spec:
  policyName: rehook-webhooks
  validationActions: [Deny]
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
  name: rehook-conversion
spec:
  policyName: rehook-conversion
  validationActions: [Deny]
