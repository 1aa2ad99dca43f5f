/** The component's exports. */

import type * as description from "rehook:plugin/description@0.1.0";
import type * as input from "rehook:plugin/input@0.1.0";
import { write } from "rehook:plugin/log@0.1.0";
import type * as output from "rehook:plugin/output@0.1.0";
import type * as review from "rehook:plugin/review@0.1.0";

import { runMutate, runValidate } from "../admission.js";
import { Conversion } from "../conversion.js";
import { Descriptor } from "../descriptor.js";
import { Desired } from "../desired.js";
import { Failure } from "../failure.js";
import { sendLogTo } from "../log.js";
import type { Hook, Plugin } from "../plugin.js";
import { sendDescription } from "./description.js";
import { endLoading } from "./globals.js";
import { observe } from "./input.js";
import { sendResult } from "./output.js";
import { explain } from "./trace.js";

/** The builder appends it to the bundle. */
declare const REHOOK_SOURCE_MAP: string;

export function exportsOf(plugin: Partial<Plugin> | undefined) {
  if (typeof plugin?.describe !== "function" || typeof plugin.reconcile !== "function") {
    throw new TypeError("the main file exports no plugin; add `export default definePlugin({ describe, reconcile })`");
  }
  const describe = plugin.describe.bind(plugin);
  const exported = (hook: Hook | undefined) => (seen: input.Observed, to: output.Desired) =>
    guarded(async () => {
      const result = await Desired.collect((wanted) => hook?.call(plugin, observe(seen), wanted));
      sendResult(result, to);
      return result.failure ? failed(result.failure) : { tag: "ok" };
    });
  const exportedDescribe = (to: description.Descriptor) =>
    guarded(async () => {
      try {
        sendDescription(await Descriptor.collect(to.config(), describe), to);
        return { tag: "ok" };
      } catch (error) {
        if (error instanceof Failure) return { tag: "err", val: error.message };
        throw error;
      }
    });
  return {
    describe: { describe: exportedDescribe },
    reconcile: { reconcile: exported(plugin.reconcile) },
    finalize: { finalize: exported(plugin.finalize) },
    validate: {
      validate: (seen: input.Observed, request: review.Admission) =>
        answered(() => runValidate(plugin, observe(seen), request)),
    },
    mutate: {
      mutate: (seen: input.Observed, request: review.Admission) =>
        answered(() => runMutate(plugin, observe(seen), request, seen.parent())),
    },
    convert: {
      convert: (seen: input.Observed, request: review.Conversion) =>
        answered(() => Conversion.run(plugin, observe(seen), request, seen.parent())),
    },
  };
}

function failed({ retryable, reason, message }: Failure) {
  return { tag: "err", val: { tag: retryable ? "retryable" : "permanent", val: { reason, message } } };
}

/** Runs a hook that the API server calls. */
function answered<T>(run: () => Promise<T>) {
  return guarded(async () => {
    try {
      return { tag: "ok", val: await run() };
    } catch (error) {
      if (error instanceof Failure) return failed(error);
      throw error;
    }
  });
}

/** Logs an exception, and traps. */
async function guarded<T>(call: () => Promise<T>): Promise<T> {
  endLoading();
  sendLogTo(write);
  try {
    return await call();
  } catch (error) {
    for (const line of explain(error, REHOOK_SOURCE_MAP)) write("error", line);
  }
  // The bindings take whatever is thrown for a result. They trap if reading its payload throws.
  const crash = new Error("the hook crashed; its trace is above");
  throw Object.defineProperty(crash, "payload", {
    get() {
      throw crash;
    },
  });
}
