/** Answers a hook's questions from a scenario. */

import { Failure } from "../failure.js";
import { openRequest } from "../http.js";
import { byCodePoint, encode } from "../json.js";
import { type Kind, type KubeObject, type Manifest, type ObjectRef, referenceTo } from "../objects.js";
import type { Observed, ObservedChild } from "../observed.js";
import { parseConfig, parseObject, parseParent } from "../shape.js";
import { cannedOutcome, cannedResponse } from "./canned.js";
import { openArtifact, openRepository } from "./remotes.js";
import type { Reads, Scenario } from "./scenario.js";
import { parseSelector } from "./selector.js";

const groupAndKind = ({ apiVersion, kind }: Kind) => `${apiVersion.replace(/\/?[^/]*$/, "")}\0${kind}`;
const identity = (target: ObjectRef) => `${groupAndKind(target)}\0${target.namespace ?? ""}\0${target.name}`;
const byIdentity = (a: ObjectRef, b: ObjectRef) => byCodePoint(identity(a), identity(b));
const whole = (manifest: Manifest) => manifest as KubeObject;

export function observe(scenario: Scenario, reads: Reads): Observed {
  const parent = whole(scenario.parent);
  const isIn = (found: string | undefined, asked = parent.metadata.namespace) => found === undefined || found === asked;
  const is = (found: ObjectRef, target: ObjectRef) =>
    groupAndKind(found) === groupAndKind(target) &&
    found.name === target.name &&
    isIn(found.namespace, target.namespace);

  function children(): ObservedChild[] {
    reads.children = true;
    const all = (scenario.children ?? []).map(
      ({ object, readiness = { state: "ready" }, createdAtGeneration }): ObservedChild => ({
        reference: referenceTo(whole(object)),
        readiness,
        createdAtGeneration,
        object: (shape) => parseObject(encode(object), shape),
      }),
    );
    return all.sort((a, b) => byIdentity(a.reference, b.reference));
  }

  function objectsOf(kind: Kind): KubeObject[] {
    const failure = scenario.failingLookups?.[kind.kind];
    if (failure) throw failure;
    const all = [parent, ...(scenario.children ?? []).map(({ object }) => object), ...(scenario.objects ?? [])];
    const found = all.map(whole).filter((object) => groupAndKind(object) === groupAndKind(kind));
    const distinct = new Map(found.map((object) => [identity(referenceTo(object)), object]));
    return [...distinct.values()].sort((a, b) => byIdentity(referenceTo(a), referenceTo(b)));
  }

  return {
    parent: (shape) => parseParent(encode(parent), shape),
    config: (shape) => parseConfig(encode(scenario.config ?? {}), shape),
    children,
    child: (target) => children().find(({ reference }) => is(reference, target)),
    serverVersion: () => scenario.serverVersion ?? "v1.34.0",
    now: () => new Date(scenario.now ?? 0),
    get(target, shape) {
      const found = objectsOf(target).find((object) => is(referenceTo(object), target));
      return found && parseObject(encode(found), shape);
    },
    list(kind, { namespace = parent.metadata.namespace ?? "*", selector = "" } = {}, shape) {
      const matches = parseSelector(selector);
      return objectsOf(kind)
        .filter(({ metadata }) => namespace === "*" || isIn(metadata.namespace, namespace))
        .filter(({ metadata }) => matches(metadata.labels ?? {}))
        .map((object) => parseObject(encode(object), shape));
    },
    findKind({ apiVersion, kind }) {
      const found = scenario.servedKinds?.find((served) => served.apiVersion === apiVersion && served.kind === kind);
      return found && { plural: found.plural, namespaced: found.namespaced };
    },
    artifact(reference, options) {
      reads.artifacts.push({ reference, ...options });
      return openArtifact(scenario.artifacts ?? {}, reference);
    },
    repository(url, options) {
      reads.repositories.push({ url, ...options });
      return openRepository(scenario.repositories?.[url], url, options?.secret);
    },
    http: (url, options) =>
      openRequest(url, options, (endpoint) => {
        reads.requests.push(endpoint);
        return cannedResponse(scenario, endpoint);
      }),
    outcomeOf: (key) => cannedOutcome(scenario, key),
    runFunction(image, resourceList) {
      reads.functions.push({ image, resourceList });
      const run = scenario.functions?.[image];
      if (!run) throw Failure.retryable("UnknownImage", `the scenario has no function ${image}`);
      return run(resourceList);
    },
  };
}
