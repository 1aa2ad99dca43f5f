/** A kind whose API changes. With `shelf` in its config, the conformance plugin serves this and nothing else. */

import {
  type Conversion,
  defineCrd,
  type Descriptor,
  type Desired,
  Failure,
  kinds,
  type KubeObject,
  type Observed,
  ref,
  type Review,
} from "@rehook/sdk";
import * as z from "zod";

/** The release `old` has only v1alpha1. `new` renames a field in v1, and `lossy` forgets to carry it over. */
export const Settings = z.object({ group: z.string(), release: z.string() });
type Settings = z.infer<typeof Settings>;
export const Config = z.object({ shelf: Settings.nullish() });

const OldSpec = z.object({ size: z.uint32(), legacy: z.string().optional() });
const Spec = z.object({ replicas: z.uint32(), colour: z.string().optional() });
const OldStatus = z.object({ seen: z.uint32() });
const Status = z.object({ counted: z.uint32() });
const OldShelf = z.object({ spec: OldSpec });
const Shelf = z.object({ spec: Spec });

export function describe({ group, release }: Settings, plugin: Descriptor): void {
  const kind = (version: string) => ({ apiVersion: `${group}/${version}`, kind: "Shelf", plural: "shelves" });
  plugin.manages(kinds.ConfigMap);
  const old = defineCrd({ ...kind("v1alpha1"), spec: OldSpec, status: OldStatus });
  if (release === "old") {
    plugin.serves(old);
    return;
  }
  plugin.serves(defineCrd({ ...kind("v1"), spec: Spec, status: Status, convertedVersions: [old] }));
  plugin.validates(kind("v1"), { on: ["create", "update", "delete"] });
  plugin.mutates(kind("v1"));
  plugin.mutates(kinds.ConfigMap, { on: ["create"], selector: "stamp", namespaceSelector: "!quiet", failClosed: true });
}

export function reconcile({ release }: Settings, seen: Observed, wanted: Desired): void {
  const count = release === "old" ? seen.parent(OldShelf).spec.size : seen.parent(Shelf).spec.replicas;
  wanted.setStatus(release === "old" ? { seen: count } : { counted: count });
  const metadata = { name: seen.parent().metadata.name };
  wanted.apply({ apiVersion: "v1", kind: "ConfigMap", metadata, data: { count: String(count) } });
}

export function validate(seen: Observed, review: Review): void {
  const { replicas, colour } = review.object(Shelf).spec;
  if (review.operation() === "delete") {
    if (colour === "gold") review.refuse("", "a golden shelf stays");
    return;
  }
  if (replicas > 10) review.refuse("spec.replicas", "must be at most 10");
  const old = review.oldObject(Shelf);
  if (old && old.spec.replicas > replicas)
    review.warn(`${review.user().username} shrinks it from ${old.spec.replicas}`);
  if (colour === "crash") throw new Error("no shelf has this colour");
  if (colour === "unsure") throw Failure.retryable("Unsure", "ask again");
  if (colour === "custom" && !seen.get(ref(kinds.ConfigMap, "palette"))) {
    review.refuse("spec.colour", "needs the ConfigMap palette");
  }
}

export function mutate(_seen: Observed, _review: Review, object: KubeObject): void {
  const spec = object.spec as { colour?: unknown } | undefined;
  if (object.kind === "ConfigMap") object.data = { ...(object.data as object), stamped: "yes" };
  else if (spec?.colour === "grey") spec.colour = "gray";
}

export function convert(conversion: Conversion): void {
  const isLossy = conversion.config(Config).shelf?.release === "lossy";
  conversion.keep("spec.legacy");
  conversion.spec(
    "v1alpha1",
    (old) => ({ replicas: isLossy ? 1 : old.size }),
    (hub) => ({ size: hub.replicas }),
    { spoke: OldSpec, hub: Spec },
  );
  conversion.status(
    "v1alpha1",
    (old) => ({ counted: old.seen }),
    (hub) => ({ seen: hub.counted }),
    { spoke: OldStatus, hub: Status },
  );
}
