/** Hands HTTP requests and actions to the host. */

import * as actions from "rehook:plugin/actions@0.1.0";
import * as http from "rehook:plugin/http@0.1.0";
import type * as output from "rehook:plugin/output@0.1.0";

import type { Action } from "../actions.js";
import type { Endpoint } from "../http.js";
import { wholeSeconds } from "../numbers.js";
import { type Piece, piecesOf } from "../pieces.js";

export function hostRequest({ url, headers = {}, logIn, refreshSeconds }: Endpoint): http.Request {
  const request = new http.Request(url);
  for (const [name, value] of Object.entries(headers)) request.addHeader(name, value);
  if (logIn) {
    const { secret, how } = logIn;
    request.logInWith(secret, typeof how === "string" ? { tag: how } : { tag: "header", val: how.header });
  }
  if (refreshSeconds !== undefined) request.refreshEvery(wholeSeconds(refreshSeconds));
  return request;
}

export function hostPieces(text: string | Piece[] | undefined): output.Piece[] {
  return piecesOf(text).map((piece) =>
    typeof piece === "string" ? { tag: "text", val: piece } : { tag: "value", val: { encoding: "plain", ...piece } },
  );
}

export function sendAction(action: Action, result: output.Desired): void {
  const [to, { options }] = [start(action, result), action];
  if (options.stage) to.inStage(options.stage);
  if (options.destructive) to.destructive();
  if (options.atMostOnce) to.atMostOnce();
  if (options.repeatSeconds !== undefined) to.repeatEvery(options.repeatSeconds);
  if (options.timeLimitSeconds !== undefined) to.timeLimit(options.timeLimitSeconds);
  if (options.hideOutput) to.hideOutput();
  for (const code of options.acceptCodes ?? []) to.acceptCode(code);
  if ("send" in action) return;
  const { namespace } = "exec" in action ? action.exec : action.evict;
  if (namespace !== undefined) to.inNamespace(namespace);
}

function start(action: Action, result: output.Desired): actions.Action {
  if ("send" in action) {
    const { method, to, body } = action.send;
    return actions.send(result, action.key, method, hostRequest(to), hostPieces(body));
  }
  if ("exec" in action) {
    const { pod, container = "", command, input } = action.exec;
    return actions.exec(result, action.key, pod, container, command, hostPieces(input));
  }
  return actions.evict(result, action.key, action.evict.pod, action.evict.uid);
}
