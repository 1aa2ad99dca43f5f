/** What a hook hands back. */

import { type Action, type ActionOptions, type Evict, type Exec, type Send, settledAction } from "./actions.js";
import { type ChildOptions, type Disposal, settled } from "./child.js";
import { Failure, type Problem } from "./failure.js";
import { encode } from "./json.js";
import { count, wholeSeconds } from "./numbers.js";
import { type Manifest, type ObjectRef, ref } from "./objects.js";
import type { Authorship, Repository } from "./remotes.js";
import type { Condition, Event } from "./reports.js";

export interface NewCommit {
  /** A commit's id, or the index of an earlier commit of this push. Absent for a root commit. */
  parent?: string | number | undefined;
  authorship: Authorship;
  /** In order. Text is written as UTF-8, and `null` removes the file or the whole directory. */
  changes: { path: string; content: string | Uint8Array | null }[];
}

export interface RefUpdate {
  /** In full, such as `refs/heads/main`. */
  name: string;
  /** Where it must be now, or `null` if it must not exist. */
  expected: string | null;
  /** A commit's id, the index of a commit of this push, or `null` to delete the ref. */
  target: string | number | null;
}

/** Reaches a repository whole or not at all. If a ref is not as expected, the hook runs again on fresh refs. */
export interface Push {
  commits?: NewCommit[];
  refs: RefUpdate[];
}

type Write = { how: "apply" | "contribute"; json: string } | { how: "keep"; target: ObjectRef };

/** All that a hook said. */
export interface Result {
  failure?: Failure;
  writes: (Write & { options: ChildOptions })[];
  offered: ObjectRef[];
  disposals: { target: ObjectRef; how: Disposal }[];
  pushes: (Required<Push> & Pick<Repository, "url" | "secret">)[];
  actions: Action[];
  wait?: Problem;
  allowEmpty: boolean;
  pruneWhileWaiting?: boolean;
  statusJson?: string;
  conditions: Condition[];
  labels: Record<string, string>;
  annotations: Record<string, string>;
  events: Event[];
  runAgainAfterSeconds?: number;
}

const copy = (target: ObjectRef): ObjectRef => ref(target, target.name, target.namespace);

/** The result under construction. Nothing happens until the hook has returned and the host has validated all of it. */
export class Desired {
  readonly #said: Result = {
    writes: [],
    offered: [],
    disposals: [],
    pushes: [],
    actions: [],
    allowEmpty: false,
    conditions: [],
    labels: {},
    annotations: {},
    events: [],
  };

  /** @internal Runs a hook. What it reported outlives a failure; its children, pushes and actions do not. */
  static async collect(hook: (wanted: Desired, said: Result) => void | Promise<void>): Promise<Result> {
    const wanted = new Desired();
    try {
      await hook(wanted, wanted.#said);
      return wanted.#said;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return { ...wanted.#said, writes: [], pushes: [], actions: [], failure: error };
    }
  }

  /** A child to create or update. Its namespace defaults to the parent's, and the host writes its owner references. */
  apply(manifest: Manifest, options: ChildOptions = {}): void {
    this.#said.writes.push({ how: "apply", json: encode(manifest), options: settled(options) });
  }

  /** Leaves a child as it is, if it exists. */
  keep(target: ObjectRef, options: Pick<ChildOptions, "stage" | "ready"> = {}): void {
    this.#said.writes.push({ how: "keep", target: copy(target), options: settled(options) });
  }

  /** Applies fields to an object that exists and is never created or deleted. They are released once left out. */
  contribute(manifest: Manifest, options: Pick<ChildOptions, "stage" | "ready" | "events" | "withStatus"> = {}): void {
    this.#said.writes.push({ how: "contribute", json: encode(manifest), options: settled(options) });
  }

  /** Leaves a child as it is, but gives up control, so that another parent can adopt it with no gap. */
  offer(target: ObjectRef): void {
    this.#said.offered.push(copy(target));
  }

  /** For a child that this result leaves out, overrides the disposal that it was applied with. */
  dispose(target: ObjectRef, how: Disposal): void {
    this.#said.disposals.push({ target: copy(target), how });
  }

  /** Pushes before any child is written. Return it only while the refs that were read show that it is needed. */
  push({ url, secret }: Repository, { commits = [], refs }: Push): void {
    const checkIndex = (commit: unknown, made: number) => {
      if (typeof commit === "number" && count("a commit's index", commit) >= made) {
        throw new RangeError(`the push has no earlier commit at index ${commit}`);
      }
    };
    for (const [index, { parent, authorship }] of commits.entries()) {
      checkIndex(parent, index);
      count("a commit's time", authorship.time.getTime(), Number.MAX_SAFE_INTEGER);
    }
    for (const { target } of refs) checkIndex(target, commits.length);
    this.#said.pushes.push({ url, secret, commits: [...commits], refs: [...refs] });
  }

  /** Sends a request, once for this key. 2xx and 303 are successes, and no redirect is followed. */
  send(key: string, send: Send, options: ActionOptions = {}): void {
    this.#said.actions.push(settledAction({ key, send, options }));
  }

  /** Runs a command in a Pod, once for this key. */
  exec(key: string, exec: Exec, options: ActionOptions = {}): void {
    this.#said.actions.push(settledAction({ key, exec, options }));
  }

  /** Evicts a Pod, once for this key, as its disruption budgets allow. One that has gone counts as evicted. */
  evict(key: string, evict: Evict, options: ActionOptions = {}): void {
    this.#said.actions.push(settledAction({ key, evict, options }));
  }

  /** Marks the result as incomplete: its children are applied, nothing is pruned, and `Synced` gives the first cause. */
  wait(reason: string, message: string): void {
    this.#said.wait ??= { reason, message };
  }

  /** Lets a result with no children prune. Without this it is refused, as it is more often a bug. */
  allowEmpty(): void {
    this.#said.allowEmpty = true;
  }

  /** The children are all there: those that are left out are removed though the hook still waits. */
  pruneWhileWaiting(): void {
    this.#said.pruneWhileWaiting = true;
  }

  /** The parent's status, which may have `conditions`. Fields that are left out are removed. */
  setStatus(fields: object): void {
    this.#said.statusJson = encode(fields);
  }

  /** Replaces any earlier condition of its type. If `Ready` is not set, it follows the children. */
  setCondition(condition: Condition): void {
    const { conditions } = this.#said;
    const earlier = conditions.findIndex(({ type }) => type === condition.type);
    conditions[earlier < 0 ? conditions.length : earlier] = { ...condition };
  }

  /** Sets a label on the parent. It is removed once a complete result leaves it out. */
  setLabel(key: string, value: string): void {
    this.#said.labels[key] = value;
  }

  /** Sets an annotation on the parent. It is removed once a complete result leaves it out. */
  setAnnotation(key: string, value: string): void {
    this.#said.annotations[key] = value;
  }

  /** Emits an event, unless the call before this one returned the same. */
  emit(event: Event): void {
    this.#said.events.push({ ...event });
  }

  /** Runs the hook again after this long, even if nothing changes. The shortest request wins. */
  runAgainAfter({ seconds }: { seconds: number }): void {
    this.#said.runAgainAfterSeconds = Math.min(wholeSeconds(seconds), this.#said.runAgainAfterSeconds ?? Infinity);
  }
}
