/** Runs `validate`, `mutate` and `convert` natively. */

import { type Operation, type ReviewHost, runMutate, runValidate, type User } from "../admission.js";
import { Conversion } from "../conversion.js";
import { Failure } from "../failure.js";
import { encode } from "../json.js";
import type { KubeObject, Manifest } from "../objects.js";
import type { Observed } from "../observed.js";
import type { Plugin } from "../plugin.js";
import { observe } from "./answers.js";
import type { Scenario } from "./scenario.js";

/** What is asked about a scenario's parent. */
export interface Request {
  /** Unless told, `update` if there is an `oldObject`, and else `create`. */
  operation?: Operation;
  /** The object as it is stored. For a delete, it is the parent unless told. */
  oldObject?: Manifest;
  user?: Partial<User>;
}

/** What an admission hook answered. The request is allowed if there is no refusal and no failure. */
export interface Admission {
  refusals: { field: string; message: string }[];
  warnings: string[];
  /** As the hook left it. */
  object: KubeObject;
  failure?: Failure;
}

const observed = (scenario: Scenario) =>
  observe(scenario, { children: false, artifacts: [], repositories: [], functions: [], requests: [] });

export function validate(plugin: Plugin, scenario: Scenario, request: Request = {}): Promise<Admission> {
  return review(scenario, request, (seen, host, json) => runValidate(plugin, seen, host).then(() => json));
}

export function mutate(plugin: Plugin, scenario: Scenario, request: Request = {}): Promise<Admission> {
  return review(scenario, request, (seen, host, json) => runMutate(plugin, seen, host, json));
}

/** Converts the parent to a version such as `v1`. Rejects with the hook's `Failure`. */
export async function convert(plugin: Plugin, scenario: Scenario, version: string): Promise<KubeObject> {
  const apiVersion = (scenario.parent.apiVersion ?? "").replace(/[^/]*$/, version);
  // Keeping fields is the host's work, which `rehook test` covers.
  const host = { apiVersion: () => apiVersion, keep: () => undefined };
  const json = await Conversion.run(plugin, observed(scenario), host, encode(scenario.parent));
  return { ...(JSON.parse(json) as KubeObject), apiVersion };
}

async function review(
  scenario: Scenario,
  { oldObject, operation = oldObject ? "update" : "create", user = {} }: Request,
  run: (seen: Observed, host: ReviewHost, json: string) => Promise<string>,
): Promise<Admission> {
  const json = encode(scenario.parent);
  const answer: Admission = { refusals: [], warnings: [], object: JSON.parse(json) as KubeObject };
  const stored = oldObject ?? (operation === "delete" ? scenario.parent : undefined);
  const host: ReviewHost = {
    operation: () => operation,
    oldObject: () => stored && encode(stored),
    user: () => encode(user),
    refuse: (field, message) => answer.refusals.push({ field, message }),
    warn: (message) => answer.warnings.push(message),
  };
  try {
    answer.object = JSON.parse(await run(observed(scenario), host, json)) as KubeObject;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    answer.failure = error;
  }
  return answer;
}
