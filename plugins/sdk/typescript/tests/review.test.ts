import assert from "node:assert/strict";
import { test } from "node:test";

import * as z from "zod";

import { Document } from "../src/document.js";
import { defineCrd, definePlugin } from "../src/index.js";
import { convert, describePlugin, mutate, type Request, validate } from "../src/testing/index.js";
import { object, SHOP } from "./fixtures.js";

const spoke = z.object({ size: z.int().min(1), unit: z.string().default("m") });
const hub = z.object({ replicas: z.int().min(1), unit: z.string() });
const Old = defineCrd({ ...SHOP, apiVersion: "example.com/v1alpha1", spec: spoke });
const Shop = defineCrd({ ...SHOP, spec: hub, convertedVersions: [Old] });
const shop = (version: string, rest: object) =>
  object("Shop", "a", {}, { apiVersion: `example.com/${version}`, ...rest });
const sized = (replicas: number) => shop("v1", { spec: { replicas, unit: "m" } });

const bare = definePlugin({
  describe(plugin) {
    plugin.serves(Shop);
  },
  reconcile: () => undefined,
});
const plugin = definePlugin({
  ...bare,
  validate(_, review) {
    review.warn(`${review.operation()} by "${review.user().username}": ${review.oldObject(Shop)?.spec.replicas ?? 0}`);
    review.refuse("spec.replicas", `not ${review.object(Shop).spec.replicas}`);
  },
  mutate(_, __, target) {
    target.stamped = true;
  },
  convert(conversion) {
    for (const part of ["spec", "status"] as const) {
      conversion[part](
        "v1alpha1",
        ({ size, unit }) => ({ replicas: size, unit }),
        ({ replicas, unit }) => ({ size: replicas, unit }),
        { spoke, hub },
      );
    }
  },
});

test("validate sees the request, and mutate changes the object", async () => {
  const requests: Record<string, Request> = {
    'create by "": 0': {},
    'update by "ann": 3': { oldObject: sized(3), user: { username: "ann" } },
    'delete by "": 2': { operation: "delete" },
  };
  for (const [warning, request] of Object.entries(requests)) {
    const { warnings, refusals } = await validate(plugin, { parent: sized(2) }, request);
    assert.deepEqual([warnings, refusals], [[warning], [{ field: "spec.replicas", message: "not 2" }]]);
  }
  assert.deepEqual((await mutate(plugin, { parent: sized(2) })).object, { ...sized(2), stamped: true });
});

test("numbers that a hook leaves alone, moves or copies are not rounded", () => {
  const [odd, even, largest] = ["9007199254740993", "9007199254740992", "9223372036854775807"];
  const json = `{"list":[{"n":${odd}},{"n":${even}}],"a":${largest},"b":[1.0,-0.0,1e-7,"\\"1.0"],"c":2.0}`;
  const document = new Document(json);
  assert.equal(document.write(document.value), json);
  const { list, a, b } = document.value as { list: unknown[]; a: number; b: unknown[] };
  assert.equal(
    document.write({ list: list.reverse(), renamed: a, b: [...b, undefined], c: 3, d: undefined }),
    `{"list":[{"n":${even}},{"n":${odd}}],"renamed":${largest},"b":[1.0,-0.0,1e-7,"\\"1.0",null],"c":3}`,
  );
  assert.throws(() => document.write({ a: NaN }), /no JSON form/);
});

test("a conversion goes both ways", async () => {
  const pairs: [object, object][] = [
    [{}, {}],
    [{ spec: { size: 2, unit: "m" } }, { spec: { replicas: 2, unit: "m" } }],
    [{ status: { observedGeneration: -1 } }, { status: { observedGeneration: -1 } }],
    [{ status: { conditions: [], size: 2, unit: "m" } }, { status: { conditions: [], replicas: 2, unit: "m" } }],
  ];
  for (const [old, now] of pairs) {
    assert.deepEqual(await convert(plugin, { parent: shop("v1alpha1", old) }, "v1"), shop("v1", now));
    assert.deepEqual(await convert(plugin, { parent: shop("v1", now) }, "v1alpha1"), shop("v1alpha1", old));
  }
});

test("a conversion checks types, and no constraints", async () => {
  const up = (spec: object) => convert(plugin, { parent: shop("v1alpha1", { spec }) }, "v1");
  assert.deepEqual(await up({ size: 0 }), sized(0));
  await assert.rejects(up({}), { reason: "InvalidObject", message: "spec.size: it is required" });
  await assert.rejects(up({ size: "1" }), { message: "spec.size: expected integer, received string" });
});

test("a missing hook fails for good", async () => {
  const scenario = { parent: sized(1) };
  for (const run of [validate, mutate]) assert.equal((await run(bare, scenario)).failure?.reason, "MissingHook");
  await assert.rejects(convert(bare, scenario, "v1alpha1"), { reason: "MissingHook", retryable: false });
});

test("only the hub is stored", async () => {
  const [crd] = (await describePlugin(bare)).manifests;
  const spec = crd?.spec as { conversion: unknown; versions: { name: string; storage: boolean }[] };
  assert.deepEqual(spec.conversion, { strategy: "Webhook" });
  assert.deepEqual(Object.fromEntries(spec.versions.map((it) => [it.name, it.storage])), { v1: true, v1alpha1: false });
});
