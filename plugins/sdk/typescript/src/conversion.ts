/** What `convert` is given. */

import { Document } from "./document.js";
import { Failure, missingHook } from "./failure.js";
import { judgeLeniently } from "./lenient.js";
import type { KubeObject } from "./objects.js";
import type { Observed } from "./observed.js";
import type { Plugin } from "./plugin.js";
import { explain, type Schema, type Shape } from "./shape.js";

/** The schemas of a spec or a status, in a converted version and in the hub. */
export interface VersionSchemas<Spoke, Hub> {
  spoke: Schema<Spoke>;
  hub: Schema<Hub>;
}

/** The contract's `conversion`, or a test's stand-in. */
export interface ConversionHost {
  apiVersion(): string;
  keep(field: string): void;
}

const HOST_FIELDS = ["conditions", "observedGeneration"];

const versionOf = (apiVersion: string) => apiVersion.slice(apiVersion.lastIndexOf("/") + 1);

/** One object on its way to or from the hub, which is the version that its CRD was defined with. */
export class Conversion {
  /** Change it in place: whatever is left alone carries over. The host sets its `apiVersion`. */
  object: KubeObject;
  /** The version that the object has, such as `v1alpha1`. */
  readonly from: string;
  /** The version that is wanted. */
  readonly to: string;
  readonly #seen: Observed;
  readonly #host: ConversionHost;

  private constructor(object: KubeObject, seen: Observed, host: ConversionHost) {
    this.object = object;
    this.from = versionOf(object.apiVersion);
    this.to = versionOf(host.apiVersion());
    this.#seen = seen;
    this.#host = host;
  }

  /** @internal Runs a `convert` hook. Takes and gives the object's JSON. */
  static async run(plugin: Partial<Plugin>, seen: Observed, host: ConversionHost, json: string): Promise<string> {
    if (!plugin.convert) throw missingHook("convert");
    const document = new Document(json);
    const conversion = new Conversion(document.value as KubeObject, seen, host);
    await plugin.convert(conversion);
    return document.write(conversion.object);
  }

  /** The Plugin's `spec.config`. */
  config<T = Record<string, unknown>>(shape?: Shape<T>): T {
    return this.#seen.config(shape);
  }

  /**
   * Converts the spec between the types of `version` and of the hub, if the object goes from or to that version.
   * Schemas check types and fill in defaults, but do not enforce constraints. With none, nothing is checked.
   */
  spec<Spoke, Hub>(
    version: string,
    toHub: (spoke: Spoke) => NoInfer<Hub>,
    fromHub: (hub: Hub) => NoInfer<Spoke>,
    schemas?: VersionSchemas<Spoke, Hub>,
  ): void {
    this.#part("spec", version, toHub, fromHub, schemas);
  }

  /** As `spec`, for the status. The fields that the host writes carry over. */
  status<Spoke, Hub>(
    version: string,
    toHub: (spoke: Spoke) => NoInfer<Hub>,
    fromHub: (hub: Hub) => NoInfer<Spoke>,
    schemas?: VersionSchemas<Spoke, Hub>,
  ): void {
    const before = Object.entries(this.object.status ?? {});
    const hosts = before.filter(([name]) => HOST_FIELDS.includes(name));
    // The hook has yet to set a status.
    if (hosts.length === before.length) return;
    this.#part("status", version, toHub, fromHub, schemas);
    this.object.status = { ...(this.object.status as object), ...Object.fromEntries(hosts) };
  }

  /**
   * Says that a field such as `spec.legacy` or `spec.ports[].legacy` is meant to have no place in the hub.
   * The host keeps it either way, but a rehearsal takes it for an oversight without this.
   */
  keep(field: string): void {
    this.#host.keep(field);
  }

  #part<Spoke, Hub>(
    part: string,
    version: string,
    toHub: (spoke: Spoke) => Hub,
    fromHub: (hub: Hub) => Spoke,
    schemas: VersionSchemas<Spoke, Hub> | undefined,
  ): void {
    const value = this.object[part];
    if (value === undefined || value === null) return;
    if (this.from === version) this.object[part] = retype(part, value, toHub, schemas?.spoke);
    else if (this.to === version) this.object[part] = retype(part, value, fromHub, schemas?.hub);
  }
}

function retype<T>(part: string, value: unknown, change: (before: T) => unknown, schema?: Schema<T>): unknown {
  const verdict = schema ? judgeLeniently(schema, value) : { value: value as T };
  if (verdict.issues) {
    const causes = verdict.issues.map(({ message, path = [] }) => explain({ message, path: [part, ...path] }));
    throw Failure.permanent("InvalidObject", causes.join("; "));
  }
  const changed = change(verdict.value);
  // A forgotten `return` would erase the part.
  if (changed === undefined) throw new TypeError(`a conversion returned nothing; return the new ${part}`);
  return changed;
}
