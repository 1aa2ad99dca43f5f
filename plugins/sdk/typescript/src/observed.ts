/** What a hook is given. The host implements it in `wasm/`, and a scenario in `testing/`. */

import type { ActionOutcome } from "./actions.js";
import type { HttpOptions, HttpRequest } from "./http.js";
import type { Kind, KubeObject, ObjectRef, Readiness, ServedKind } from "./objects.js";
import type { Artifact, ArtifactOptions, FunctionOutput, Repository, RepositoryOptions } from "./remotes.js";
import type { Shape } from "./shape.js";

/**
 * The state of one parent, and the way to everything else. The hook runs again when something that it read changes,
 * so ask only for what you need. A read that has no answer throws a retryable `Failure`.
 *
 * With a shape, an object is checked, and a failure names the field. With only a type argument, it is not.
 */
export interface Observed {
  /** One that does not fit the shape is a permanent failure. */
  parent<T = KubeObject>(shape?: Shape<T>): T;
  /** The Plugin's `spec.config`. One that does not fit the shape is a permanent failure. */
  config<T = Record<string, unknown>>(shape?: Shape<T>): T;
  /** Every live object that the parent owns, shares, offers or contributes to. */
  children(): ObservedChild[];
  child(target: ObjectRef): ObservedChild | undefined;
  /** Such as `v1.34.3`. */
  serverVersion(): string;
  /** Fixed for the call. */
  now(): Date;
  /** Undefined if the object does not exist, or if its kind is not served. */
  get<T = KubeObject>(target: ObjectRef, shape?: Shape<T>): T | undefined;
  /** Sorted by namespace and name. */
  list<T = KubeObject>(kind: Kind, options?: ListOptions, shape?: Shape<T>): T[];
  /** Undefined if the server does not serve this kind in this version. Needs no grant. */
  findKind(kind: Kind): ServedKind | undefined;
  /** `registry/repository:tag` or `registry/repository@digest`. Nothing is fetched yet. */
  artifact(reference: string, options?: ArtifactOptions): Artifact;
  /** By its HTTPS or SSH address. Nothing is fetched yet. */
  repository(url: string, options?: RepositoryOptions): Repository;
  /** A request for this URL. Nothing is fetched yet. */
  http(url: string, options?: HttpOptions): HttpRequest;
  /** How far the action with this key has got. Undefined if none has been started. */
  outcomeOf(key: string): ActionOutcome | undefined;
  /** Runs a KRM function on YAML or JSON text. The hook starts again once the answer is in, and must ask the same. */
  runFunction(image: string, resourceList: string): FunctionOutput;
}

export interface ListOptions {
  /** The parent's unless told. `*` is every namespace. */
  namespace?: string;
  /** A label selector in kubectl's syntax. */
  selector?: string;
}

/** A live child. */
export interface ObservedChild {
  /** Has a namespace exactly if the kind is namespaced. */
  readonly reference: ObjectRef;
  /** By the host's built-in rules. */
  readonly readiness: Readiness;
  /** The generation that the parent had when it created this child. Undefined if the child was there before. */
  readonly createdAtGeneration: number | undefined;
  object<T = KubeObject>(shape?: Shape<T>): T;
}
