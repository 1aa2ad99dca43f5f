import assert from "node:assert/strict";
import { test } from "node:test";

import * as z from "zod";

import type { Descriptor, Hook, Piece } from "../src/index.js";
import { type CannedAnswer, describePlugin, runHook } from "../src/testing/index.js";
import { object, parent } from "./fixtures.js";

const url = "https://api.example/item";

test("the first answer that fits counts", async () => {
  const answers: CannedAnswer[] = [
    { read: "http", of: { secret: "login" }, answer: { status: 200, body: '{"size": 3}' } },
    { read: "http", of: { url }, answer: { status: 404, body: "gone" } },
  ];
  const logIn = { secret: "login", how: { header: "x-token" } };
  const hook: Hook = (seen) => {
    const [found, missing] = [seen.http(url, { logIn }).get(), seen.http(url).get()];
    assert.equal(found.json(z.object({ size: z.number() })).size, 3);
    assert.throws(() => found.json(z.object({ size: z.string() })), { reason: "InvalidResponse", message: /size/ });
    assert.deepEqual([missing.status, missing.text()], [404, "gone"]);
    assert.throws(() => missing.json(), { reason: "InvalidResponse" });
    seen.http("elsewhere").get();
  };
  const { failure, reads } = await runHook(hook, { parent, answers });
  assert.equal(failure?.reason, "Unavailable");
  assert.deepEqual(reads.requests, [{ url, logIn }, { url }, { url: "elsewhere" }]);
});

test("a fill that fails leaves nothing to write", async () => {
  const hook: Hook = (seen, wanted) => {
    wanted.apply(object("Secret", "account"), { fill: { token: { from: seen.http(url), pointer: "/token" } } });
    wanted.evict("restart", { pod: "db-0", uid: "uid" });
  };
  const { options } = (await runHook(hook, { parent })).child("Secret", "account");
  assert.deepEqual(options.fill, { token: { from: { url }, pointer: "/token" } });
  const problem = { reason: "LoginRefused", message: "no" };
  const { failure, children, actions } = await runHook(hook, { parent, answers: [{ read: "httpValue", problem }] });
  assert.deepEqual([failure?.reason, children, actions], ["LoginRefused", [], []]);
});

test("actions are plain data, and follow outcomes", async () => {
  const body: Piece[] = ["pw=", { secret: "account", key: "password", encoding: "url" }];
  const hook: Hook = (seen, wanted) => {
    wanted.send("create", { method: "POST", to: seen.http(url), body }, { timeLimitSeconds: 0.5 });
    const made = seen.outcomeOf("create");
    if (made?.progress === "succeeded")
      wanted.exec("tell", { pod: "db-0", command: ["cat"], input: made.output ?? "" });
  };
  assert.deepEqual((await runHook(hook, { parent })).actions, [
    { key: "create", send: { method: "POST", to: { url }, body }, options: { timeLimitSeconds: 1 } },
  ]);
  const answers: CannedAnswer[] = [
    { read: "outcome", of: { key: "create" }, answer: { progress: "succeeded", output: "7" } },
  ];
  const { actions } = await runHook(hook, { parent, answers });
  assert.deepEqual(actions[1], { key: "tell", exec: { pod: "db-0", command: ["cat"], input: "7" }, options: {} });
});

test("a mistake throws on its own line", async () => {
  const refuses = (hook: Hook, message: RegExp) => assert.rejects(runHook(hook, { parent }), message);
  await refuses((_, wanted) => {
    wanted.evict("a", { pod: "b", uid: "c" }, { acceptCodes: [-1] });
  }, /an accepted code is -1/);
  const uri = [5432] as unknown as Piece[];
  await refuses((_, wanted) => {
    wanted.apply(object("Secret", "a"), { compose: { uri } });
  }, /a piece of text is 5432/);
});

test("the wider reach wins", async () => {
  const describe = (plugin: Descriptor) => {
    for (const reach of ["children", "any", "plugin"] as const) plugin.requestExec(reach);
    for (const reach of ["plugin", "children"] as const) plugin.requestEviction(reach);
  };
  const { exec, eviction } = await describePlugin({ describe, reconcile: () => undefined });
  assert.deepEqual([exec, eviction], ["any", "plugin"]);
});
