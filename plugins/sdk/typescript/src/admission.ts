/** What `validate` and `mutate` are given. */

import { Document } from "./document.js";
import { missingHook } from "./failure.js";
import type { KubeObject } from "./objects.js";
import type { Observed } from "./observed.js";
import type { Plugin } from "./plugin.js";
import { parseOldObject, type Shape } from "./shape.js";

/** What a request does to an object. */
export type Operation = "create" | "update" | "delete";

/** Who makes a request. */
export interface User {
  /** Such as `system:serviceaccount:team:deployer`. */
  username: string;
  /** Empty if the server knows none. */
  uid: string;
  groups: string[];
  /** What else the login tells. */
  extra: Record<string, string[]>;
}

/** One request that the API server has yet to carry out. It is allowed unless the hook refuses it, or fails. */
export interface Review {
  operation(): Operation;
  /** The object as it would be stored, or the one that is to be deleted. */
  object<T = KubeObject>(shape?: Shape<T>): T;
  /** The object as it is stored. Undefined if it is new. */
  oldObject<T = KubeObject>(shape?: Shape<T>): T | undefined;
  /** Who asks. */
  user(): User;
  /** Refuses the request, for a field such as `spec.replicas`, or for the whole object if that is empty. */
  refuse(field: string, message: string): void;
  /** Shows a warning to whoever asks. */
  warn(message: string): void;
}

/** The contract's `admission`, or a test's stand-in. */
export interface ReviewHost extends Pick<Review, "operation" | "refuse" | "warn"> {
  oldObject(): string | undefined;
  user(): string;
}

export async function runValidate(plugin: Partial<Plugin>, seen: Observed, host: ReviewHost): Promise<void> {
  if (!plugin.validate) throw missingHook("validate");
  await plugin.validate(seen, reviewOf(seen, host));
}

/** Takes and gives the object's JSON. */
export async function runMutate(
  plugin: Partial<Plugin>,
  seen: Observed,
  host: ReviewHost,
  json: string,
): Promise<string> {
  if (!plugin.mutate) throw missingHook("mutate");
  const document = new Document(json);
  await plugin.mutate(seen, reviewOf(seen, host), document.value as KubeObject);
  return document.write(document.value);
}

function reviewOf(seen: Observed, host: ReviewHost): Review {
  return {
    operation: () => host.operation(),
    object: (shape) => seen.parent(shape),
    oldObject(shape) {
      const json = host.oldObject();
      return json === undefined ? undefined : parseOldObject(json, shape);
    },
    user() {
      const { username, uid, groups, extra } = (JSON.parse(host.user()) as Partial<User> | null) ?? {};
      return { username: username ?? "", uid: uid ?? "", groups: groups ?? [], extra: extra ?? {} };
    },
    refuse(field, message) {
      host.refuse(field, message);
    },
    warn(message) {
      host.warn(message);
    },
  };
}
