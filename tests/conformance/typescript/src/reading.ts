/** Each hook reads, and puts what it got in the status. */

import { type Commit, Failure, type Hook, kinds, type ListOptions, ref, shortHash } from "@rehook/sdk";
import type { ObjectRef, ObservedChild, TreeEntry } from "@rehook/sdk";

import { specUrl } from "./writing.js";

export function reason(read: () => unknown): string | undefined {
  try {
    read();
    return undefined;
  } catch (error) {
    if (error instanceof Failure) return error.reason;
    throw error;
  }
}

const text = (bytes: unknown) => (bytes instanceof Uint8Array ? new TextDecoder().decode(bytes) : undefined);
const seconds = (time: Date) => time.getTime() / 1000;

export const observed: Hook = (seen, wanted) => {
  const summary = (child: ObservedChild) => {
    const { reference, readiness, createdAtGeneration } = child;
    return {
      reference: `${reference.apiVersion} ${reference.kind} ${reference.namespace ?? ""}/${reference.name}`,
      readiness: readiness.state === "ready" ? "ready" : `${readiness.state}: ${readiness.why}`,
      createdAtGeneration,
      data: child.object().data,
    };
  };
  const { spec, status } = seen.parent<{ spec: unknown; status?: { firstSeen?: number } }>();
  const present = seen.child(ref(kinds.ConfigMap, "present"));
  wanted.setStatus({
    spec,
    specHash: shortHash(spec),
    config: seen.config(),
    serverVersion: seen.serverVersion(),
    firstSeen: status?.firstSeen ?? seconds(seen.now()),
    children: seen.children().map(summary),
    present: present && summary(present),
    absent: seen.child(ref(kinds.ConfigMap, "absent")) === undefined,
  });
  for (const child of seen.children()) wanted.keep(child.reference);
};

export const lookups: Hook = (seen, wanted) => {
  const data = (target: ObjectRef) => seen.get(target)?.data;
  const names = (options?: ListOptions) => seen.list(kinds.ConfigMap, options).map(({ metadata }) => metadata.name);
  const namespaces = seen.findKind(kinds.Namespace);
  wanted.setStatus({
    here: data(ref(kinds.ConfigMap, "a")),
    elsewhere: data(ref(kinds.ConfigMap, "c", "other")),
    absent: seen.get(ref(kinds.ConfigMap, "absent")) === undefined,
    revealed: data(ref(kinds.Secret, "open")),
    hidden: data(ref(kinds.Secret, "closed")),
    all: names(),
    selected: names({ namespace: "*", selector: "tier=web" }),
    badSelector: reason(() => names({ selector: "a b c" })),
    notGranted: reason(() => data(ref(kinds.Pod, "a"))),
    namespaces: [namespaces?.plural, namespaces?.namespaced],
    unserved: seen.findKind({ apiVersion: "v1", kind: "Unserved" }) === undefined,
  });
};

export const artifacts: Hook = (seen, wanted) => {
  const pullSecrets = [{ name: "first" }, { name: "second", namespace: "other" }];
  const image = seen.artifact("registry.example/app:v1", { pullSecrets, refreshSeconds: 60 });
  const manifest = image.manifest() as { layers: [{ digest: string }, { digest: string }] };
  wanted.setStatus({
    digest: image.digest(),
    manifest,
    layer: [...image.layer(manifest.layers[0].digest)],
    file: text(image.file("a.txt")),
    fileInLayer: text(image.file("a.txt", manifest.layers[1].digest)),
    absent: image.file("absent") === undefined,
    uncached: reason(() => seen.artifact("registry.example/app:v2", { cachedOnly: true }).digest()),
  });
};

export const git: Hook = (seen, wanted) => {
  const repository = seen.repository(specUrl(seen), { secret: "login", refreshSeconds: 30 });
  const commit = repository.resolve("main");
  const summary = ({ id, parents, authorship: by }: Commit) => [
    id,
    parents,
    by.name,
    by.email,
    seconds(by.time),
    by.message,
  ];
  const entry = ({ path, id, size, mode }: TreeEntry) => [path, id, size, mode];
  wanted.setStatus({
    commit,
    refs: repository.refs(),
    history: repository.history(commit, { limit: 5 }).map(summary),
    historyOfPath: repository.history(commit, { limit: 5, path: "docs" }).map(summary),
    tree: repository.tree(commit).map(entry),
    files: repository.files(commit, "docs").map((file) => [entry(file), text(file.content)]),
    missing: reason(() => repository.resolve("missing")),
  });
};

export const functions: Hook = (seen, wanted) => {
  const output = seen.runFunction("functions.example/known:v1", "kind: ResourceList");
  wanted.setStatus({ ...output, unknown: reason(() => seen.runFunction("functions.example/unknown:v1", "")) });
};

export const everywhere: Hook = (seen, wanted) => {
  const found = seen.list(kinds.ConfigMap, { namespace: "*", selector: "tier=web" });
  wanted.setStatus({ names: found.map(({ metadata }) => metadata.name) });
};

export const refusals: Hook = (seen, wanted) => {
  const malformed = { apiVersion: "a/b/c", kind: "ConfigMap" };
  const pull = (namespace: string, name: string) =>
    seen.artifact("registry.example/app:v1", { pullSecrets: [{ namespace, name }] }).digest();
  wanted.setStatus({
    badApiVersion: reason(() => seen.get({ ...malformed, name: "a" })),
    badApiVersionOfKind: reason(() => seen.findKind(malformed)),
    badName: reason(() => seen.get(ref(kinds.ConfigMap, "a/b"))),
    badNamespace: reason(() => seen.get(ref(kinds.ConfigMap, "a", "A B"))),
    badNamespaceOfList: reason(() => seen.list(kinds.ConfigMap, { namespace: "A B" })),
    hostsNamespace: reason(() => seen.list(kinds.ConfigMap, { namespace: "rehook-system" })),
    badImage: reason(() => seen.artifact("A B").digest()),
    otherRegistry: reason(() => seen.artifact("127.0.0.1:1/app:v1").digest()),
    badPullSecret: reason(() => pull("default", "A B")),
    otherPullSecret: reason(() => pull("third", "login")),
    badUrl: reason(() => seen.repository("app.git").refs()),
    otherGitHost: reason(() => seen.repository("https://127.0.0.1:1/app.git").refs()),
    badCommit: reason(() => seen.repository(specUrl(seen)).tree("main")),
    badFunction: reason(() => seen.runFunction("A B", "")),
  });
};
