import type { Review } from "./admission.js";
import type { Conversion } from "./conversion.js";
import type { Descriptor } from "./descriptor.js";
import type { Desired } from "./desired.js";
import type { KubeObject } from "./objects.js";
import type { Observed } from "./observed.js";

/** A function from what was observed to what is desired. It fails by throwing a `Failure`. */
export type Hook = (seen: Observed, wanted: Desired) => void | Promise<void>;

/** A plugin's hooks. Each call runs in a fresh instance, so no variable outlives it. */
export interface Plugin {
  /** Says what the plugin serves and needs. It cannot read the cluster, and a `Failure` refuses the config. */
  describe: (plugin: Descriptor) => void | Promise<void>;
  /** Runs when anything that the last call read has changed. Children that it leaves out are pruned. */
  reconcile: Hook;
  /**
   * Runs in place of `reconcile` for a parent that is being deleted, if its kind is served with `finalize`.
   * While it calls `wanted.wait`, nothing is removed. Then the children go, in reverse stage order.
   * It runs again as they go, so it must not wait for a child that it has seen finish.
   */
  finalize?: Hook;
  /** Judges a request for a kind in `validates`, before anything is stored. `seen` has no children. */
  validate?: (seen: Observed, review: Review) => void | Promise<void>;
  /**
   * Changes an object of a kind in `mutates` in place, before the server checks it.
   * It is plain JSON, so that fields which the plugin does not know stay as they are.
   */
  mutate?: (seen: Observed, review: Review, object: KubeObject) => void | Promise<void>;
  /** Converts an object between the hub and one of a CRD's `convertedVersions`. */
  convert?: (conversion: Conversion) => void | Promise<void>;
}

/** Gives the hooks their types. */
export function definePlugin(plugin: Plugin): Plugin {
  return plugin;
}
