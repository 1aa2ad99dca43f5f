/** Hands a hook's result to the host. */

import { Repository } from "rehook:plugin/git@0.1.0";
import type * as wit from "rehook:plugin/output@0.1.0";

import type { ChildOptions, Generated } from "../child.js";
import type { Result } from "../desired.js";
import type { Event } from "../reports.js";
import { hostPieces, hostRequest, sendAction } from "./outside.js";

const YEAR_SECONDS = 365 * 24 * 3600;
const OUTCOMES = [
  ["created", "created"],
  ["updated", "updated"],
  ["createFailed", "create-failed"],
  ["updateFailed", "update-failed"],
] as const;

export function sendResult(said: Result, to: wit.Desired): void {
  for (const write of said.writes) {
    sendOptions(write.options, write.how === "keep" ? to.keep(write.target) : to[write.how](write.json));
  }
  for (const target of said.offered) to.offer(target);
  for (const { target, how } of said.disposals) to.dispose(target, how);
  for (const push of said.pushes) sendPush(push, to);
  for (const action of said.actions) sendAction(action, to);
  if (said.wait) to.wait(said.wait);
  if (said.allowEmpty) to.allowEmpty();
  if (said.pruneWhileWaiting) to.pruneWhileWaiting();
  if (said.statusJson !== undefined) to.setStatus(said.statusJson);
  for (const { type, status, reason, message = "" } of said.conditions) {
    to.setCondition({ type, status: truth(status), reason, message });
  }
  for (const [key, value] of Object.entries(said.labels)) to.setLabel(key, value);
  for (const [key, value] of Object.entries(said.annotations)) to.setAnnotation(key, value);
  for (const value of said.events) to.emit(event(value));
  if (said.runAgainAfterSeconds !== undefined) to.runAgainAfter(said.runAgainAfterSeconds);
}

/** Plain JavaScript could give "False", which is truthy. */
function truth(status: unknown): wit.Truth {
  if (typeof status === "boolean") return status ? "yes" : "no";
  if (status === "Unknown") return "unknown";
  throw new TypeError(`a condition's status is ${JSON.stringify(status)}; give true, false or "Unknown"`);
}

function event({ type, ...rest }: Event): wit.Event {
  return { warning: type === "Warning", ...rest };
}

function sendOptions(options: ChildOptions, to: wit.Child): void {
  const { ready } = options;
  if (options.stage) to.inStage(options.stage);
  if (ready === "whenApplied") to.setReadiness({ tag: "ready" });
  else if (ready && "whenCondition" in ready) to.readyWhenCondition(ready.whenCondition);
  else if (ready) to.setReadiness(ready.state === "ready" ? { tag: "ready" } : { tag: ready.state, val: ready.why });
  if (options.disposal) to.setDisposal(options.disposal);
  if (options.shared) to.share();
  if (options.ownedBy) to.ownedBy(options.ownedBy);
  if (options.alsoOwnedBy) for (const owner of options.alsoOwnedBy) to.alsoOwnedBy(owner);
  if (options.adopt) to.adopt();
  if (options.recreate) to.recreate();
  if (options.recreateKeepingDependents) to.recreateKeepingDependents();
  if (options.rollWith) to.rollWith(options.rollWith.group, options.rollWith.atOnce);
  if (options.withStatus) to.withStatus();
  if (options.keepNulls) to.keepNulls();
  if (options.initialOnly) for (const pointer of options.initialOnly) to.initialOnly(pointer);
  if (options.slot) to.takeSlot(options.slot.pool, options.slot.limit);
  // Even an empty loop is dear in the interpreter.
  const { events, generate, fill, compose } = options;
  if (events) for (const [name, outcome] of OUTCOMES) if (events[name]) to.emitOn(outcome, event(events[name]));
  if (generate) sendGenerated(generate, to);
  if (fill) for (const [key, { from, pointer }] of Object.entries(fill)) hostRequest(from).fill(to, key, pointer);
  if (compose) for (const [key, pieces] of Object.entries(compose)) to.compose(key, hostPieces(pieces));
}

function sendGenerated({ passwords = {}, keyPairs = [], certificate, rotateOn }: Generated, to: wit.Child): void {
  for (const [key, length] of Object.entries(passwords)) to.generatePassword(key, length);
  for (const { privateKey, publicKey, algorithm } of keyPairs) to.generateKeyPair(privateKey, publicKey, algorithm);
  if (certificate) {
    const { dnsNames = [], validSeconds = YEAR_SECONDS, algorithm = "ecdsa-p256" } = certificate;
    to.generateCertificate({ ...certificate, dnsNames, validSeconds: BigInt(validSeconds), algorithm });
  }
  if (rotateOn !== undefined) to.rotateOn(rotateOn);
}

function sendPush({ url, secret, commits, refs }: Result["pushes"][number], to: wit.Desired): void {
  const repository = new Repository(url);
  if (secret !== undefined) repository.logInWith(secret);
  const push = to.push(repository);
  const names: string[] = [];
  const named = (commit: string | number | null = null) =>
    typeof commit === "number" ? names[commit] : (commit ?? undefined);
  for (const { parent, authorship, changes } of commits) {
    const time = BigInt(Math.floor(authorship.time.getTime() / 1000));
    const encoded = changes.map(({ path, content }) =>
      content === null
        ? { path }
        : { path, content: typeof content === "string" ? new TextEncoder().encode(content) : content },
    );
    names.push(push.addCommit(named(parent), { ...authorship, time }, encoded));
  }
  for (const { name, expected, target } of refs) push.setRef(name, named(expected), named(target));
}
