/** Runs hooks natively, in any test runner. Grants are not checked, nor manifests validated: that is the host's work. */

import type { ChildOptions } from "../child.js";
import { type Description, Descriptor } from "../descriptor.js";
import { Desired, type Result } from "../desired.js";
import { encode } from "../json.js";
import type { KubeObject, ObjectRef } from "../objects.js";
import type { Hook, Plugin } from "../plugin.js";
import { observe } from "./answers.js";
import { checkFill } from "./canned.js";
import type { Reads, Scenario } from "./scenario.js";

export type { Description };
export { type Admission, convert, mutate, type Request, validate } from "./review.js";
export type * from "./scenario.js";

export interface WantedChild {
  manifest: KubeObject;
  options: ChildOptions;
}

/** What the host would receive. After a failure it has no children, but all that was reported. */
export interface Outcome extends Omit<Result, "writes" | "statusJson"> {
  children: WantedChild[];
  contributions: WantedChild[];
  kept: { target: ObjectRef; options: ChildOptions }[];
  status: Record<string, unknown> | undefined;
  reads: Reads;
  /** The child to apply that has this kind and name. If there is none, it throws, and says what there is. */
  child(kind: string, name: string): WantedChild;
}

/** Rejects with the `Failure` that would refuse the config. */
export function describePlugin(plugin: Plugin, config: object = {}): Promise<Description> {
  return Descriptor.collect(encode(config), (descriptor) => plugin.describe(descriptor));
}

export function reconcile(plugin: Plugin, scenario: Scenario): Promise<Outcome> {
  return runHook((seen, wanted) => plugin.reconcile(seen, wanted), scenario);
}

export function finalize(plugin: Plugin, scenario: Scenario): Promise<Outcome> {
  return runHook((seen, wanted) => plugin.finalize?.(seen, wanted), scenario);
}

/** Runs any function that has a hook's shape. A `Failure` is part of the outcome, and any other exception rejects. */
export async function runHook(hook: Hook, scenario: Scenario): Promise<Outcome> {
  const reads: Reads = { children: false, artifacts: [], repositories: [], functions: [], requests: [] };
  const { writes, statusJson, ...rest } = await Desired.collect(async (wanted, said) => {
    await hook(observe(scenario, reads), wanted);
    for (const { options } of said.writes)
      for (const fill of Object.values(options.fill ?? {})) checkFill(scenario, fill);
  });
  const written = (how: "apply" | "contribute") =>
    writes.flatMap((write) =>
      write.how === how ? [{ manifest: JSON.parse(write.json) as KubeObject, options: write.options }] : [],
    );
  const children = written("apply");
  return {
    ...rest,
    children,
    contributions: written("contribute"),
    kept: writes.flatMap((write) => (write.how === "keep" ? [{ target: write.target, options: write.options }] : [])),
    status: statusJson === undefined ? undefined : (JSON.parse(statusJson) as Record<string, unknown>),
    reads,
    child(kind, name) {
      const names = children.map(({ manifest }) => `${manifest.kind}/${manifest.metadata.name}`);
      const found = children[names.indexOf(`${kind}/${name}`)];
      if (found) return found;
      const failure = rest.failure ? `; the hook failed: ${rest.failure.message}` : "";
      throw new Error(`no ${kind}/${name} among [${names.join(", ")}]${failure}`);
    },
  };
}
