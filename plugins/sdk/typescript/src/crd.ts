/** CustomResourceDefinitions, derived from schemas. */

import type { ApiKind, KubeObject } from "./objects.js";
import { judge, type Schema, type Shape, type Verdict } from "./shape.js";
import { mapValues, type Node, PRESERVE_UNKNOWN, preservingUnknown, structural, without } from "./structural.js";

/** A column for `kubectl get`: a field, or the status of a condition. */
export type Column =
  | { name: string; type: "string" | "integer" | "number" | "boolean" | "date"; jsonPath: string }
  | { condition: string };

export interface CrdOptions<Spec = unknown, Status = unknown> extends ApiKind {
  /** Its descriptions and defaults become the server's. */
  spec: Schema<Spec>;
  /** The fields that the hook gives to `setStatus`. */
  status?: Schema<Status>;
  /** `Namespaced` unless told. */
  scope?: "Namespaced" | "Cluster";
  /** Served with the same schema. Objects are stored in the kind's own version. */
  otherVersions?: string[];
  /**
   * Served with schemas of their own, through the `convert` hook. The kind's own version is the hub.
   * Of each, only the version, the schemas, the columns and the scale count.
   */
  convertedVersions?: CrdOptions[];
  shortNames?: string[];
  categories?: string[];
  /** On the CRD itself. */
  labels?: Record<string, string>;
  columns?: Column[];
  /** Lets `kubectl scale` and autoscalers work on the kind. */
  scale?: { specReplicasPath: string; statusReplicasPath: string; labelSelectorPath?: string };
  /** The server keeps fields that the spec does not know, at any depth. */
  preserveUnknownFields?: boolean;
}

/** A kind to serve, and the shape of its objects. Only the spec is checked; a missing one is read as `{}`. */
export type Crd<Spec = unknown, Status = unknown> = CrdOptions<Spec, Status> &
  Shape<KubeObject & { spec: Spec; status?: Partial<Status> }>;

export function defineCrd<Spec, Status = Record<string, unknown>>(
  options: CrdOptions<Spec, Status>,
): Crd<Spec, Status> {
  const validate = (value: unknown): Verdict<KubeObject & { spec: Spec }> => {
    const object = value as KubeObject;
    const verdict = judge(options.spec, object.spec ?? {});
    if (!verdict.issues) return { value: { ...object, spec: verdict.value } };
    return { issues: verdict.issues.map(({ message, path = [] }) => ({ message, path: ["spec", ...path] })) };
  };
  return { ...options, "~standard": { validate } };
}

type CrdManifest = KubeObject & { spec: { versions: object[]; [field: string]: unknown } };

const text = (description: string): Node => ({ type: "string", description });
const GENERATION: Node = { type: "integer", format: "int64", description: "The generation that this was judged from." };
const CONDITIONS: Node = {
  type: "array",
  description: "Synced says whether all children are applied, and Ready whether they work.",
  "x-kubernetes-list-type": "map",
  "x-kubernetes-list-map-keys": ["type"],
  items: {
    type: "object",
    required: ["type", "status"],
    properties: {
      type: text("What the condition is about."),
      status: { ...text("Whether it holds."), enum: ["True", "False", "Unknown"] },
      reason: text("The cause, as one word for programs."),
      message: text("The cause and the remedy, for people."),
      lastTransitionTime: { ...text("When status changed."), format: "date-time" },
      observedGeneration: GENERATION,
    },
  },
};

/** With the status fields that the host writes, and their columns. */
export function parentManifest(crd: CrdOptions): CrdManifest {
  const { additionalProperties, ...status }: Node = crd.status ? statusSchema(crd.status) : { type: "object" };
  if (additionalProperties) status[PRESERVE_UNKNOWN] = true;
  status.properties = { ...status.properties, observedGeneration: GENERATION, conditions: CONDITIONS };
  // Helm and Flux take an object with no status for a ready one.
  status.default = { observedGeneration: -1 };
  const own = manifest(crd, status, [{ condition: "Synced" }, { condition: "Ready" }]);
  return withConverted(own, crd.convertedVersions?.map(parentManifest));
}

export function plainManifest(crd: CrdOptions): CrdManifest {
  const own = manifest(crd, crd.status && statusSchema(crd.status), []);
  return withConverted(own, crd.convertedVersions?.map(plainManifest));
}

function withConverted(hub: CrdManifest, others: CrdManifest[] = []): CrdManifest {
  if (others.length === 0) return hub;
  const more = others.flatMap(({ spec }) => spec.versions).map((version) => ({ ...version, storage: false }));
  const versions = [...hub.spec.versions, ...more];
  return { ...hub, spec: { ...hub.spec, versions, conversion: { strategy: "Webhook" } } };
}

/** The host writes conditions even if the hook has set no field, and only the hook may fill fields in. */
function statusSchema(schema: Schema): Node {
  const status = without(structural(schema), "required");
  if (status.properties) status.properties = mapValues(status.properties, (field) => without(field, "default"));
  return { ...status, type: "object" };
}

function manifest(crd: CrdOptions, status: Node | undefined, firstColumns: Column[]): CrdManifest {
  const { kind, plural, shortNames, categories, labels, scale, scope = "Namespaced" } = crd;
  const [group = "", stored] = crd.apiVersion.split("/");
  if (!stored) throw new TypeError(`the apiVersion of ${kind} has no group; write it as example.com/${group}`);
  const spec = crd.preserveUnknownFields ? preservingUnknown(structural(crd.spec)) : structural(crd.spec);
  const age: Column = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };
  const openAPIV3Schema = {
    type: "object",
    description: spec.description,
    required: spec.required && ["spec"],
    properties: { spec, status },
  };
  const versions = [stored, ...(crd.otherVersions ?? [])].map((name) => ({
    name,
    served: true,
    storage: name === stored,
    schema: { openAPIV3Schema },
    subresources: (status ?? scale) && { status: status && {}, scale },
    additionalPrinterColumns: [...firstColumns, ...(crd.columns ?? []), age].map(printerColumn),
  }));
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}`, ...(labels && { labels }) },
    spec: { group, scope, names: { kind, plural, singular: kind.toLowerCase(), shortNames, categories }, versions },
  };
}

function printerColumn(column: Column): Column {
  if (!("condition" in column)) return column;
  const name = column.condition;
  return { name, type: "string", jsonPath: `.status.conditions[?(@.type=="${name}")].status` };
}
