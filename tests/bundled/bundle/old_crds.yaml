# Each case is a v1beta1 CRD with the lone version v1: its top-level `schema`, and more of its `spec`.
# `has` gives values in the stored spec. The server `keeps` some objects as they are, `changes` some, `refuses` others.
kind: Bare
has: {/scope: Namespaced, /versions/0/name: v1, /versions/0/storage: true}
keeps: [{spec: {any: {thing: [1, {at: all}]}}, extra: 1}]
---
kind: Versioned
schema: {required: [inherited]}
spec:
  unheardOf: true
  subresources: {status: {}, scale: {specReplicasPath: .spec.n, statusReplicasPath: .status.n}}
  additionalPrinterColumns: [{name: Size, type: integer, JSONPath: .spec.n, priority: 1}]
  versions:
    - {name: v1, served: true, storage: true}
    - name: v2
      served: true
      deprecated: true
      schema: {openAPIV3Schema: {required: [own]}}
      additionalPrinterColumns: [{name: Own, type: string, jsonPath: .own}]
has:
  /versions/0/schema/openAPIV3Schema/required: [inherited]
  /versions/1/schema/openAPIV3Schema/required: [own]
  /versions/0/additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.n, priority: 1}]
  /versions/1/additionalPrinterColumns: [{name: Own, type: string, jsonPath: .own}]
  /versions/0/subresources/status: {}
  /versions/1/subresources/scale/specReplicasPath: .spec.n
  /versions/1/deprecated: true
---
# No object of it is made, so the webhook is never called.
kind: Converted
spec:
  conversion:
    strategy: Webhook
    webhookClientConfig: {caBundle: Cg==, service: {namespace: default, name: absent, path: /convert}}
has:
  /conversion/webhook:
    conversionReviewVersions: [v1beta1]
    clientConfig: {service: {namespace: default, name: absent, path: /convert, port: 443}}
---
kind: Untyped
schema:
  properties:
    spec:
      properties:
        size: {minimum: 1}
        anything: {}
        list: {type: array}
        tuple: {type: array, items: [{type: string}, {type: integer}], additionalItems: false}
        rows: {items: {properties: {id: {type: integer}}}}
        map: {additionalProperties: {properties: {id: {type: integer}}}}
        open: {type: object, additionalProperties: true}
        mixed: {properties: {id: {type: integer}}, additionalProperties: {type: object}}
        maybe: {type: [string, "null"]}
        either: {type: [string, boolean]}
        odd: {type: int}
keeps:
  - top: {unknown: 1}
    spec:
      unknown: {deep: 1}
      size: 2
      anything: null
      list: [1, {a: {b: c}}]
      tuple: [a, 1]
      rows: [{id: 1, unknown: {deep: 1}}]
      map: {k: {id: 1, unknown: {deep: 1}}}
      open: {a: {b: {c: 1}}}
      mixed: {id: 1, other: {deep: 1}}
      maybe: null
      either: true
      odd: 3
refuses: [{spec: {size: 0}}, {spec: {rows: [{id: a}]}}, {spec: {map: {k: {id: a}}}}, {spec: {mixed: {id: a}}}]
---
kind: Junctor
schema:
  anyOf: [{required: [spec]}, {properties: {kind: {enum: [Other]}, metadata: {type: object}}, required: [other]}]
  properties:
    spec:
      type: object
      oneOf:
        - {required: [a], properties: {a: {minLength: 2, default: xx, description: Only here.}}}
        - {required: [b]}
      properties:
        shape: {oneOf: [{type: string, nullable: true}, {type: object, properties: {num: {type: integer}}}]}
        merged: {allOf: [{type: object, properties: {num: {type: integer}}}, {required: [num]}]}
        exclusive: {type: object, oneOf: [{type: object, required: [p]}, {required: [q]}]}
        notText: {not: {type: string}}
        notRoot: {type: string, not: {enum: [root]}}
        list: {anyOf: [{type: array, items: {type: string, minLength: 2}}, {type: string}]}
        names: {items: {type: string}, anyOf: [{items: {type: string, minLength: 2}}, {maxItems: 0}]}
        map: {additionalProperties: {type: string}, anyOf: [{type: object, properties: {k: {minLength: 1}}}]}
keeps:
  - spec: {a: xx, shape: text, merged: {num: 1, more: 2}, exclusive: {p: 1}, notText: 1, list: [ab], map: {k: v}}
  - spec: {b: {deep: 1}, shape: {num: 1, more: {deep: 1}}, notRoot: user, list: text}
refuses:
  - {}
  - spec: {}
  - spec: {a: x}
  - spec: {b: 1, merged: {num: text}}
  - spec: {b: 1, merged: {}}
  - spec: {b: 1, exclusive: {p: 1, q: 1}}
  - spec: {b: 1, notRoot: root}
  - spec: {b: 1, names: [a]}
---
kind: Rooted
spec: {subresources: {status: {}}}
schema:
  nullable: true
  minProperties: 1
  additionalProperties: {type: object}
  oneOf: [{required: [spec]}]
  properties:
    apiVersion: {description: Untyped.}
    kind: {type: integer}
    metadata:
      description: Too much.
      required: [name]
      properties: {name: {maxLength: 8, default: x}, labels: {type: object}}
    spec:
      properties:
        template: {x-kubernetes-embedded-resource: true, properties: {kind: {}, metadata: {}}}
        metadata: {properties: {free: {type: string}}}
keeps: [{spec: {template: {apiVersion: v1, kind: Pod, spec: {a: 1}}, metadata: {free: a, more: b}}}]
refuses: [{metadata: {name: far-too-long}}]
---
kind: Forbidden
schema:
  $schema: draft-04
  id: forbidden
  definitions:
    port: {type: integer, maximum: 65535}
    tree: {type: object, properties: {size: {type: integer}, child: {$ref: "#/definitions/tree"}}}
  properties:
    spec:
      type: object
      required: true
      dependencies: {a: [b]}
      x-vendor: 1
      x-kubernetes-preserve-unknown-fields: false
      properties:
        port: {$ref: "#/definitions/port"}
        tree: {$ref: "#/definitions/tree"}
        foreign: {$ref: other.json}
        unique: {type: array, uniqueItems: true, items: {type: string}}
        patterned: {type: object, patternProperties: {"^x-": {type: object}}, additionalProperties: false}
        closed: {type: object, properties: {a: {type: string}}, additionalProperties: false}
        lookahead: {type: string, pattern: "^(?!kube-).*$"}
        positive: {type: number, exclusiveMinimum: 0}
        fixed: {type: string, const: only}
        $ref: {type: string}
keeps:
  - spec:
      port: 80
      tree: {child: {child: {size: 1}}}
      foreign: {a: 1}
      unique: [a]
      patterned: {x-a: {b: 1}}
      lookahead: mine
      positive: 0.5
      $ref: a field
changes: [{from: {closed: {a: x, b: z}}, to: {closed: {a: x}}}]
refuses: [{spec: {port: 70000}}, {spec: {tree: {size: a}}}, {spec: {positive: 0}}, {spec: {fixed: other}}]
---
kind: Extended
schema:
  properties:
    spec:
      properties:
        marked: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: "^[0-9]+m?$"}
        unmarked: {oneOf: [{type: string}, {type: integer}]}
        formatted: {type: string, format: int-or-string}
        limits: {type: object, additionalProperties: {anyOf: [{type: integer}, {type: string}]}}
        looseKey:
          type: array
          x-kubernetes-list-type: map
          x-kubernetes-list-map-keys: [port, protocol]
          items: {type: object, required: [port], properties: {port: {type: integer}, protocol: {type: string}}}
        keyed:
          type: array
          x-kubernetes-list-type: map
          x-kubernetes-list-map-keys: [name]
          items: {type: object, required: [name], properties: {name: {type: string}}}
        objects: {type: array, x-kubernetes-list-type: set, items: {type: object}}
        misplaced: {type: string, x-kubernetes-list-type: atomic, x-kubernetes-map-type: atomic}
keeps:
  - spec: {marked: 5m, unmarked: 1, formatted: 1, limits: {cpu: 1, memory: 1Gi}, looseKey: [{port: 1}], objects: [{a: 1}]}
refuses: [{spec: {marked: five}}, {spec: {unmarked: true}}, {spec: {keyed: [{name: a}, {name: a}]}}]
---
kind: Pruned
spec: {preserveUnknownFields: false, conversion: {strategy: None, conversionReviewVersions: [v1]}}
schema:
  type: object
  properties:
    spec:
      type: object
      properties:
        size: {type: integer, default: 3}
        raw: {type: object, x-kubernetes-preserve-unknown-fields: true}
changes: [{from: {unknown: 1, raw: {a: {b: 1}}}, to: {size: 3, raw: {a: {b: 1}}}}]
