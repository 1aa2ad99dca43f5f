import assert from "node:assert/strict";
import { test } from "node:test";

import { Failure, formatSelector, kinds, type Observed, ref } from "../src/index.js";
import { runHook, type Scenario } from "../src/testing/index.js";
import { object, parent } from "./fixtures.js";

async function check(scenario: Partial<Scenario>, assertions: (seen: Observed) => void) {
  const outcome = await runHook(assertions, { parent, ...scenario });
  assert.ifError(outcome.failure);
  return outcome.reads;
}

const text = (bytes?: Uint8Array) => new TextDecoder().decode(bytes);

test("look-ups go by namespace and selector, and find children too", async () => {
  const objects = [
    object("ConfigMap", "c", { labels: { tier: "db" } }),
    object("ConfigMap", "b", { labels: { tier: "web" }, namespace: "other" }),
  ];
  const reads = await check({ objects, children: [{ object: object("ConfigMap", "a") }] }, (seen) => {
    for (const [selector, names] of Object.entries({
      "": "a,c,b",
      "tier=web": "b",
      "tier!=web": "a,c",
      "!tier": "a",
      "tier in (web, db),tier notin (db)": "b",
    })) {
      const found = seen.list(kinds.ConfigMap, { namespace: "*", selector });
      assert.equal(found.map(({ metadata }) => metadata.name).join(), names, selector);
    }
    assert.equal(seen.list(kinds.ConfigMap).length, 2);
    assert.throws(() => seen.list(kinds.ConfigMap, { selector: "a b c" }), { reason: "InvalidRequest" });
    assert.equal(seen.get(ref(kinds.ConfigMap, "b")), undefined);
    assert.deepEqual(seen.get(ref(kinds.ConfigMap, "b", "other")), objects[1]);
  });
  assert.equal(reads.children, false);
});

test("a child is found in any version of its kind", async () => {
  const job = { ...object("Job", "build"), apiVersion: "batch/v1beta1" };
  const reads = await check({ children: [{ object: job, createdAtGeneration: 3 }] }, (seen) => {
    const child = seen.child(ref(kinds.Job, "build"));
    assert.deepEqual([child?.object(), child?.readiness, child?.createdAtGeneration], [job, { state: "ready" }, 3]);
    assert.equal(seen.child(ref({ apiVersion: "other/v1", kind: "Job" }, "build")), undefined);
  });
  assert.equal(reads.children, true);
});

test("a read's problem that is not caught is a retryable failure", async () => {
  const { failure } = await runHook((seen) => void seen.artifact("absent").digest(), { parent });
  assert.deepEqual([failure?.reason, failure?.retryable], ["NotFound", true]);
  await check({ failingLookups: { Secret: Failure.retryable("NotGranted", "no") } }, (seen) => {
    assert.throws(() => seen.get(ref(kinds.Secret, "a")), { reason: "NotGranted" });
    assert.throws(() => seen.runFunction("absent", ""), { reason: "UnknownImage" });
  });
});

test("an artifact is found by tag or digest, and its top layer wins", async () => {
  const layers = ["low", "top"].map((digest) => ({ digest, files: { name: digest } }));
  const reads = await check({ artifacts: { "host:5000/app:v1": { digest: "sha256:1", layers } } }, (seen) => {
    assert.equal(seen.artifact("host:5000/app:v1", { cachedOnly: true }).digest(), "sha256:1");
    const image = seen.artifact("host:5000/app@sha256:1");
    assert.deepEqual([text(image.file("name")), text(image.file("name", "low"))], ["top", "low"]);
    assert.equal(image.file("absent"), undefined);
  });
  assert.deepEqual(reads.artifacts[0], { reference: "host:5000/app:v1", cachedOnly: true });
});

test("a repository has refs, trees and the history of a path", async () => {
  const commits = {
    old: { files: { "docs/a": "A" } },
    new: { parents: ["old"], files: { "docs/a": "A", docs2: "B" } },
  };
  await check({ repositories: { url: { refs: { "refs/heads/main": "new" }, commits } } }, (seen) => {
    const repository = seen.repository("url");
    const ids = (path: string) =>
      repository.history(repository.resolve("main"), { limit: 5, path }).map(({ id }) => id);
    assert.deepEqual([ids(""), ids("docs")], [["new", "old"], ["old"]]);
    assert.deepEqual(
      repository.files("new", "docs").map(({ content }) => text(content)),
      ["A"],
    );
    assert.throws(() => repository.resolve("absent"), { reason: "NotFound" });
  });
});

test("a label selector is put in kubectl's syntax, or refused", () => {
  const matchExpressions = [
    { key: "c", operator: "NotIn", values: ["x", "y"] },
    { key: "r.io/D_1", operator: "DoesNotExist" },
  ];
  assert.equal(formatSelector({ matchLabels: { b: "", a: "1" }, matchExpressions }), "a=1,b=,c notin (x,y),!r.io/D_1");
  for (const bad of [
    { matchLabels: {}, app: "web" },
    { matchLabels: { a: "1,b" } },
    { matchLabels: { "": "x" } },
    { matchLabels: { "a/b/c": "x" } },
    { matchLabels: { a: "-x" } },
    { matchExpressions: [{ key: "a", operator: "In" }] },
    { matchExpressions: [{ key: "", operator: "Exists" }] },
  ]) {
    assert.throws(() => formatSelector(bad), { reason: "InvalidSelector" });
  }
});
