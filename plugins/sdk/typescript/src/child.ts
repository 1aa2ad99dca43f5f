/** How the host is to treat one child. */

import type { Endpoint } from "./http.js";
import { count } from "./numbers.js";
import type { ObjectRef, Readiness } from "./objects.js";
import { checkPieces, type Piece } from "./pieces.js";
import type { Event } from "./reports.js";

/** What becomes of a child that is left out, or whose parent is deleted. */
export type Disposal = "delete" | "retain";
export type WriteOutcome = "created" | "updated" | "createFailed" | "updateFailed";
export type KeyAlgorithm = "ecdsa-p256" | "ed25519" | "rsa2048";

/** Fills `tls.crt`, `tls.key` and `ca.crt`. They are issued again when a third of their lifetime is left. */
export interface Certificate {
  usage: "authority" | "server" | "client";
  commonName: string;
  dnsNames?: string[];
  /** The Secret of the signing authority: an earlier child in the same namespace. If absent, it signs itself. */
  issuer?: string;
  /** A year unless told. */
  validSeconds?: number;
  /** `ecdsa-p256` unless told. */
  algorithm?: KeyAlgorithm;
}

/** Values of a Secret that the host makes once, and that the hook need not see. */
export interface Generated {
  /** For each key, how many random letters and digits. */
  passwords?: Record<string, number>;
  /** The keys to fill with the halves of a PEM key pair. */
  keyPairs?: { privateKey: string; publicKey: string; algorithm: KeyAlgorithm }[];
  certificate?: Certificate;
  /** All are made again whenever this token changes. */
  rotateOn?: string;
}

/** A value of a Secret that a server gives. No hook sees it. Unless the server gives it, nothing is written. */
export interface Fill {
  /** What to GET. */
  from: Endpoint;
  /** Takes only the value at this JSON pointer, and not the whole body. */
  pointer?: string;
}

export interface ChildOptions {
  /** Stages go in rising order, each once all before it are ready, and are removed in reverse. The default is 0. */
  stage?: number;
  /** In place of the built-in rules: once it is applied, by a condition, or by the hook's own verdict. */
  ready?: "whenApplied" | { whenCondition: string } | Readiness;
  /** The default is `delete`, except for Namespaces, CRDs, volumes and their claims. */
  disposal?: Disposal;
  /** Other parents may return it too. It goes with the last of them. */
  shared?: boolean;
  /** Its controller is this earlier child, not the parent. */
  ownedBy?: ObjectRef;
  /** Plain owners that keep it alive: the parent's own owners, earlier children, or objects that were looked up. */
  alsoOwnedBy?: ObjectRef[];
  /** It may be taken over if it exists and has no controller, or if its parent offers it. */
  adopt?: boolean;
  /** It is deleted and made again if a change touches an immutable field. */
  recreate?: boolean;
  /** As `recreate`, but what it owns stays, for the new one to adopt. A StatefulSet's Pods do. */
  recreateKeepingDependents?: boolean;
  /** The group's children change in the order given, only `atOnce` at a time, and each must then be ready. */
  rollWith?: { group: string; atOnce: number };
  /** Only for a contribution: its `status` is applied too. That needs `patch` on the status subresource. */
  withStatus?: boolean;
  /** The nulls in a custom resource are applied as values. Without this they are dropped. */
  keepNulls?: boolean;
  /** JSON pointers, such as `/spec/replicas`, of fields that are only initial values. */
  initialOnly?: string[];
  /** It is created only while fewer than `limit` of the plugin's children in this pool are unfinished. */
  slot?: { pool: string; limit: number };
  /** What to emit whenever a write ends so. */
  events?: Partial<Record<WriteOutcome, Event>>;
  /** Only for a Secret. */
  generate?: Generated;
  /** Only for a Secret, by key. */
  fill?: Record<string, Fill>;
  /** Only for a Secret: keys built from text, and from values of this Secret or of earlier children in its namespace. */
  compose?: Record<string, Piece[]>;
}

/** Checks while the hook's own line is still in the trace, and copies, since the hook may reuse the options. */
export function settled(options: ChildOptions): ChildOptions {
  const { stage, slot, generate, rollWith, compose } = options;
  count("stage", stage ?? 0);
  if (slot) count("slot.limit", slot.limit);
  if (generate) {
    count("validSeconds", generate.certificate?.validSeconds ?? 0, Number.MAX_SAFE_INTEGER);
    for (const length of Object.values(generate.passwords ?? {})) count("a password's length", length);
  }
  if (rollWith) count("rollWith.atOnce", rollWith.atOnce);
  if (compose) Object.values(compose).forEach(checkPieces);
  return JSON.parse(JSON.stringify(options)) as ChildOptions;
}
