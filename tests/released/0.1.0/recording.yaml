apiVersion: rehook.dev/v1alpha1
children:
- createdAtGeneration: 1
  object:
    apiVersion: v1
    data:
      config: from the config
      lookedUp: from a look-up
      spec: from the spec
    kind: ConfigMap
    metadata:
      annotations:
        claim.rehook.dev/68728d0dea0fd100: "{\"plugin\":\"release-0-1-0\",\"parent\":\"release-0-1-0.tests.rehook.dev/Keepsake/release-0-1-0/heirloom\",\"uid\":\"796b3583-7d54-4ea6-8243-fb4b3c382d78\",\"seal\":\"0b3d54c28118922a\",\"hash\":\"efe8c026c0c210e9\",\"role\":\"owner\",\"disposal\":\"delete\",\"stage\":0,\"bound\":true,\"createdAtGeneration\":1}"
      creationTimestamp: "2026-12-25T19:31:43Z"
      labels:
        plugin.rehook.dev/release-0-1-0: ""
        rehook.dev/parent-uid: "796b3583-7d54-4ea6-8243-fb4b3c382d78"
      name: owned
      namespace: release-0-1-0
      ownerReferences:
      - apiVersion: release-0-1-0.tests.rehook.dev/v1
        blockOwnerDeletion: true
        controller: true
        kind: Keepsake
        name: heirloom
        uid: "796b3583-7d54-4ea6-8243-fb4b3c382d78"
      resourceVersion: "261"
      uid: "5e60ff91-ec1c-4aa5-ae6b-ddd68688af7b"
- createdAtGeneration: 1
  object:
    apiVersion: v1
    data:
      config: from the config
      lookedUp: from a look-up
      spec: from the spec
    kind: ConfigMap
    metadata:
      annotations:
        claim.rehook.dev/68728d0dea0fd100: "{\"plugin\":\"release-0-1-0\",\"parent\":\"release-0-1-0.tests.rehook.dev/Keepsake/release-0-1-0/heirloom\",\"uid\":\"796b3583-7d54-4ea6-8243-fb4b3c382d78\",\"seal\":\"980b05b5b31fe27f\",\"hash\":\"9f11ea1d3b745d27\",\"role\":\"owner\",\"disposal\":\"retain\",\"stage\":0,\"bound\":false,\"createdAtGeneration\":1}"
      creationTimestamp: "2026-12-25T19:31:43Z"
      labels:
        plugin.rehook.dev/release-0-1-0: ""
        rehook.dev/parent-uid: "796b3583-7d54-4ea6-8243-fb4b3c382d78"
      name: retained
      namespace: release-0-1-0
      resourceVersion: "263"
      uid: "85b0d867-c5cf-451b-aca2-68b9af716482"
- createdAtGeneration: 1
  object:
    apiVersion: v1
    data:
      config: from the config
      lookedUp: from a look-up
      spec: from the spec
    kind: ConfigMap
    metadata:
      annotations:
        claim.rehook.dev/68728d0dea0fd100: "{\"plugin\":\"release-0-1-0\",\"parent\":\"release-0-1-0.tests.rehook.dev/Keepsake/release-0-1-0/heirloom\",\"uid\":\"796b3583-7d54-4ea6-8243-fb4b3c382d78\",\"seal\":\"5f803948c1d30708\",\"hash\":\"f11758662e82b735\",\"role\":\"sharer\",\"disposal\":\"delete\",\"stage\":0,\"bound\":true,\"createdAtGeneration\":1}"
        rehook.dev/shared: f11758662e82b735
      creationTimestamp: "2026-12-25T19:31:43Z"
      labels:
        plugin.rehook.dev/release-0-1-0: ""
      name: shared
      namespace: release-0-1-0
      ownerReferences:
      - apiVersion: release-0-1-0.tests.rehook.dev/v1
        blockOwnerDeletion: false
        controller: false
        kind: Keepsake
        name: heirloom
        uid: "796b3583-7d54-4ea6-8243-fb4b3c382d78"
      resourceVersion: "262"
      uid: "9b71d97a-e06e-49a2-820d-e2e845516d76"
- createdAtGeneration: 1
  object:
    apiVersion: v1
    data: {}
    kind: Secret
    metadata:
      annotations:
        claim.rehook.dev/68728d0dea0fd100: "{\"plugin\":\"release-0-1-0\",\"parent\":\"release-0-1-0.tests.rehook.dev/Keepsake/release-0-1-0/heirloom\",\"uid\":\"796b3583-7d54-4ea6-8243-fb4b3c382d78\",\"seal\":\"17a93f62e8f67f57\",\"hash\":\"643168c0839fc900\",\"role\":\"owner\",\"disposal\":\"delete\",\"stage\":1,\"bound\":true,\"createdAtGeneration\":1,\"rotation\":\"a7937b64b8caa58f\"}"
      creationTimestamp: "2026-12-25T19:31:43Z"
      labels:
        plugin.rehook.dev/release-0-1-0: ""
        rehook.dev/parent-uid: "796b3583-7d54-4ea6-8243-fb4b3c382d78"
      name: generated
      namespace: release-0-1-0
      ownerReferences:
      - apiVersion: release-0-1-0.tests.rehook.dev/v1
        blockOwnerDeletion: true
        controller: true
        kind: Keepsake
        name: heirloom
        uid: "796b3583-7d54-4ea6-8243-fb4b3c382d78"
      resourceVersion: "250"
      uid: "76ebe067-a56d-4f2d-ab82-eee0c7259ce5"
    type: Opaque
- object:
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      annotations:
        claim.rehook.dev/68728d0dea0fd100: "{\"plugin\":\"release-0-1-0\",\"parent\":\"release-0-1-0.tests.rehook.dev/Keepsake/release-0-1-0/heirloom\",\"uid\":\"796b3583-7d54-4ea6-8243-fb4b3c382d78\",\"seal\":\"e4a941e7f1d1a3ea\",\"hash\":\"9fdb356c6f5e04c3\",\"role\":\"contributor\",\"disposal\":\"delete\",\"stage\":0,\"bound\":false}"
      creationTimestamp: "2026-12-25T19:31:43Z"
      labels:
        plugin.rehook.dev/release-0-1-0: ""
        tests.rehook.dev/given: "yes"
      name: contributed
      namespace: release-0-1-0
      resourceVersion: "249"
      uid: c25f65d2-e848-4b33-ba6d-09243fdae581
config:
  text: from the config
grants:
  crossNamespace: false
  registries:
  - r.example
  rules:
  - apiGroups:
    - release-0-1-0.tests.rehook.dev
    namespaces:
    - release-0-1-0
    resources:
    - keepsakes
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - release-0-1-0.tests.rehook.dev
    namespaces:
    - release-0-1-0
    resources:
    - keepsakes/status
    verbs:
    - patch
  - apiGroups:
    - release-0-1-0.tests.rehook.dev
    namespaces:
    - release-0-1-0
    resources:
    - keepsakes/finalizers
    verbs:
    - update
  - apiGroups:
    - ""
    namespaces:
    - release-0-1-0
    resources:
    - configmaps
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - ""
    namespaces:
    - release-0-1-0
    resources:
    - secrets
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - ""
    namespaces:
    - release-0-1-0
    resources:
    - serviceaccounts
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - ""
    namespaces:
    - release-0-1-0
    resources:
    - events
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - get
    - list
    - watch
  secrets: use
kind: Recording
limits:
  artifactMiB: 200
  children: 5000
  logKiB: 64
  memoryMiB: 512
  outputMiB: 32
  timeMillis: 60000
now: "2026-12-25T19:31:45.51927281Z"
origin:
  digest: sha256:fa27faa3d48cf0f098db563bb32c133807d8625c12bda32c1e126a95caf9a04a
  plugin: release-0-1-0
parent:
  apiVersion: release-0-1-0.tests.rehook.dev/v1
  kind: Keepsake
  metadata:
    creationTimestamp: "2026-12-25T19:31:43Z"
    finalizers:
    - finalizer.rehook.dev/release-0-1-0
    generation: 1
    labels:
      tests.rehook.dev/seen: "yes"
    name: heirloom
    namespace: release-0-1-0
    resourceVersion: "251"
    uid: "796b3583-7d54-4ea6-8243-fb4b3c382d78"
  spec:
    text: from the spec
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T19:31:43Z"
      message: every child is there
      observedGeneration: 1
      reason: AllThere
      status: "True"
      type: Kept
    - lastTransitionTime: "2026-12-25T19:31:43Z"
      message: ""
      observedGeneration: 1
      reason: ChildrenReady
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-25T19:31:43Z"
      message: ""
      observedGeneration: 1
      reason: Applied
      status: "True"
      type: Synced
    observedGeneration: 1
reads:
- answer:
    apiVersion: v1
    data:
      text: from a look-up
    kind: ConfigMap
    metadata:
      creationTimestamp: "2026-12-25T19:31:43Z"
      name: looked-up
      namespace: release-0-1-0
      resourceVersion: "241"
      uid: "166aeb56-639c-479b-8cbf-ea8df917536e"
  of:
    apiVersion: v1
    kind: ConfigMap
    name: looked-up
    namespace: release-0-1-0
  read: object
- answer:
    namespaced: true
    plural: configmaps
  of:
    apiVersion: v1
    kind: ConfigMap
  read: kind
- answer:
    namespaced: true
    plural: secrets
  of:
    apiVersion: v1
    kind: Secret
  read: kind
- answer:
    namespaced: true
    plural: serviceaccounts
  of:
    apiVersion: v1
    kind: ServiceAccount
  read: kind
result:
  children:
  - apply:
      apiVersion: v1
      data:
        config: from the config
        lookedUp: from a look-up
        spec: from the spec
      kind: ConfigMap
      metadata:
        name: owned
        namespace: release-0-1-0
  - apply:
      apiVersion: v1
      data:
        config: from the config
        lookedUp: from a look-up
        spec: from the spec
      kind: ConfigMap
      metadata:
        name: shared
        namespace: release-0-1-0
    share: true
  - apply:
      apiVersion: v1
      data:
        config: from the config
        lookedUp: from a look-up
        spec: from the spec
      kind: ConfigMap
      metadata:
        name: retained
        namespace: release-0-1-0
    disposal: retain
  - contribute:
      apiVersion: v1
      kind: ServiceAccount
      metadata:
        labels:
          tests.rehook.dev/given: "yes"
        name: contributed
        namespace: release-0-1-0
  - apply:
      apiVersion: v1
      kind: Secret
      metadata:
        name: generated
        namespace: release-0-1-0
    generate:
    - password:
        key: password
        length: 12
    rotateOn: first
    stage: 1
  conditions:
  - message: every child is there
    reason: AllThere
    status: "True"
    type: Kept
  labels:
    tests.rehook.dev/seen: "yes"
serverVersion: v1.34.3
