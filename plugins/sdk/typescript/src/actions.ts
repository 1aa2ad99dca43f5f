/** Things for the host to do once. A parent's actions run one at a time: by stage, and then in the order given. */

import type { Endpoint } from "./http.js";
import { count, wholeSeconds } from "./numbers.js";
import { checkPieces, type Piece } from "./pieces.js";

export interface ActionOptions {
  /** It runs once the children of this stage are ready. The default is 0. */
  stage?: number;
  /** It destroys something. If a swap is to blame for it, it waits for an approval. */
  destructive?: boolean;
  /** A second run would do harm. It is tried again only if it certainly had no effect. */
  atMostOnce?: boolean;
  /** After a success it runs again at this interval, to repair drift. Only a new outcome is recorded. */
  repeatSeconds?: number;
  /** How long one attempt may take. The default is 60. */
  timeLimitSeconds?: number;
  /** Keeps the output off the parent. That is always so if the action is given a Secret's value. */
  hideOutput?: boolean;
  /** HTTP statuses or exit codes that count as a success too, such as 404 for a deletion. */
  acceptCodes?: number[];
}

export interface Send {
  method: string;
  to: Endpoint;
  body?: string | Piece[];
}

export interface Exec {
  pod: string;
  /** The parent's unless told. */
  namespace?: string;
  /** Needed if the Pod has several. */
  container?: string;
  /** The program and its arguments. There is no shell. */
  command: string[];
  /** Its standard input. */
  input?: string | Piece[];
}

export interface Evict {
  pod: string;
  /** The parent's unless told. */
  namespace?: string;
  uid: string;
}

/** An action in a result. */
export type Action = { key: string; options: ActionOptions } & ({ send: Send } | { exec: Exec } | { evict: Evict });

/** What the host has on record for an action's key. */
export interface ActionOutcome {
  /** `unknown` means that it was started, and the host never learnt how it ended. */
  progress: "running" | "succeeded" | "failed" | "unknown";
  /** The HTTP status, or the command's exit code. */
  code?: number;
  /** The reply's body, or the command's standard output. Absent if it is hidden, over 8 KiB or no text. */
  output?: string;
  /** Why it did not succeed. */
  message: string;
  /** When it got this far. */
  time: Date;
}

/** Checks while the hook's own line is still in the trace, and copies, since the hook may reuse the parts. */
export function settledAction(action: Action): Action {
  const options = { ...action.options };
  count("stage", options.stage ?? 0);
  for (const code of options.acceptCodes ?? []) count("an accepted code", code);
  if (options.repeatSeconds !== undefined) options.repeatSeconds = wholeSeconds(options.repeatSeconds);
  if (options.timeLimitSeconds !== undefined) options.timeLimitSeconds = wholeSeconds(options.timeLimitSeconds);
  if ("send" in action) checkPieces(action.send.body);
  if ("exec" in action) checkPieces(action.exec.input);
  return JSON.parse(JSON.stringify({ ...action, options })) as Action;
}
