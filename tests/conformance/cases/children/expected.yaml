children:
- apply:
    apiVersion: v1
    data:
      name: plain
    kind: ConfigMap
    metadata:
      name: plain
      namespace: default
- adopt: true
  apply:
    apiVersion: v1
    data:
      name: retained
    kind: ConfigMap
    metadata:
      name: retained
      namespace: default
  disposal: retain
  readyWhen: ready
- apply:
    apiVersion: v1
    data:
      name: shared
    kind: ConfigMap
    metadata:
      name: shared
      namespace: default
  readyWhen: ready
  share: true
- alsoOwnedBy:
  - apiVersion: v1
    kind: ConfigMap
    name: retained
  - apiVersion: v1
    kind: ConfigMap
    name: shared
  apply:
    apiVersion: v1
    data:
      name: owned
    kind: ConfigMap
    metadata:
      name: owned
      namespace: default
  ownedBy:
    apiVersion: v1
    kind: ConfigMap
    name: plain
- apply:
    apiVersion: v1
    data:
      name: pending
    kind: ConfigMap
    metadata:
      name: pending
      namespace: default
  readyWhen:
    pending: soon
  recreate: true
- apply:
    apiVersion: v1
    data:
      name: failed
    kind: ConfigMap
    metadata:
      name: failed
      namespace: default
  readyWhen:
    failed: never
  slot:
    limit: 3
    pool: builds
- apply:
    apiVersion: v1
    data:
      name: loud
    kind: ConfigMap
    metadata:
      name: loud
      namespace: default
  emitOn:
  - message: made
    outcome: created
    reason: Created
  - message: changed
    outcome: updated
    reason: Updated
  - message: not made
    outcome: createFailed
    reason: CreateFailed
    warning: true
  - message: not changed
    outcome: updateFailed
    reason: UpdateFailed
    warning: true
  initialOnly:
  - /data/name
- keep:
    apiVersion: v1
    kind: ConfigMap
    name: kept
    namespace: other
  stage: 1
- contribute:
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      labels:
        a: b
      name: default
      namespace: default
  stage: 1
- apply:
    apiVersion: v1
    data:
      name: late
    kind: ConfigMap
    metadata:
      name: late
      namespace: default
  disposal: delete
  readyWhen:
    condition: Available
  stage: 2
disposals:
- child:
    apiVersion: v1
    kind: ConfigMap
    name: spared
  disposal: retain
- child:
    apiVersion: v1
    kind: ConfigMap
    name: doomed
  disposal: delete
leftOut:
- ConfigMap default/doomed
- ConfigMap default/spared
offers:
- apiVersion: v1
  kind: ConfigMap
  name: offered
