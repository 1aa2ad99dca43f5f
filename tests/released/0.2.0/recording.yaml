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
        claim.rehook.dev/7cf76bcf6699acb2: "{\"plugin\":\"release-0-2-0\",\"parent\":\"release-0-2-0.tests.rehook.dev/Keepsake/release-0-2-0/heirloom\",\"uid\":\"e50d6e18-9d37-447c-918b-f39e1b82289e\",\"seal\":\"456716cf516e7663\",\"hash\":\"b91666837a628ca8\",\"role\":\"owner\",\"disposal\":\"delete\",\"stage\":0,\"bound\":true,\"createdAtGeneration\":1,\"seed\":\"20081e98\",\"signature\":\"yroIRp8tixn-IY6yjZRQYg\"}"
      creationTimestamp: "2027-01-01T02:49:57Z"
      labels:
        plugin.rehook.dev/release-0-2-0: ""
        rehook.dev/parent-uid: e50d6e18-9d37-447c-918b-f39e1b82289e
      name: member-0
      namespace: release-0-2-0
      ownerReferences:
      - apiVersion: release-0-2-0.tests.rehook.dev/v1
        blockOwnerDeletion: true
        controller: true
        kind: Keepsake
        name: heirloom
        uid: e50d6e18-9d37-447c-918b-f39e1b82289e
      - apiVersion: v1
        blockOwnerDeletion: false
        controller: false
        kind: Namespace
        name: kube-system
        uid: a3170381-565a-4d2e-87dc-a17687f47c0c
      resourceVersion: "312"
      uid: "2c49bddc-4ed5-43a5-a4d8-6d714af51f85"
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
        claim.rehook.dev/7cf76bcf6699acb2: "{\"plugin\":\"release-0-2-0\",\"parent\":\"release-0-2-0.tests.rehook.dev/Keepsake/release-0-2-0/heirloom\",\"uid\":\"e50d6e18-9d37-447c-918b-f39e1b82289e\",\"seal\":\"d93d113ff856bd16\",\"hash\":\"09f5eb0382d43345\",\"role\":\"owner\",\"disposal\":\"delete\",\"stage\":0,\"bound\":true,\"createdAtGeneration\":1,\"seed\":\"20081e98\",\"signature\":\"Z4SFUP_lacr_apPzhFGWfw\"}"
      creationTimestamp: "2027-01-01T02:49:57Z"
      labels:
        plugin.rehook.dev/release-0-2-0: ""
        rehook.dev/parent-uid: e50d6e18-9d37-447c-918b-f39e1b82289e
      name: member-1
      namespace: release-0-2-0
      ownerReferences:
      - apiVersion: release-0-2-0.tests.rehook.dev/v1
        blockOwnerDeletion: true
        controller: true
        kind: Keepsake
        name: heirloom
        uid: e50d6e18-9d37-447c-918b-f39e1b82289e
      - apiVersion: v1
        blockOwnerDeletion: false
        controller: false
        kind: Namespace
        name: kube-system
        uid: a3170381-565a-4d2e-87dc-a17687f47c0c
      resourceVersion: "315"
      uid: "993c64a4-8cc1-4226-b4c1-044a64438832"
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
        claim.rehook.dev/7cf76bcf6699acb2: "{\"plugin\":\"release-0-2-0\",\"parent\":\"release-0-2-0.tests.rehook.dev/Keepsake/release-0-2-0/heirloom\",\"uid\":\"e50d6e18-9d37-447c-918b-f39e1b82289e\",\"seal\":\"133deb4d361f11f3\",\"hash\":\"cc665bc76dedc78d\",\"role\":\"owner\",\"disposal\":\"delete\",\"stage\":1,\"bound\":true,\"createdAtGeneration\":1,\"seed\":\"20081e98\",\"signature\":\"ERX3DeLFF70SLxl4V3jnqQ\"}"
      creationTimestamp: "2027-01-01T02:49:58Z"
      labels:
        plugin.rehook.dev/release-0-2-0: ""
        rehook.dev/parent-uid: e50d6e18-9d37-447c-918b-f39e1b82289e
      name: owned
      namespace: release-0-2-0
      ownerReferences:
      - apiVersion: release-0-2-0.tests.rehook.dev/v1
        blockOwnerDeletion: true
        controller: true
        kind: Keepsake
        name: heirloom
        uid: e50d6e18-9d37-447c-918b-f39e1b82289e
      - apiVersion: v1
        blockOwnerDeletion: false
        controller: false
        kind: Namespace
        name: kube-system
        uid: a3170381-565a-4d2e-87dc-a17687f47c0c
      resourceVersion: "316"
      uid: "9c4440bf-542e-45dd-919d-0947b103e8e5"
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
        claim.rehook.dev/7cf76bcf6699acb2: "{\"plugin\":\"release-0-2-0\",\"parent\":\"release-0-2-0.tests.rehook.dev/Keepsake/release-0-2-0/heirloom\",\"uid\":\"e50d6e18-9d37-447c-918b-f39e1b82289e\",\"seal\":\"accda51ec7f6a4ca\",\"hash\":\"42db1d686df80c0f\",\"role\":\"owner\",\"disposal\":\"retain\",\"stage\":0,\"bound\":false,\"createdAtGeneration\":1,\"seed\":\"20081e98\",\"signature\":\"hVmk_B4h5mW5RuKpMpQLdw\"}"
      creationTimestamp: "2027-01-01T02:49:57Z"
      labels:
        plugin.rehook.dev/release-0-2-0: ""
        rehook.dev/parent-uid: e50d6e18-9d37-447c-918b-f39e1b82289e
      name: retained
      namespace: release-0-2-0
      resourceVersion: "311"
      uid: cdcf2180-989f-4e99-9f3f-e82a81b085d9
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
        claim.rehook.dev/7cf76bcf6699acb2: "{\"plugin\":\"release-0-2-0\",\"parent\":\"release-0-2-0.tests.rehook.dev/Keepsake/release-0-2-0/heirloom\",\"uid\":\"e50d6e18-9d37-447c-918b-f39e1b82289e\",\"seal\":\"e7fbdd907144b6e9\",\"hash\":\"6b6a0d0b4ef8fb01\",\"role\":\"sharer\",\"disposal\":\"delete\",\"stage\":0,\"bound\":true,\"createdAtGeneration\":1,\"seed\":\"20081e98\",\"signature\":\"MqX6vv6XZq05JgsYn00Fbg\"}"
        rehook.dev/shared: 6b6a0d0b4ef8fb01
      creationTimestamp: "2027-01-01T02:49:57Z"
      labels:
        plugin.rehook.dev/release-0-2-0: ""
      name: shared
      namespace: release-0-2-0
      ownerReferences:
      - apiVersion: release-0-2-0.tests.rehook.dev/v1
        blockOwnerDeletion: false
        controller: false
        kind: Keepsake
        name: heirloom
        uid: e50d6e18-9d37-447c-918b-f39e1b82289e
      - apiVersion: v1
        blockOwnerDeletion: false
        controller: false
        kind: Namespace
        name: kube-system
        uid: a3170381-565a-4d2e-87dc-a17687f47c0c
      resourceVersion: "310"
      uid: c22cbff6-dc8c-4440-b996-753085ba08d0
- createdAtGeneration: 1
  object:
    apiVersion: v1
    data:
      drawn: PGhpZGRlbjogbmVlZHMgc2VjcmV0czogcmVhZD4gYjY1NzU5ZDMtM2E1OS00ZGM3LThkNjItZTBmMTUyYzQ4OWNk
      login: PGhpZGRlbjogbmVlZHMgc2VjcmV0czogcmVhZD4gYjY1NzU5ZDMtM2E1OS00ZGM3LThkNjItZTBmMTUyYzQ4OWNk
    kind: Secret
    metadata:
      annotations:
        claim.rehook.dev/7cf76bcf6699acb2: "{\"plugin\":\"release-0-2-0\",\"parent\":\"release-0-2-0.tests.rehook.dev/Keepsake/release-0-2-0/heirloom\",\"uid\":\"e50d6e18-9d37-447c-918b-f39e1b82289e\",\"seal\":\"6af4236a98c64058\",\"hash\":\"e0dc9b30cf83a962\",\"role\":\"owner\",\"disposal\":\"delete\",\"stage\":0,\"bound\":true,\"createdAtGeneration\":1,\"generated\":[],\"seed\":\"20081e98\",\"signature\":\"Cg18iS95fU4m2twEVy-YpA\"}"
      creationTimestamp: "2027-01-01T02:49:57Z"
      labels:
        plugin.rehook.dev/release-0-2-0: ""
        rehook.dev/parent-uid: e50d6e18-9d37-447c-918b-f39e1b82289e
      name: composed
      namespace: release-0-2-0
      ownerReferences:
      - apiVersion: release-0-2-0.tests.rehook.dev/v1
        blockOwnerDeletion: true
        controller: true
        kind: Keepsake
        name: heirloom
        uid: e50d6e18-9d37-447c-918b-f39e1b82289e
      - apiVersion: v1
        blockOwnerDeletion: false
        controller: false
        kind: Namespace
        name: kube-system
        uid: a3170381-565a-4d2e-87dc-a17687f47c0c
      resourceVersion: "273"
      uid: b65759d3-3a59-4dc7-8d62-e0f152c489cd
    type: Opaque
- createdAtGeneration: 1
  object:
    apiVersion: v1
    data:
      password: PGhpZGRlbjogbmVlZHMgc2VjcmV0czogcmVhZD4gMWMwYjFhZjUtN2I2YS00YWMzLWEyNzktNzdlMjg3OGRmZWQy
    kind: Secret
    metadata:
      annotations:
        claim.rehook.dev/7cf76bcf6699acb2: "{\"plugin\":\"release-0-2-0\",\"parent\":\"release-0-2-0.tests.rehook.dev/Keepsake/release-0-2-0/heirloom\",\"uid\":\"e50d6e18-9d37-447c-918b-f39e1b82289e\",\"seal\":\"2e99a6a75077c23e\",\"hash\":\"58291a9654d85e5e\",\"role\":\"owner\",\"disposal\":\"delete\",\"stage\":0,\"bound\":true,\"createdAtGeneration\":1,\"rotation\":\"a7937b64b8caa58f\",\"generated\":[\"password\"],\"seed\":\"20081e98\",\"signature\":\"D4DVtTKwTJ0YZfJxX3Of0Q\"}"
      creationTimestamp: "2027-01-01T02:49:57Z"
      labels:
        plugin.rehook.dev/release-0-2-0: ""
        rehook.dev/parent-uid: e50d6e18-9d37-447c-918b-f39e1b82289e
      name: generated
      namespace: release-0-2-0
      ownerReferences:
      - apiVersion: release-0-2-0.tests.rehook.dev/v1
        blockOwnerDeletion: true
        controller: true
        kind: Keepsake
        name: heirloom
        uid: e50d6e18-9d37-447c-918b-f39e1b82289e
      - apiVersion: v1
        blockOwnerDeletion: false
        controller: false
        kind: Namespace
        name: kube-system
        uid: a3170381-565a-4d2e-87dc-a17687f47c0c
      resourceVersion: "272"
      uid: "1c0b1af5-7b6a-4ac3-a279-77e2878dfed2"
    type: Opaque
- object:
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      annotations:
        claim.rehook.dev/7cf76bcf6699acb2: "{\"plugin\":\"release-0-2-0\",\"parent\":\"release-0-2-0.tests.rehook.dev/Keepsake/release-0-2-0/heirloom\",\"uid\":\"e50d6e18-9d37-447c-918b-f39e1b82289e\",\"seal\":\"1594bca89da44ecc\",\"hash\":\"479291d70db15744\",\"role\":\"contributor\",\"disposal\":\"delete\",\"stage\":0,\"bound\":false,\"seed\":\"20081e98\",\"signature\":\"hq8pGa7Bp4kFI9lwNZXMbQ\"}"
      creationTimestamp: "2027-01-01T02:49:56Z"
      labels:
        plugin.rehook.dev/release-0-2-0: ""
        tests.rehook.dev/given: "yes"
      name: contributed
      namespace: release-0-2-0
      resourceVersion: "274"
      uid: "9a0f8ff4-68f3-4786-9bca-634d241a3ea1"
config:
  text: from the config
grants:
  crossNamespace: false
  evict: any
  registries:
  - r.example
  rules:
  - apiGroups:
    - release-0-2-0.tests.rehook.dev
    namespaces:
    - release-0-2-0
    resources:
    - keepsakes
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - release-0-2-0.tests.rehook.dev
    namespaces:
    - release-0-2-0
    resources:
    - keepsakes/status
    verbs:
    - patch
  - apiGroups:
    - release-0-2-0.tests.rehook.dev
    namespaces:
    - release-0-2-0
    resources:
    - keepsakes/finalizers
    verbs:
    - update
  - apiGroups:
    - ""
    namespaces:
    - release-0-2-0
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
    - release-0-2-0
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
    - batch
    namespaces:
    - release-0-2-0
    resources:
    - jobs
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
    - release-0-2-0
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
    - release-0-2-0
    resources:
    - pods
    verbs:
    - get
  - apiGroups:
    - apps
    namespaces:
    - release-0-2-0
    resources:
    - replicasets
    verbs:
    - get
  - apiGroups:
    - ""
    namespaces:
    - release-0-2-0
    resources:
    - pods/eviction
    verbs:
    - create
  - apiGroups:
    - ""
    namespaces:
    - release-0-2-0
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
now: "2027-01-01T02:49:59.72664764Z"
origin:
  digest: sha256:bada48e96c57831d4bf18a1f3097704736fb94eef48f1ebc9b9e1d147c357a69
  plugin: release-0-2-0
parent:
  apiVersion: release-0-2-0.tests.rehook.dev/v1
  kind: Keepsake
  metadata:
    annotations:
      rehook.dev/actions: "{\"parent\":\"release-0-2-0.tests.rehook.dev/Keepsake/release-0-2-0/heirloom\",\"origin\":\"e50d6e18-9d37-447c-918b-f39e1b82289e\",\"outcomes\":{\"once\":{\"progress\":\"succeeded\",\"time\":1798771798}}}"
      rehook.dev/finished-jobs: 56db30a0b77554dc
    creationTimestamp: "2027-01-01T02:49:56Z"
    finalizers:
    - finalizer.rehook.dev/release-0-2-0
    generation: 1
    labels:
      tests.rehook.dev/seen: "yes"
    name: heirloom
    namespace: release-0-2-0
    resourceVersion: "317"
    uid: e50d6e18-9d37-447c-918b-f39e1b82289e
  spec:
    text: from the spec
  status:
    conditions:
    - lastTransitionTime: "2027-01-01T02:49:57Z"
      message: every child is there
      observedGeneration: 1
      reason: AllThere
      status: "True"
      type: Kept
    - lastTransitionTime: "2027-01-01T02:49:59Z"
      message: ""
      observedGeneration: 1
      reason: ChildrenReady
      status: "True"
      type: Ready
    - lastTransitionTime: "2027-01-01T02:49:59Z"
      message: ""
      observedGeneration: 1
      reason: Applied
      status: "True"
      type: Synced
    observedGeneration: 1
reads:
- answer:
    namespaced: true
    plural: configmaps
  of:
    apiVersion: v1
    kind: ConfigMap
  read: kind
- answer:
    apiVersion: v1
    data:
      text: from a look-up
    kind: ConfigMap
    metadata:
      creationTimestamp: "2027-01-01T02:49:56Z"
      name: looked-up
      namespace: release-0-2-0
      resourceVersion: "263"
      uid: "21886c5a-733a-45cc-aba2-7485a809b790"
  of:
    apiVersion: v1
    kind: ConfigMap
    name: looked-up
    namespace: release-0-2-0
  read: object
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
- answer:
    namespaced: true
    plural: jobs
  of:
    apiVersion: batch/v1
    kind: Job
  read: kind
result:
  actions:
  - evict:
      pod: gone
      uid: "00000000-0000-0000-0000-000000000000"
    key: once
  children:
  - apply:
      apiVersion: v1
      data:
        config: from the config
        lookedUp: from a look-up
        spec: from the spec
      kind: ConfigMap
      metadata:
        name: shared
        namespace: release-0-2-0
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
        namespace: release-0-2-0
    disposal: retain
  - apply:
      apiVersion: v1
      data:
        config: from the config
        lookedUp: from a look-up
        spec: from the spec
      kind: ConfigMap
      metadata:
        name: member-0
        namespace: release-0-2-0
    rollWith:
      atOnce: 1
      group: members
  - apply:
      apiVersion: v1
      data:
        config: from the config
        lookedUp: from a look-up
        spec: from the spec
      kind: ConfigMap
      metadata:
        name: member-1
        namespace: release-0-2-0
    rollWith:
      atOnce: 1
      group: members
  - apply:
      apiVersion: v1
      kind: Secret
      metadata:
        name: generated
        namespace: release-0-2-0
    generate:
    - password:
        key: password
        length: 12
    rotateOn: first
  - apply:
      apiVersion: v1
      data:
        drawn: "(masked)"
      kind: Secret
      metadata:
        name: composed
        namespace: release-0-2-0
    compose:
      login:
      - "me:"
      - encoding: plain
        key: password
        secret: generated
  - contribute:
      apiVersion: v1
      kind: ServiceAccount
      metadata:
        labels:
          tests.rehook.dev/given: "yes"
        name: contributed
        namespace: release-0-2-0
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: once
        namespace: release-0-2-0
      spec:
        template:
          spec:
            containers:
            - image: once
              name: once
            restartPolicy: Never
        ttlSecondsAfterFinished: 0
  - apply:
      apiVersion: v1
      data:
        config: from the config
        lookedUp: from a look-up
        spec: from the spec
      kind: ConfigMap
      metadata:
        name: owned
        namespace: release-0-2-0
    stage: 1
  conditions:
  - message: every child is there
    reason: AllThere
    status: "True"
    type: Kept
  labels:
    tests.rehook.dev/seen: "yes"
serverVersion: v1.34.3
