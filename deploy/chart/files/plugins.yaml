apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: plugins.rehook.dev
spec:
  group: rehook.dev
  names:
    kind: Plugin
    plural: plugins
    singular: plugin
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.conditions[?(@.status==\"False\")].reason"
      name: Problem
      type: string
    - jsonPath: ".status.active.version"
      name: Version
      type: string
    - jsonPath: ".status.rollout.phase"
      name: Rollout
      type: string
    - jsonPath: ".metadata.labels.rehook\\.dev/shard"
      name: Shard
      type: string
    - jsonPath: ".status.parentKinds[0].kind"
      name: Kind
      priority: 1
      type: string
    - jsonPath: ".status.activeDigest"
      name: Digest
      priority: 1
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A WebAssembly module that reconciles some kinds, and the rights that it has.
        properties:
          spec:
            description: Registers a WebAssembly module with the host.
            properties:
              config:
                description: Settings for the module, in the form that its schema gives. A change starts a rollout.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              extraGrants:
                description: What the operator granted on top. `rehook install` keeps this. A change starts a rollout.
                properties:
                  anyLogin:
                    description: Whether any Secret that a parent names is sent as a login, also one that is not marked for that host.
                    type: boolean
                  apis:
                    description: The kinds that the plugin serves through the aggregation layer.
                    items:
                      description: A kind in one version, with the plural that paths and RBAC use.
                      properties:
                        apiVersion:
                          description: Such as `apps/v1`.
                          type: string
                        kind:
                          description: Such as `Deployment`.
                          type: string
                        plural:
                          description: Such as `deployments`.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - plural
                      type: object
                    type: array
                  crossNamespace:
                    default: false
                    description: Whether a namespaced parent may reach other namespaces, and have cluster-scoped children.
                    type: boolean
                  evict:
                    description: The Pods that hooks may evict, named as for `exec`.
                    enum:
                    - children
                    - plugin
                    - any
                    - null
                    nullable: true
                    type: string
                  exec:
                    description: "The Pods that hooks may run commands in: under the parent's `children`, under any of the `plugin`'s, or `any`."
                    enum:
                    - children
                    - plugin
                    - any
                    - null
                    nullable: true
                    type: string
                  gitHosts:
                    description: Git hosts that hooks may reach, named as registries are.
                    items:
                      type: string
                    type: array
                  gitPush:
                    description: Whether hooks may also push to those hosts.
                    type: boolean
                  httpActions:
                    description: HTTP servers that hooks may send actions to, named as registries are.
                    items:
                      type: string
                    type: array
                  httpHosts:
                    description: HTTP servers that hooks may read, named as registries are.
                    items:
                      type: string
                    type: array
                  registries:
                    description: "Registries that hooks may read: `host`, `host:port`, `*.domain` or `*`."
                    items:
                      type: string
                    type: array
                  rules:
                    description: RBAC rules. The plugin's ServiceAccount must be bound to the same.
                    items:
                      description: An RBAC rule, and where it holds.
                      properties:
                        apiGroups:
                          default: []
                          description: API groups; `""` is the core group.
                          items:
                            type: string
                          type: array
                        namespaces:
                          description: If any, only in these namespaces.
                          items:
                            type: string
                          type: array
                        resourceNames:
                          description: If any, only objects with these names.
                          items:
                            type: string
                          type: array
                        resources:
                          default: []
                          description: Plurals, or `plural/subresource`.
                          items:
                            type: string
                          type: array
                        revealData:
                          description: "Only for Secrets: the hook sees the data of those that this rule covers, even if `secrets` is `use`."
                          type: boolean
                        verbs:
                          default: []
                          description: What may be done to them.
                          items:
                            type: string
                          type: array
                      type: object
                    type: array
                  secrets:
                    default: none
                    description: With `use`, the host generates Secrets and logs in with them. With `read`, the hook also sees their data.
                    enum:
                    - none
                    - use
                    - read
                    type: string
                  sendSecrets:
                    description: Whether servers and commands receive Secrets' values, in the body or the input of an action.
                    type: boolean
                  webhooks:
                    description: The admission hooks for kinds that the module's CRDs do not define.
                    items:
                      description: A hook that sees, and may refuse or change, the requests for a kind.
                      properties:
                        failClosed:
                          description: Whether requests are refused while the hook fails or the host is down.
                          type: boolean
                        hook:
                          description: Which hook runs.
                          enum:
                          - mutate
                          - validate
                          type: string
                        kind:
                          description: The kind, in the version that the hook is given.
                          properties:
                            apiVersion:
                              description: Such as `apps/v1`.
                              type: string
                            kind:
                              description: Such as `Deployment`.
                              type: string
                            plural:
                              description: Such as `deployments`.
                              type: string
                          required:
                          - apiVersion
                          - kind
                          - plural
                          type: object
                        namespaceSelector:
                          description: Only in namespaces that match this label selector.
                          type: string
                        operations:
                          description: The requests that it runs for. Without this, `CREATE` and `UPDATE`.
                          items:
                            enum:
                            - CREATE
                            - UPDATE
                            - DELETE
                            type: string
                          type: array
                        selector:
                          description: Only for objects that match this label selector.
                          type: string
                      required:
                      - hook
                      - kind
                      type: object
                    type: array
                type: object
              functions:
                description: The KRM functions that its hooks may run. `rehook install` keeps this. A change starts a rollout.
                properties:
                  runner:
                    description: A gRPC function runner, as `http://host:port`. TLS is not supported.
                    nullable: true
                    pattern: "^http://[^/@?#\\s]+/?$"
                    type: string
                  wasm:
                    description: Functions that run in the host's sandbox, under this Plugin's limits.
                    items:
                      description: A Wasm module that stands for a function's image.
                      properties:
                        image:
                          description: The image, exactly as a hook asks for it.
                          pattern: "^[!-~]{1,512}$"
                          type: string
                        module:
                          description: A module of the world `krm-function`.
                          properties:
                            digest:
                              description: The SHA-256 of the Wasm file, as `sha256:<hex>`.
                              pattern: "^sha256:[0-9a-f]{64}$"
                              type: string
                            pullSecret:
                              description: The name of a pull secret in `rehook-system`.
                              nullable: true
                              type: string
                            url:
                              description: "`oci://…` or `https://…`. Without it, the module is the one that `rehook install` stored in the cluster."
                              nullable: true
                              pattern: "^(oci|https)://"
                              type: string
                          required:
                          - digest
                          type: object
                      required:
                      - image
                      - module
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - image
                    x-kubernetes-list-type: map
                type: object
              grants:
                default:
                  crossNamespace: false
                  secrets: none
                description: What the module asked for and was granted. `rehook install` rewrites this. A change starts a rollout.
                properties:
                  anyLogin:
                    description: Whether any Secret that a parent names is sent as a login, also one that is not marked for that host.
                    type: boolean
                  apis:
                    description: The kinds that the plugin serves through the aggregation layer.
                    items:
                      description: A kind in one version, with the plural that paths and RBAC use.
                      properties:
                        apiVersion:
                          description: Such as `apps/v1`.
                          type: string
                        kind:
                          description: Such as `Deployment`.
                          type: string
                        plural:
                          description: Such as `deployments`.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - plural
                      type: object
                    type: array
                  crossNamespace:
                    default: false
                    description: Whether a namespaced parent may reach other namespaces, and have cluster-scoped children.
                    type: boolean
                  evict:
                    description: The Pods that hooks may evict, named as for `exec`.
                    enum:
                    - children
                    - plugin
                    - any
                    - null
                    nullable: true
                    type: string
                  exec:
                    description: "The Pods that hooks may run commands in: under the parent's `children`, under any of the `plugin`'s, or `any`."
                    enum:
                    - children
                    - plugin
                    - any
                    - null
                    nullable: true
                    type: string
                  gitHosts:
                    description: Git hosts that hooks may reach, named as registries are.
                    items:
                      type: string
                    type: array
                  gitPush:
                    description: Whether hooks may also push to those hosts.
                    type: boolean
                  httpActions:
                    description: HTTP servers that hooks may send actions to, named as registries are.
                    items:
                      type: string
                    type: array
                  httpHosts:
                    description: HTTP servers that hooks may read, named as registries are.
                    items:
                      type: string
                    type: array
                  registries:
                    description: "Registries that hooks may read: `host`, `host:port`, `*.domain` or `*`."
                    items:
                      type: string
                    type: array
                  rules:
                    description: RBAC rules. The plugin's ServiceAccount must be bound to the same.
                    items:
                      description: An RBAC rule, and where it holds.
                      properties:
                        apiGroups:
                          default: []
                          description: API groups; `""` is the core group.
                          items:
                            type: string
                          type: array
                        namespaces:
                          description: If any, only in these namespaces.
                          items:
                            type: string
                          type: array
                        resourceNames:
                          description: If any, only objects with these names.
                          items:
                            type: string
                          type: array
                        resources:
                          default: []
                          description: Plurals, or `plural/subresource`.
                          items:
                            type: string
                          type: array
                        revealData:
                          description: "Only for Secrets: the hook sees the data of those that this rule covers, even if `secrets` is `use`."
                          type: boolean
                        verbs:
                          default: []
                          description: What may be done to them.
                          items:
                            type: string
                          type: array
                      type: object
                    type: array
                  secrets:
                    default: none
                    description: With `use`, the host generates Secrets and logs in with them. With `read`, the hook also sees their data.
                    enum:
                    - none
                    - use
                    - read
                    type: string
                  sendSecrets:
                    description: Whether servers and commands receive Secrets' values, in the body or the input of an action.
                    type: boolean
                  webhooks:
                    description: The admission hooks for kinds that the module's CRDs do not define.
                    items:
                      description: A hook that sees, and may refuse or change, the requests for a kind.
                      properties:
                        failClosed:
                          description: Whether requests are refused while the hook fails or the host is down.
                          type: boolean
                        hook:
                          description: Which hook runs.
                          enum:
                          - mutate
                          - validate
                          type: string
                        kind:
                          description: The kind, in the version that the hook is given.
                          properties:
                            apiVersion:
                              description: Such as `apps/v1`.
                              type: string
                            kind:
                              description: Such as `Deployment`.
                              type: string
                            plural:
                              description: Such as `deployments`.
                              type: string
                          required:
                          - apiVersion
                          - kind
                          - plural
                          type: object
                        namespaceSelector:
                          description: Only in namespaces that match this label selector.
                          type: string
                        operations:
                          description: The requests that it runs for. Without this, `CREATE` and `UPDATE`.
                          items:
                            enum:
                            - CREATE
                            - UPDATE
                            - DELETE
                            type: string
                          type: array
                        selector:
                          description: Only for objects that match this label selector.
                          type: string
                      required:
                      - hook
                      - kind
                      type: object
                    type: array
                type: object
              limits:
                description: Limits on each call of a hook.
                nullable: true
                properties:
                  artifactMiB:
                    default: 200
                    description: One layer or file that a hook reads from a registry, in MiB.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  children:
                    default: 5000
                    description: Children in one result.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  logKiB:
                    default: 64
                    description: Log text from one call, in KiB. The rest is dropped.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  memoryMiB:
                    default: 512
                    description: Linear memory of one instance, in MiB.
                    format: uint32
                    maximum: 4096.0
                    minimum: 1.0
                    type: integer
                  outputMiB:
                    default: 32
                    description: Everything that one call hands to the host, in MiB.
                    format: uint32
                    minimum: 1.0
                    type: integer
                  timeMillis:
                    default: 10000
                    description: Running time of one call, in milliseconds.
                    format: uint32
                    minimum: 1.0
                    type: integer
                type: object
              module:
                description: The code to run. A change starts a rollout.
                properties:
                  digest:
                    description: The SHA-256 of the Wasm file, as `sha256:<hex>`.
                    pattern: "^sha256:[0-9a-f]{64}$"
                    type: string
                  pullSecret:
                    description: The name of a pull secret in `rehook-system`.
                    nullable: true
                    type: string
                  url:
                    description: "`oci://…` or `https://…`. Without it, the module is the one that `rehook install` stored in the cluster."
                    nullable: true
                    pattern: "^(oci|https)://"
                    type: string
                required:
                - digest
                type: object
              parents:
                description: Which objects of the module's kinds it serves; all, without this. No two Plugins may overlap.
                properties:
                  namespaces:
                    description: If any, only objects in these namespaces. The rights that the module asks for then hold only there.
                    items:
                      type: string
                    maxItems: 100
                    type: array
                  selector:
                    description: Only objects that match this label selector, in kubectl's syntax, such as `tier=gold,zone in (a,b)`.
                    maxLength: 4096
                    type: string
                type: object
              rollout:
                description: How a new module or config takes over.
                nullable: true
                properties:
                  historyLimit:
                    default: 10
                    description: How many ended rollouts `status.history` keeps. Their stored modules are kept as long.
                    format: uint32
                    maximum: 50.0
                    minimum: 1.0
                    type: integer
                  mode:
                    default: Rehearsed
                    description: "`Rehearsed` previews and moves parents in steps. `Immediate` moves them all once the module loads."
                    enum:
                    - Rehearsed
                    - Immediate
                    type: string
                  pause:
                    description: Whether the rollout waits after each step but the last, for `rehook rollout resume`.
                    type: boolean
                  soakSeconds:
                    description: How long the parents of a step that changed a workload must stay ready. Without this, 30 seconds.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  stepTimeoutSeconds:
                    default: 300
                    description: How long a step may take before the rollout is rolled back.
                    format: uint32
                    minimum: 1.0
                    type: integer
                  steps:
                    default:
                    - 10
                    - 50
                    - 100
                    description: The percentage of the changed parents that each step reaches. A last step of 100 is implied.
                    items:
                      format: uint32
                      maximum: 100.0
                      minimum: 1.0
                      type: integer
                    maxItems: 20
                    type: array
                type: object
              suspend:
                description: While this is true, no hook runs, no parent or child is written, and a rollout stands still.
                type: boolean
            required:
            - module
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the host reports.
            nullable: true
            properties:
              active:
                description: The serving module and its config.
                nullable: true
                properties:
                  config:
                    description: Its settings.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  extraGrants:
                    description: What the operator granted on top.
                    properties:
                      anyLogin:
                        description: Whether any Secret that a parent names is sent as a login, also one that is not marked for that host.
                        type: boolean
                      apis:
                        description: The kinds that the plugin serves through the aggregation layer.
                        items:
                          description: A kind in one version, with the plural that paths and RBAC use.
                          properties:
                            apiVersion:
                              description: Such as `apps/v1`.
                              type: string
                            kind:
                              description: Such as `Deployment`.
                              type: string
                            plural:
                              description: Such as `deployments`.
                              type: string
                          required:
                          - apiVersion
                          - kind
                          - plural
                          type: object
                        type: array
                      crossNamespace:
                        default: false
                        description: Whether a namespaced parent may reach other namespaces, and have cluster-scoped children.
                        type: boolean
                      evict:
                        description: The Pods that hooks may evict, named as for `exec`.
                        enum:
                        - children
                        - plugin
                        - any
                        - null
                        nullable: true
                        type: string
                      exec:
                        description: "The Pods that hooks may run commands in: under the parent's `children`, under any of the `plugin`'s, or `any`."
                        enum:
                        - children
                        - plugin
                        - any
                        - null
                        nullable: true
                        type: string
                      gitHosts:
                        description: Git hosts that hooks may reach, named as registries are.
                        items:
                          type: string
                        type: array
                      gitPush:
                        description: Whether hooks may also push to those hosts.
                        type: boolean
                      httpActions:
                        description: HTTP servers that hooks may send actions to, named as registries are.
                        items:
                          type: string
                        type: array
                      httpHosts:
                        description: HTTP servers that hooks may read, named as registries are.
                        items:
                          type: string
                        type: array
                      registries:
                        description: "Registries that hooks may read: `host`, `host:port`, `*.domain` or `*`."
                        items:
                          type: string
                        type: array
                      rules:
                        description: RBAC rules. The plugin's ServiceAccount must be bound to the same.
                        items:
                          description: An RBAC rule, and where it holds.
                          properties:
                            apiGroups:
                              default: []
                              description: API groups; `""` is the core group.
                              items:
                                type: string
                              type: array
                            namespaces:
                              description: If any, only in these namespaces.
                              items:
                                type: string
                              type: array
                            resourceNames:
                              description: If any, only objects with these names.
                              items:
                                type: string
                              type: array
                            resources:
                              default: []
                              description: Plurals, or `plural/subresource`.
                              items:
                                type: string
                              type: array
                            revealData:
                              description: "Only for Secrets: the hook sees the data of those that this rule covers, even if `secrets` is `use`."
                              type: boolean
                            verbs:
                              default: []
                              description: What may be done to them.
                              items:
                                type: string
                              type: array
                          type: object
                        type: array
                      secrets:
                        default: none
                        description: With `use`, the host generates Secrets and logs in with them. With `read`, the hook also sees their data.
                        enum:
                        - none
                        - use
                        - read
                        type: string
                      sendSecrets:
                        description: Whether servers and commands receive Secrets' values, in the body or the input of an action.
                        type: boolean
                      webhooks:
                        description: The admission hooks for kinds that the module's CRDs do not define.
                        items:
                          description: A hook that sees, and may refuse or change, the requests for a kind.
                          properties:
                            failClosed:
                              description: Whether requests are refused while the hook fails or the host is down.
                              type: boolean
                            hook:
                              description: Which hook runs.
                              enum:
                              - mutate
                              - validate
                              type: string
                            kind:
                              description: The kind, in the version that the hook is given.
                              properties:
                                apiVersion:
                                  description: Such as `apps/v1`.
                                  type: string
                                kind:
                                  description: Such as `Deployment`.
                                  type: string
                                plural:
                                  description: Such as `deployments`.
                                  type: string
                              required:
                              - apiVersion
                              - kind
                              - plural
                              type: object
                            namespaceSelector:
                              description: Only in namespaces that match this label selector.
                              type: string
                            operations:
                              description: The requests that it runs for. Without this, `CREATE` and `UPDATE`.
                              items:
                                enum:
                                - CREATE
                                - UPDATE
                                - DELETE
                                type: string
                              type: array
                            selector:
                              description: Only for objects that match this label selector.
                              type: string
                          required:
                          - hook
                          - kind
                          type: object
                        type: array
                    type: object
                  functions:
                    description: The KRM functions that it may run.
                    properties:
                      runner:
                        description: A gRPC function runner, as `http://host:port`. TLS is not supported.
                        nullable: true
                        pattern: "^http://[^/@?#\\s]+/?$"
                        type: string
                      wasm:
                        description: Functions that run in the host's sandbox, under this Plugin's limits.
                        items:
                          description: A Wasm module that stands for a function's image.
                          properties:
                            image:
                              description: The image, exactly as a hook asks for it.
                              pattern: "^[!-~]{1,512}$"
                              type: string
                            module:
                              description: A module of the world `krm-function`.
                              properties:
                                digest:
                                  description: The SHA-256 of the Wasm file, as `sha256:<hex>`.
                                  pattern: "^sha256:[0-9a-f]{64}$"
                                  type: string
                                pullSecret:
                                  description: The name of a pull secret in `rehook-system`.
                                  nullable: true
                                  type: string
                                url:
                                  description: "`oci://…` or `https://…`. Without it, the module is the one that `rehook install` stored in the cluster."
                                  nullable: true
                                  pattern: "^(oci|https)://"
                                  type: string
                              required:
                              - digest
                              type: object
                          required:
                          - image
                          - module
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - image
                        x-kubernetes-list-type: map
                    type: object
                  grants:
                    description: What it was granted. Release 0.1.0 recorded neither this nor the next two.
                    nullable: true
                    properties:
                      anyLogin:
                        description: Whether any Secret that a parent names is sent as a login, also one that is not marked for that host.
                        type: boolean
                      apis:
                        description: The kinds that the plugin serves through the aggregation layer.
                        items:
                          description: A kind in one version, with the plural that paths and RBAC use.
                          properties:
                            apiVersion:
                              description: Such as `apps/v1`.
                              type: string
                            kind:
                              description: Such as `Deployment`.
                              type: string
                            plural:
                              description: Such as `deployments`.
                              type: string
                          required:
                          - apiVersion
                          - kind
                          - plural
                          type: object
                        type: array
                      crossNamespace:
                        default: false
                        description: Whether a namespaced parent may reach other namespaces, and have cluster-scoped children.
                        type: boolean
                      evict:
                        description: The Pods that hooks may evict, named as for `exec`.
                        enum:
                        - children
                        - plugin
                        - any
                        - null
                        nullable: true
                        type: string
                      exec:
                        description: "The Pods that hooks may run commands in: under the parent's `children`, under any of the `plugin`'s, or `any`."
                        enum:
                        - children
                        - plugin
                        - any
                        - null
                        nullable: true
                        type: string
                      gitHosts:
                        description: Git hosts that hooks may reach, named as registries are.
                        items:
                          type: string
                        type: array
                      gitPush:
                        description: Whether hooks may also push to those hosts.
                        type: boolean
                      httpActions:
                        description: HTTP servers that hooks may send actions to, named as registries are.
                        items:
                          type: string
                        type: array
                      httpHosts:
                        description: HTTP servers that hooks may read, named as registries are.
                        items:
                          type: string
                        type: array
                      registries:
                        description: "Registries that hooks may read: `host`, `host:port`, `*.domain` or `*`."
                        items:
                          type: string
                        type: array
                      rules:
                        description: RBAC rules. The plugin's ServiceAccount must be bound to the same.
                        items:
                          description: An RBAC rule, and where it holds.
                          properties:
                            apiGroups:
                              default: []
                              description: API groups; `""` is the core group.
                              items:
                                type: string
                              type: array
                            namespaces:
                              description: If any, only in these namespaces.
                              items:
                                type: string
                              type: array
                            resourceNames:
                              description: If any, only objects with these names.
                              items:
                                type: string
                              type: array
                            resources:
                              default: []
                              description: Plurals, or `plural/subresource`.
                              items:
                                type: string
                              type: array
                            revealData:
                              description: "Only for Secrets: the hook sees the data of those that this rule covers, even if `secrets` is `use`."
                              type: boolean
                            verbs:
                              default: []
                              description: What may be done to them.
                              items:
                                type: string
                              type: array
                          type: object
                        type: array
                      secrets:
                        default: none
                        description: With `use`, the host generates Secrets and logs in with them. With `read`, the hook also sees their data.
                        enum:
                        - none
                        - use
                        - read
                        type: string
                      sendSecrets:
                        description: Whether servers and commands receive Secrets' values, in the body or the input of an action.
                        type: boolean
                      webhooks:
                        description: The admission hooks for kinds that the module's CRDs do not define.
                        items:
                          description: A hook that sees, and may refuse or change, the requests for a kind.
                          properties:
                            failClosed:
                              description: Whether requests are refused while the hook fails or the host is down.
                              type: boolean
                            hook:
                              description: Which hook runs.
                              enum:
                              - mutate
                              - validate
                              type: string
                            kind:
                              description: The kind, in the version that the hook is given.
                              properties:
                                apiVersion:
                                  description: Such as `apps/v1`.
                                  type: string
                                kind:
                                  description: Such as `Deployment`.
                                  type: string
                                plural:
                                  description: Such as `deployments`.
                                  type: string
                              required:
                              - apiVersion
                              - kind
                              - plural
                              type: object
                            namespaceSelector:
                              description: Only in namespaces that match this label selector.
                              type: string
                            operations:
                              description: The requests that it runs for. Without this, `CREATE` and `UPDATE`.
                              items:
                                enum:
                                - CREATE
                                - UPDATE
                                - DELETE
                                type: string
                              type: array
                            selector:
                              description: Only for objects that match this label selector.
                              type: string
                          required:
                          - hook
                          - kind
                          type: object
                        type: array
                    type: object
                  module:
                    description: The code.
                    properties:
                      digest:
                        description: The SHA-256 of the Wasm file, as `sha256:<hex>`.
                        pattern: "^sha256:[0-9a-f]{64}$"
                        type: string
                      pullSecret:
                        description: The name of a pull secret in `rehook-system`.
                        nullable: true
                        type: string
                      url:
                        description: "`oci://…` or `https://…`. Without it, the module is the one that `rehook install` stored in the cluster."
                        nullable: true
                        pattern: "^(oci|https)://"
                        type: string
                    required:
                    - digest
                    type: object
                  rollout:
                    description: The number of the rollout that brought it.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  version:
                    description: The version that the module gives itself, once it has loaded.
                    nullable: true
                    type: string
                  webhooks:
                    description: Whether the API server calls its hooks, once it has loaded.
                    type: boolean
                required:
                - module
                type: object
              activeDigest:
                description: The digest of the serving module.
                nullable: true
                type: string
              apiServices:
                description: The APIServices that the host may have made, which it then has to remove.
                items:
                  type: string
                type: array
              approved:
                description: The ids of the losses that were approved, run together.
                type: string
              attachedKinds:
                description: Those of `parentKinds` whose status it leaves to another controller.
                items:
                  description: A kind in one version, with the plural that paths and RBAC use.
                  properties:
                    apiVersion:
                      description: Such as `apps/v1`.
                      type: string
                    kind:
                      description: Such as `Deployment`.
                      type: string
                    plural:
                      description: Such as `deployments`.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - plural
                  type: object
                type: array
              childKinds:
                description: Every kind that the plugin has written, so that a later module can prune what an earlier one made.
                items:
                  description: A kind in one version, with the plural that paths and RBAC use.
                  properties:
                    apiVersion:
                      description: Such as `apps/v1`.
                      type: string
                    kind:
                      description: Such as `Deployment`.
                      type: string
                    plural:
                      description: Such as `deployments`.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - plural
                  type: object
                type: array
              conditions:
                description: |-
                  `Ready`: a module is serving. `Synced`: it is the one that the spec names, or else why not.
                  `Reconciling` and `Stalled` are there while they hold, as kstatus reads them.
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              finalizedKinds:
                description: Those of `parentKinds` that have a `finalize` hook.
                items:
                  description: A kind in one version, with the plural that paths and RBAC use.
                  properties:
                    apiVersion:
                      description: Such as `apps/v1`.
                      type: string
                    kind:
                      description: Such as `Deployment`.
                      type: string
                    plural:
                      description: Such as `deployments`.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - plural
                  type: object
                type: array
              finishing:
                description: Whether a rollout has ended, and the host has yet to finish the CRDs and take back rights.
                type: boolean
              held:
                description: The losses that wait for an approval, in a rollout or after it.
                nullable: true
                properties:
                  count:
                    default: 0
                    description: How many there are.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  examples:
                    default: []
                    description: The first few, in words.
                    items:
                      type: string
                    type: array
                  ids:
                    default: ""
                    description: Their ids, run together.
                    type: string
                  token:
                    default: ""
                    description: Approves exactly these, as the annotation `rehook.dev/approve`.
                    type: string
                type: object
              history:
                description: Ended rollouts, newest first.
                items:
                  description: A rollout that has ended.
                  properties:
                    endedAt:
                      description: When it ended.
                      format: date-time
                      type: string
                    movedAt:
                      description: When its first parents moved, if any did.
                      format: date-time
                      nullable: true
                      type: string
                    number:
                      description: Its number.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    phase:
                      description: How it ended.
                      enum:
                      - Loading
                      - Rehearsing
                      - Held
                      - Progressing
                      - Promoted
                      - Rejected
                      - RolledBack
                      - Aborted
                      - Superseded
                      type: string
                    problem:
                      description: Why it failed.
                      nullable: true
                      properties:
                        message:
                          description: The cause and the remedy.
                          type: string
                        reason:
                          description: One CamelCase word for programs to match.
                          type: string
                      required:
                      - message
                      - reason
                      type: object
                    revision:
                      description: What it rolled out.
                      properties:
                        config:
                          description: Its settings.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        extraGrants:
                          description: What the operator granted on top.
                          properties:
                            anyLogin:
                              description: Whether any Secret that a parent names is sent as a login, also one that is not marked for that host.
                              type: boolean
                            apis:
                              description: The kinds that the plugin serves through the aggregation layer.
                              items:
                                description: A kind in one version, with the plural that paths and RBAC use.
                                properties:
                                  apiVersion:
                                    description: Such as `apps/v1`.
                                    type: string
                                  kind:
                                    description: Such as `Deployment`.
                                    type: string
                                  plural:
                                    description: Such as `deployments`.
                                    type: string
                                required:
                                - apiVersion
                                - kind
                                - plural
                                type: object
                              type: array
                            crossNamespace:
                              default: false
                              description: Whether a namespaced parent may reach other namespaces, and have cluster-scoped children.
                              type: boolean
                            evict:
                              description: The Pods that hooks may evict, named as for `exec`.
                              enum:
                              - children
                              - plugin
                              - any
                              - null
                              nullable: true
                              type: string
                            exec:
                              description: "The Pods that hooks may run commands in: under the parent's `children`, under any of the `plugin`'s, or `any`."
                              enum:
                              - children
                              - plugin
                              - any
                              - null
                              nullable: true
                              type: string
                            gitHosts:
                              description: Git hosts that hooks may reach, named as registries are.
                              items:
                                type: string
                              type: array
                            gitPush:
                              description: Whether hooks may also push to those hosts.
                              type: boolean
                            httpActions:
                              description: HTTP servers that hooks may send actions to, named as registries are.
                              items:
                                type: string
                              type: array
                            httpHosts:
                              description: HTTP servers that hooks may read, named as registries are.
                              items:
                                type: string
                              type: array
                            registries:
                              description: "Registries that hooks may read: `host`, `host:port`, `*.domain` or `*`."
                              items:
                                type: string
                              type: array
                            rules:
                              description: RBAC rules. The plugin's ServiceAccount must be bound to the same.
                              items:
                                description: An RBAC rule, and where it holds.
                                properties:
                                  apiGroups:
                                    default: []
                                    description: API groups; `""` is the core group.
                                    items:
                                      type: string
                                    type: array
                                  namespaces:
                                    description: If any, only in these namespaces.
                                    items:
                                      type: string
                                    type: array
                                  resourceNames:
                                    description: If any, only objects with these names.
                                    items:
                                      type: string
                                    type: array
                                  resources:
                                    default: []
                                    description: Plurals, or `plural/subresource`.
                                    items:
                                      type: string
                                    type: array
                                  revealData:
                                    description: "Only for Secrets: the hook sees the data of those that this rule covers, even if `secrets` is `use`."
                                    type: boolean
                                  verbs:
                                    default: []
                                    description: What may be done to them.
                                    items:
                                      type: string
                                    type: array
                                type: object
                              type: array
                            secrets:
                              default: none
                              description: With `use`, the host generates Secrets and logs in with them. With `read`, the hook also sees their data.
                              enum:
                              - none
                              - use
                              - read
                              type: string
                            sendSecrets:
                              description: Whether servers and commands receive Secrets' values, in the body or the input of an action.
                              type: boolean
                            webhooks:
                              description: The admission hooks for kinds that the module's CRDs do not define.
                              items:
                                description: A hook that sees, and may refuse or change, the requests for a kind.
                                properties:
                                  failClosed:
                                    description: Whether requests are refused while the hook fails or the host is down.
                                    type: boolean
                                  hook:
                                    description: Which hook runs.
                                    enum:
                                    - mutate
                                    - validate
                                    type: string
                                  kind:
                                    description: The kind, in the version that the hook is given.
                                    properties:
                                      apiVersion:
                                        description: Such as `apps/v1`.
                                        type: string
                                      kind:
                                        description: Such as `Deployment`.
                                        type: string
                                      plural:
                                        description: Such as `deployments`.
                                        type: string
                                    required:
                                    - apiVersion
                                    - kind
                                    - plural
                                    type: object
                                  namespaceSelector:
                                    description: Only in namespaces that match this label selector.
                                    type: string
                                  operations:
                                    description: The requests that it runs for. Without this, `CREATE` and `UPDATE`.
                                    items:
                                      enum:
                                      - CREATE
                                      - UPDATE
                                      - DELETE
                                      type: string
                                    type: array
                                  selector:
                                    description: Only for objects that match this label selector.
                                    type: string
                                required:
                                - hook
                                - kind
                                type: object
                              type: array
                          type: object
                        functions:
                          description: The KRM functions that it may run.
                          properties:
                            runner:
                              description: A gRPC function runner, as `http://host:port`. TLS is not supported.
                              nullable: true
                              pattern: "^http://[^/@?#\\s]+/?$"
                              type: string
                            wasm:
                              description: Functions that run in the host's sandbox, under this Plugin's limits.
                              items:
                                description: A Wasm module that stands for a function's image.
                                properties:
                                  image:
                                    description: The image, exactly as a hook asks for it.
                                    pattern: "^[!-~]{1,512}$"
                                    type: string
                                  module:
                                    description: A module of the world `krm-function`.
                                    properties:
                                      digest:
                                        description: The SHA-256 of the Wasm file, as `sha256:<hex>`.
                                        pattern: "^sha256:[0-9a-f]{64}$"
                                        type: string
                                      pullSecret:
                                        description: The name of a pull secret in `rehook-system`.
                                        nullable: true
                                        type: string
                                      url:
                                        description: "`oci://…` or `https://…`. Without it, the module is the one that `rehook install` stored in the cluster."
                                        nullable: true
                                        pattern: "^(oci|https)://"
                                        type: string
                                    required:
                                    - digest
                                    type: object
                                required:
                                - image
                                - module
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - image
                              x-kubernetes-list-type: map
                          type: object
                        grants:
                          description: What it was granted. Release 0.1.0 recorded neither this nor the next two.
                          nullable: true
                          properties:
                            anyLogin:
                              description: Whether any Secret that a parent names is sent as a login, also one that is not marked for that host.
                              type: boolean
                            apis:
                              description: The kinds that the plugin serves through the aggregation layer.
                              items:
                                description: A kind in one version, with the plural that paths and RBAC use.
                                properties:
                                  apiVersion:
                                    description: Such as `apps/v1`.
                                    type: string
                                  kind:
                                    description: Such as `Deployment`.
                                    type: string
                                  plural:
                                    description: Such as `deployments`.
                                    type: string
                                required:
                                - apiVersion
                                - kind
                                - plural
                                type: object
                              type: array
                            crossNamespace:
                              default: false
                              description: Whether a namespaced parent may reach other namespaces, and have cluster-scoped children.
                              type: boolean
                            evict:
                              description: The Pods that hooks may evict, named as for `exec`.
                              enum:
                              - children
                              - plugin
                              - any
                              - null
                              nullable: true
                              type: string
                            exec:
                              description: "The Pods that hooks may run commands in: under the parent's `children`, under any of the `plugin`'s, or `any`."
                              enum:
                              - children
                              - plugin
                              - any
                              - null
                              nullable: true
                              type: string
                            gitHosts:
                              description: Git hosts that hooks may reach, named as registries are.
                              items:
                                type: string
                              type: array
                            gitPush:
                              description: Whether hooks may also push to those hosts.
                              type: boolean
                            httpActions:
                              description: HTTP servers that hooks may send actions to, named as registries are.
                              items:
                                type: string
                              type: array
                            httpHosts:
                              description: HTTP servers that hooks may read, named as registries are.
                              items:
                                type: string
                              type: array
                            registries:
                              description: "Registries that hooks may read: `host`, `host:port`, `*.domain` or `*`."
                              items:
                                type: string
                              type: array
                            rules:
                              description: RBAC rules. The plugin's ServiceAccount must be bound to the same.
                              items:
                                description: An RBAC rule, and where it holds.
                                properties:
                                  apiGroups:
                                    default: []
                                    description: API groups; `""` is the core group.
                                    items:
                                      type: string
                                    type: array
                                  namespaces:
                                    description: If any, only in these namespaces.
                                    items:
                                      type: string
                                    type: array
                                  resourceNames:
                                    description: If any, only objects with these names.
                                    items:
                                      type: string
                                    type: array
                                  resources:
                                    default: []
                                    description: Plurals, or `plural/subresource`.
                                    items:
                                      type: string
                                    type: array
                                  revealData:
                                    description: "Only for Secrets: the hook sees the data of those that this rule covers, even if `secrets` is `use`."
                                    type: boolean
                                  verbs:
                                    default: []
                                    description: What may be done to them.
                                    items:
                                      type: string
                                    type: array
                                type: object
                              type: array
                            secrets:
                              default: none
                              description: With `use`, the host generates Secrets and logs in with them. With `read`, the hook also sees their data.
                              enum:
                              - none
                              - use
                              - read
                              type: string
                            sendSecrets:
                              description: Whether servers and commands receive Secrets' values, in the body or the input of an action.
                              type: boolean
                            webhooks:
                              description: The admission hooks for kinds that the module's CRDs do not define.
                              items:
                                description: A hook that sees, and may refuse or change, the requests for a kind.
                                properties:
                                  failClosed:
                                    description: Whether requests are refused while the hook fails or the host is down.
                                    type: boolean
                                  hook:
                                    description: Which hook runs.
                                    enum:
                                    - mutate
                                    - validate
                                    type: string
                                  kind:
                                    description: The kind, in the version that the hook is given.
                                    properties:
                                      apiVersion:
                                        description: Such as `apps/v1`.
                                        type: string
                                      kind:
                                        description: Such as `Deployment`.
                                        type: string
                                      plural:
                                        description: Such as `deployments`.
                                        type: string
                                    required:
                                    - apiVersion
                                    - kind
                                    - plural
                                    type: object
                                  namespaceSelector:
                                    description: Only in namespaces that match this label selector.
                                    type: string
                                  operations:
                                    description: The requests that it runs for. Without this, `CREATE` and `UPDATE`.
                                    items:
                                      enum:
                                      - CREATE
                                      - UPDATE
                                      - DELETE
                                      type: string
                                    type: array
                                  selector:
                                    description: Only for objects that match this label selector.
                                    type: string
                                required:
                                - hook
                                - kind
                                type: object
                              type: array
                          type: object
                        module:
                          description: The code.
                          properties:
                            digest:
                              description: The SHA-256 of the Wasm file, as `sha256:<hex>`.
                              pattern: "^sha256:[0-9a-f]{64}$"
                              type: string
                            pullSecret:
                              description: The name of a pull secret in `rehook-system`.
                              nullable: true
                              type: string
                            url:
                              description: "`oci://…` or `https://…`. Without it, the module is the one that `rehook install` stored in the cluster."
                              nullable: true
                              pattern: "^(oci|https)://"
                              type: string
                          required:
                          - digest
                          type: object
                        rollout:
                          description: The number of the rollout that brought it.
                          format: uint32
                          minimum: 0.0
                          nullable: true
                          type: integer
                        version:
                          description: The version that the module gives itself, once it has loaded.
                          nullable: true
                          type: string
                        webhooks:
                          description: Whether the API server calls its hooks, once it has loaded.
                          type: boolean
                      required:
                      - module
                      type: object
                    trail:
                      description: What it held back, and what it lost, also after it ended.
                      properties:
                        holds:
                          description: The latest sets of losses that needed an approval, oldest first.
                          items:
                            description: Losses that needed an approval.
                            properties:
                              approvedAt:
                                description: When the host took the approval, if there was one.
                                format: date-time
                                nullable: true
                                type: string
                              approvedBy:
                                description: The field manager that wrote the annotation `rehook.dev/approve`.
                                nullable: true
                                type: string
                              count:
                                default: 0
                                description: How many there are.
                                format: uint32
                                minimum: 0.0
                                type: integer
                              examples:
                                default: []
                                description: The first few, in words.
                                items:
                                  type: string
                                type: array
                              heldAt:
                                description: When they were held. Absent if they were approved ahead.
                                format: date-time
                                nullable: true
                                type: string
                              token:
                                default: ""
                                description: Names exactly these.
                                type: string
                            type: object
                          type: array
                        immediate:
                          description: Whether it was an immediate swap, whose losses nothing has looked for.
                          type: boolean
                        lost:
                          description: The approved losses that have happened.
                          nullable: true
                          properties:
                            count:
                              default: 0
                              description: How many there are.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            examples:
                              default: []
                              description: The first few, in words.
                              items:
                                type: string
                              type: array
                          type: object
                      type: object
                  required:
                  - endedAt
                  - number
                  - phase
                  - revision
                  type: object
                type: array
              holdsParents:
                description: Whether those objects are its alone. The host sets this, and looks for a rival once more, before it writes to any.
                type: boolean
              key:
                description: The host's key, which signs the plugin's claims and seeds its hooks.
                nullable: true
                properties:
                  fingerprint:
                    default: ""
                    description: A hash of the key.
                    type: string
                  migrated:
                    default: false
                    description: Whether the claims from before it have been signed. From then on, one that is not signed counts for nothing.
                    type: boolean
                type: object
              observedGeneration:
                description: The generation of the spec that the rest describes.
                format: int64
                nullable: true
                type: integer
              parentKinds:
                description: The kinds whose objects may carry this plugin's finalizer.
                items:
                  description: A kind in one version, with the plural that paths and RBAC use.
                  properties:
                    apiVersion:
                      description: Such as `apps/v1`.
                      type: string
                    kind:
                      description: Such as `Deployment`.
                      type: string
                    plural:
                      description: Such as `deployments`.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - plural
                  type: object
                type: array
              parents:
                description: Which objects of `parentKinds` may carry its finalizer.
                properties:
                  namespaces:
                    description: If any, only objects in these namespaces. The rights that the module asks for then hold only there.
                    items:
                      type: string
                    maxItems: 100
                    type: array
                  selector:
                    description: Only objects that match this label selector, in kubectl's syntax, such as `tier=gold,zone in (a,b)`.
                    maxLength: 4096
                    type: string
                type: object
              retiring:
                description: The roles of earlier specs, which the host deletes once neither the spec nor the serving module needs them.
                items:
                  description: The roles and bindings that hold one set of grants.
                  properties:
                    name:
                      default: ""
                      description: The name that they all have.
                      type: string
                    namespaces:
                      default: []
                      description: Where there is one. An empty name stands for the cluster.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              rollout:
                description: The latest rollout, running or ended.
                nullable: true
                properties:
                  abandoned:
                    description: Whether the spec went back to the serving revision after this failed. Asking for it again is then a retry.
                    type: boolean
                  canary:
                    description: The canary, once it has begun.
                    nullable: true
                    properties:
                      step:
                        description: The step under way, from 1.
                        format: uint32
                        minimum: 0.0
                        type: integer
                      steps:
                        description: All the steps.
                        items:
                          description: One step of a canary.
                          properties:
                            cutoff:
                              description: The highest rank that it reaches, in hex.
                              type: string
                            parents:
                              description: How many of the changed parents have moved once it has begun.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            startedAt:
                              description: When it began. A parent that was already unready then need not become ready.
                              format: date-time
                              nullable: true
                              type: string
                          required:
                          - cutoff
                          - parents
                          type: object
                        type: array
                    required:
                    - step
                    - steps
                    type: object
                  candidate:
                    description: What is being rolled out.
                    properties:
                      config:
                        description: Its settings.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      extraGrants:
                        description: What the operator granted on top.
                        properties:
                          anyLogin:
                            description: Whether any Secret that a parent names is sent as a login, also one that is not marked for that host.
                            type: boolean
                          apis:
                            description: The kinds that the plugin serves through the aggregation layer.
                            items:
                              description: A kind in one version, with the plural that paths and RBAC use.
                              properties:
                                apiVersion:
                                  description: Such as `apps/v1`.
                                  type: string
                                kind:
                                  description: Such as `Deployment`.
                                  type: string
                                plural:
                                  description: Such as `deployments`.
                                  type: string
                              required:
                              - apiVersion
                              - kind
                              - plural
                              type: object
                            type: array
                          crossNamespace:
                            default: false
                            description: Whether a namespaced parent may reach other namespaces, and have cluster-scoped children.
                            type: boolean
                          evict:
                            description: The Pods that hooks may evict, named as for `exec`.
                            enum:
                            - children
                            - plugin
                            - any
                            - null
                            nullable: true
                            type: string
                          exec:
                            description: "The Pods that hooks may run commands in: under the parent's `children`, under any of the `plugin`'s, or `any`."
                            enum:
                            - children
                            - plugin
                            - any
                            - null
                            nullable: true
                            type: string
                          gitHosts:
                            description: Git hosts that hooks may reach, named as registries are.
                            items:
                              type: string
                            type: array
                          gitPush:
                            description: Whether hooks may also push to those hosts.
                            type: boolean
                          httpActions:
                            description: HTTP servers that hooks may send actions to, named as registries are.
                            items:
                              type: string
                            type: array
                          httpHosts:
                            description: HTTP servers that hooks may read, named as registries are.
                            items:
                              type: string
                            type: array
                          registries:
                            description: "Registries that hooks may read: `host`, `host:port`, `*.domain` or `*`."
                            items:
                              type: string
                            type: array
                          rules:
                            description: RBAC rules. The plugin's ServiceAccount must be bound to the same.
                            items:
                              description: An RBAC rule, and where it holds.
                              properties:
                                apiGroups:
                                  default: []
                                  description: API groups; `""` is the core group.
                                  items:
                                    type: string
                                  type: array
                                namespaces:
                                  description: If any, only in these namespaces.
                                  items:
                                    type: string
                                  type: array
                                resourceNames:
                                  description: If any, only objects with these names.
                                  items:
                                    type: string
                                  type: array
                                resources:
                                  default: []
                                  description: Plurals, or `plural/subresource`.
                                  items:
                                    type: string
                                  type: array
                                revealData:
                                  description: "Only for Secrets: the hook sees the data of those that this rule covers, even if `secrets` is `use`."
                                  type: boolean
                                verbs:
                                  default: []
                                  description: What may be done to them.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            type: array
                          secrets:
                            default: none
                            description: With `use`, the host generates Secrets and logs in with them. With `read`, the hook also sees their data.
                            enum:
                            - none
                            - use
                            - read
                            type: string
                          sendSecrets:
                            description: Whether servers and commands receive Secrets' values, in the body or the input of an action.
                            type: boolean
                          webhooks:
                            description: The admission hooks for kinds that the module's CRDs do not define.
                            items:
                              description: A hook that sees, and may refuse or change, the requests for a kind.
                              properties:
                                failClosed:
                                  description: Whether requests are refused while the hook fails or the host is down.
                                  type: boolean
                                hook:
                                  description: Which hook runs.
                                  enum:
                                  - mutate
                                  - validate
                                  type: string
                                kind:
                                  description: The kind, in the version that the hook is given.
                                  properties:
                                    apiVersion:
                                      description: Such as `apps/v1`.
                                      type: string
                                    kind:
                                      description: Such as `Deployment`.
                                      type: string
                                    plural:
                                      description: Such as `deployments`.
                                      type: string
                                  required:
                                  - apiVersion
                                  - kind
                                  - plural
                                  type: object
                                namespaceSelector:
                                  description: Only in namespaces that match this label selector.
                                  type: string
                                operations:
                                  description: The requests that it runs for. Without this, `CREATE` and `UPDATE`.
                                  items:
                                    enum:
                                    - CREATE
                                    - UPDATE
                                    - DELETE
                                    type: string
                                  type: array
                                selector:
                                  description: Only for objects that match this label selector.
                                  type: string
                              required:
                              - hook
                              - kind
                              type: object
                            type: array
                        type: object
                      functions:
                        description: The KRM functions that it may run.
                        properties:
                          runner:
                            description: A gRPC function runner, as `http://host:port`. TLS is not supported.
                            nullable: true
                            pattern: "^http://[^/@?#\\s]+/?$"
                            type: string
                          wasm:
                            description: Functions that run in the host's sandbox, under this Plugin's limits.
                            items:
                              description: A Wasm module that stands for a function's image.
                              properties:
                                image:
                                  description: The image, exactly as a hook asks for it.
                                  pattern: "^[!-~]{1,512}$"
                                  type: string
                                module:
                                  description: A module of the world `krm-function`.
                                  properties:
                                    digest:
                                      description: The SHA-256 of the Wasm file, as `sha256:<hex>`.
                                      pattern: "^sha256:[0-9a-f]{64}$"
                                      type: string
                                    pullSecret:
                                      description: The name of a pull secret in `rehook-system`.
                                      nullable: true
                                      type: string
                                    url:
                                      description: "`oci://…` or `https://…`. Without it, the module is the one that `rehook install` stored in the cluster."
                                      nullable: true
                                      pattern: "^(oci|https)://"
                                      type: string
                                  required:
                                  - digest
                                  type: object
                              required:
                              - image
                              - module
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - image
                            x-kubernetes-list-type: map
                        type: object
                      grants:
                        description: What it was granted. Release 0.1.0 recorded neither this nor the next two.
                        nullable: true
                        properties:
                          anyLogin:
                            description: Whether any Secret that a parent names is sent as a login, also one that is not marked for that host.
                            type: boolean
                          apis:
                            description: The kinds that the plugin serves through the aggregation layer.
                            items:
                              description: A kind in one version, with the plural that paths and RBAC use.
                              properties:
                                apiVersion:
                                  description: Such as `apps/v1`.
                                  type: string
                                kind:
                                  description: Such as `Deployment`.
                                  type: string
                                plural:
                                  description: Such as `deployments`.
                                  type: string
                              required:
                              - apiVersion
                              - kind
                              - plural
                              type: object
                            type: array
                          crossNamespace:
                            default: false
                            description: Whether a namespaced parent may reach other namespaces, and have cluster-scoped children.
                            type: boolean
                          evict:
                            description: The Pods that hooks may evict, named as for `exec`.
                            enum:
                            - children
                            - plugin
                            - any
                            - null
                            nullable: true
                            type: string
                          exec:
                            description: "The Pods that hooks may run commands in: under the parent's `children`, under any of the `plugin`'s, or `any`."
                            enum:
                            - children
                            - plugin
                            - any
                            - null
                            nullable: true
                            type: string
                          gitHosts:
                            description: Git hosts that hooks may reach, named as registries are.
                            items:
                              type: string
                            type: array
                          gitPush:
                            description: Whether hooks may also push to those hosts.
                            type: boolean
                          httpActions:
                            description: HTTP servers that hooks may send actions to, named as registries are.
                            items:
                              type: string
                            type: array
                          httpHosts:
                            description: HTTP servers that hooks may read, named as registries are.
                            items:
                              type: string
                            type: array
                          registries:
                            description: "Registries that hooks may read: `host`, `host:port`, `*.domain` or `*`."
                            items:
                              type: string
                            type: array
                          rules:
                            description: RBAC rules. The plugin's ServiceAccount must be bound to the same.
                            items:
                              description: An RBAC rule, and where it holds.
                              properties:
                                apiGroups:
                                  default: []
                                  description: API groups; `""` is the core group.
                                  items:
                                    type: string
                                  type: array
                                namespaces:
                                  description: If any, only in these namespaces.
                                  items:
                                    type: string
                                  type: array
                                resourceNames:
                                  description: If any, only objects with these names.
                                  items:
                                    type: string
                                  type: array
                                resources:
                                  default: []
                                  description: Plurals, or `plural/subresource`.
                                  items:
                                    type: string
                                  type: array
                                revealData:
                                  description: "Only for Secrets: the hook sees the data of those that this rule covers, even if `secrets` is `use`."
                                  type: boolean
                                verbs:
                                  default: []
                                  description: What may be done to them.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            type: array
                          secrets:
                            default: none
                            description: With `use`, the host generates Secrets and logs in with them. With `read`, the hook also sees their data.
                            enum:
                            - none
                            - use
                            - read
                            type: string
                          sendSecrets:
                            description: Whether servers and commands receive Secrets' values, in the body or the input of an action.
                            type: boolean
                          webhooks:
                            description: The admission hooks for kinds that the module's CRDs do not define.
                            items:
                              description: A hook that sees, and may refuse or change, the requests for a kind.
                              properties:
                                failClosed:
                                  description: Whether requests are refused while the hook fails or the host is down.
                                  type: boolean
                                hook:
                                  description: Which hook runs.
                                  enum:
                                  - mutate
                                  - validate
                                  type: string
                                kind:
                                  description: The kind, in the version that the hook is given.
                                  properties:
                                    apiVersion:
                                      description: Such as `apps/v1`.
                                      type: string
                                    kind:
                                      description: Such as `Deployment`.
                                      type: string
                                    plural:
                                      description: Such as `deployments`.
                                      type: string
                                  required:
                                  - apiVersion
                                  - kind
                                  - plural
                                  type: object
                                namespaceSelector:
                                  description: Only in namespaces that match this label selector.
                                  type: string
                                operations:
                                  description: The requests that it runs for. Without this, `CREATE` and `UPDATE`.
                                  items:
                                    enum:
                                    - CREATE
                                    - UPDATE
                                    - DELETE
                                    type: string
                                  type: array
                                selector:
                                  description: Only for objects that match this label selector.
                                  type: string
                              required:
                              - hook
                              - kind
                              type: object
                            type: array
                        type: object
                      module:
                        description: The code.
                        properties:
                          digest:
                            description: The SHA-256 of the Wasm file, as `sha256:<hex>`.
                            pattern: "^sha256:[0-9a-f]{64}$"
                            type: string
                          pullSecret:
                            description: The name of a pull secret in `rehook-system`.
                            nullable: true
                            type: string
                          url:
                            description: "`oci://…` or `https://…`. Without it, the module is the one that `rehook install` stored in the cluster."
                            nullable: true
                            pattern: "^(oci|https)://"
                            type: string
                        required:
                        - digest
                        type: object
                      rollout:
                        description: The number of the rollout that brought it.
                        format: uint32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      version:
                        description: The version that the module gives itself, once it has loaded.
                        nullable: true
                        type: string
                      webhooks:
                        description: Whether the API server calls its hooks, once it has loaded.
                        type: boolean
                    required:
                    - module
                    type: object
                  id:
                    description: |-
                      Names this attempt, in the annotations `rehook.dev/approve`, `rehook.dev/abort` and `rehook.dev/retry`.
                      It changes if the rollout is held while `rehook.dev/approve` already names it.
                    type: string
                  number:
                    description: Counts the Plugin's rollouts, from 1.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  phase:
                    description: How far it has come.
                    enum:
                    - Loading
                    - Rehearsing
                    - Held
                    - Progressing
                    - Promoted
                    - Rejected
                    - RolledBack
                    - Aborted
                    - Superseded
                    type: string
                  problem:
                    description: What it waits for, or why it failed.
                    nullable: true
                    properties:
                      message:
                        description: The cause and the remedy.
                        type: string
                      reason:
                        description: One CamelCase word for programs to match.
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  rehearsal:
                    description: What the rehearsal found.
                    nullable: true
                    properties:
                      changed:
                        default: 0
                        description: Parents that would see a write, but lose nothing.
                        format: uint32
                        minimum: 0.0
                        type: integer
                      destructive:
                        default: 0
                        description: Parents that would lose something.
                        format: uint32
                        minimum: 0.0
                        type: integer
                      examples:
                        description: A few findings, the worst first.
                        items:
                          type: string
                        type: array
                      newlyFailing:
                        default: 0
                        description: Parents that fail under the candidate, and not under the serving module.
                        format: uint32
                        minimum: 0.0
                        type: integer
                      objects:
                        description: Objects that its webhooks would newly refuse, change or not convert faithfully, or that it would not serve.
                        format: uint32
                        minimum: 0.0
                        type: integer
                      unchanged:
                        default: 0
                        description: Parents that would see no write.
                        format: uint32
                        minimum: 0.0
                        type: integer
                      unchecked:
                        default: 0
                        description: Parents that could not be checked, or that have a child which the server could not try yet.
                        format: uint32
                        minimum: 0.0
                        type: integer
                    type: object
                  trail:
                    description: What it held back, and what it lost.
                    properties:
                      holds:
                        description: The latest sets of losses that needed an approval, oldest first.
                        items:
                          description: Losses that needed an approval.
                          properties:
                            approvedAt:
                              description: When the host took the approval, if there was one.
                              format: date-time
                              nullable: true
                              type: string
                            approvedBy:
                              description: The field manager that wrote the annotation `rehook.dev/approve`.
                              nullable: true
                              type: string
                            count:
                              default: 0
                              description: How many there are.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            examples:
                              default: []
                              description: The first few, in words.
                              items:
                                type: string
                              type: array
                            heldAt:
                              description: When they were held. Absent if they were approved ahead.
                              format: date-time
                              nullable: true
                              type: string
                            token:
                              default: ""
                              description: Names exactly these.
                              type: string
                          type: object
                        type: array
                      immediate:
                        description: Whether it was an immediate swap, whose losses nothing has looked for.
                        type: boolean
                      lost:
                        description: The approved losses that have happened.
                        nullable: true
                        properties:
                          count:
                            default: 0
                            description: How many there are.
                            format: uint32
                            minimum: 0.0
                            type: integer
                          examples:
                            default: []
                            description: The first few, in words.
                            items:
                              type: string
                            type: array
                        type: object
                    type: object
                required:
                - candidate
                - id
                - number
                - phase
                type: object
              unproven:
                description: The parents that are still guarded against losses, by where they come from.
                items:
                  description: Parents that have yet to have a complete pass under the serving module. Until then they lose nothing unapproved.
                  properties:
                    all:
                      description: Stands for every parent, if there are too many to list.
                      type: boolean
                    former:
                      description: The number of the rollout whose module they ran on before, if there is one.
                      format: uint32
                      minimum: 0.0
                      nullable: true
                      type: integer
                    parents:
                      description: A hash of each one's UID, in order.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              webhooks:
                description: Whether the host may have put webhooks in force, which it then has to withdraw.
                type: boolean
            type: object
        required:
        - spec
        title: Plugin
        type: object
    served: true
    storage: true
    subresources:
      status: {}
