/** Finds a scenario's canned answers. */

import type { ActionOutcome } from "../actions.js";
import type { Fill } from "../child.js";
import { Failure } from "../failure.js";
import type { Endpoint, Fetch } from "../http.js";
import type { CannedAnswer, CannedReads, Scenario } from "./scenario.js";

const question = ({ url, logIn }: Endpoint) => ({ url, secret: logIn?.secret });

function find<Read extends keyof CannedReads>(scenario: Scenario, read: Read, asked: Record<string, unknown>) {
  const fits = (canned: CannedAnswer) =>
    canned.read === read && Object.entries(canned.of ?? {}).every(([field, value]) => asked[field] === value);
  const found = scenario.answers?.find(fits);
  if (found && "problem" in found) throw Failure.retryable(found.problem.reason, found.problem.message);
  return found?.answer as CannedReads[Read]["answer"] | undefined;
}

export function cannedResponse(scenario: Scenario, endpoint: Endpoint): ReturnType<Fetch> {
  const found = find(scenario, "http", question(endpoint));
  if (!found) throw Failure.retryable("Unavailable", `the scenario has no answer for ${endpoint.url}`);
  return { status: found.status, headers: { ...found.headers }, body: new TextEncoder().encode(found.body) };
}

/** No hook sees the value, so it needs no answer. Only a problem makes a difference. */
export function checkFill(scenario: Scenario, { from, pointer }: Fill): void {
  find(scenario, "httpValue", { ...question(from), pointer });
}

export function cannedOutcome(scenario: Scenario, key: string): ActionOutcome | undefined {
  const found = find(scenario, "outcome", { key });
  return found ? { message: "", ...found, time: new Date((found.time ?? 0) * 1000) } : undefined;
}
