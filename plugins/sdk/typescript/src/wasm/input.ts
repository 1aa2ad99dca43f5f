/** Answers a hook's questions from the host. */

import { outcomeOf } from "rehook:plugin/actions@0.1.0";
import { findKind, getObject, listObjects } from "rehook:plugin/cluster@0.1.0";
import * as git from "rehook:plugin/git@0.1.0";
import type * as wit from "rehook:plugin/input@0.1.0";
import { runFunction } from "rehook:plugin/krm@0.1.0";
import * as oci from "rehook:plugin/oci@0.1.0";

import { Failure, type Problem } from "../failure.js";
import { type Fetch, openRequest } from "../http.js";
import { count, wholeSeconds } from "../numbers.js";
import { ref } from "../objects.js";
import type { Observed, ObservedChild } from "../observed.js";
import type { Artifact, ArtifactOptions, ImageManifest, Repository, RepositoryOptions } from "../remotes.js";
import { parseConfig, parseObject, parseParent } from "../shape.js";
import { hostRequest } from "./outside.js";

/** The bindings throw a problem as the `payload` of an Error. */
function ask<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    const { payload } = error as { payload?: Problem };
    throw payload ? Failure.retryable(payload.reason, payload.message) : error;
  }
}

/** The bindings have their own realm, whose arrays fail `instanceof` here. */
const bytes = (foreign: Uint8Array) => new Uint8Array(foreign);
const date = (seconds: bigint) => new Date(Number(seconds) * 1000);

export function observe(seen: wit.Observed): Observed {
  // Each listing costs a handle for every child.
  let children: ObservedChild[] | undefined;
  return {
    parent: (shape) => parseParent(seen.parent(), shape),
    config: (shape) => parseConfig(seen.config(), shape),
    children: () => [...(children ??= seen.children().map(observeChild))],
    child(target) {
      const child = seen.child(target);
      return child && observeChild(child);
    },
    serverVersion: () => seen.serverVersion(),
    now: () => date(seen.now()),
    get(target, shape) {
      const json = ask(() => getObject(target));
      return json === undefined ? undefined : parseObject(json, shape);
    },
    list: ({ apiVersion, kind }, { namespace, selector = "" } = {}, shape) =>
      ask(() => listObjects(apiVersion, kind, namespace, selector)).map((json) => parseObject(json, shape)),
    findKind: ({ apiVersion, kind }) => ask(() => findKind(apiVersion, kind)),
    artifact: openArtifact,
    repository: openRepository,
    http: (url, options) => openRequest(url, options, fetchFromHost),
    outcomeOf(key) {
      const found = ask(() => outcomeOf(seen, key));
      return found && { ...found, time: date(found.time) };
    },
    runFunction: (image, resourceList) => ask(() => runFunction(image, resourceList)),
  };
}

const fetchFromHost: Fetch = (endpoint) => {
  const { status, headers, body } = ask(() => hostRequest(endpoint).get());
  return { status, headers: Object.fromEntries(headers), body: bytes(body) };
};

function observeChild(child: wit.ObservedChild): ObservedChild {
  const [target, state, generation] = [child.reference(), child.readiness(), child.createdAtGeneration()];
  return {
    reference: ref(target, target.name, target.namespace),
    readiness: state.tag === "ready" ? { state: "ready" } : { state: state.tag, why: state.val },
    createdAtGeneration: generation === undefined ? undefined : Number(generation),
    object: (shape) => parseObject(child.object(), shape),
  };
}

function openArtifact(reference: string, options: ArtifactOptions = {}): Artifact {
  const artifact = new oci.Artifact(reference);
  for (const { namespace, name } of options.pullSecrets ?? []) artifact.logInWith(namespace, name);
  if (options.refreshSeconds !== undefined) artifact.refreshEvery(wholeSeconds(options.refreshSeconds));
  if (options.cachedOnly) artifact.cachedOnly();
  return {
    digest: () => ask(() => artifact.digest()),
    manifest: () => JSON.parse(ask(() => artifact.manifest())) as ImageManifest,
    layer: (digest) => bytes(ask(() => artifact.layer(digest))),
    file(path, layer) {
      const content = ask(() => artifact.file(layer, path));
      return content && bytes(content);
    },
  };
}

function openRepository(url: string, { secret, refreshSeconds }: RepositoryOptions = {}): Repository {
  const repository = new git.Repository(url);
  if (secret !== undefined) repository.logInWith(secret);
  if (refreshSeconds !== undefined) repository.refreshEvery(wholeSeconds(refreshSeconds));
  const entry = (found: git.TreeEntry) => ({ ...found, size: Number(found.size) });
  return {
    url,
    secret,
    resolve: (reference) => ask(() => repository.resolve(reference)),
    refs: () => Object.fromEntries(ask(() => repository.refs()).map(({ name, commit }) => [name, commit])),
    history: (commit, { limit, path }) =>
      ask(() => repository.history(commit, path, count("limit", limit))).map(({ authorship, ...found }) => ({
        ...found,
        authorship: { ...authorship, time: date(authorship.time) },
      })),
    tree: (commit, path = "") => ask(() => repository.tree(commit, path)).map(entry),
    files: (commit, path = "") =>
      ask(() => repository.files(commit, path)).map(([found, content]) => ({
        ...entry(found),
        content: bytes(content),
      })),
  };
}
