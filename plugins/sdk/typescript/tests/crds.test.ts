import assert from "node:assert/strict";
import { test } from "node:test";

import * as z from "zod";

import { type CrdOptions, defineCrd } from "../src/index.js";
import { type Node, PRESERVE_UNKNOWN, structural } from "../src/structural.js";
import { describePlugin } from "../src/testing/index.js";
import { SHOP } from "./fixtures.js";

interface Version {
  name: string;
  storage: boolean;
  schema: { openAPIV3Schema: Node };
  subresources?: object;
  additionalPrinterColumns: { name: string }[];
}

async function versions(how: "serves" | "addCrd", options: Partial<CrdOptions>): Promise<Version[]> {
  const crd = defineCrd({ ...SHOP, spec: z.object({ name: z.string() }), ...options });
  const { manifests } = await describePlugin({
    describe(plugin) {
      plugin[how](crd);
    },
    reconcile: () => assert.fail(),
  });
  return (manifests[0]?.spec as { versions: Version[] }).versions;
}

test("a parent's CRD has the host's conditions and columns, and a status that demands nothing", async () => {
  const status = z.object({ url: z.string(), count: z.int().default(0) });
  const [stored, other] = await versions("serves", { status, otherVersions: ["v2"], columns: [{ condition: "Open" }] });
  assert.deepEqual([stored?.storage, other?.name, other?.storage], [true, "v2", false]);
  assert.equal(stored?.additionalPrinterColumns.map(({ name }) => name).join(), "Synced,Ready,Open,Age");
  assert.deepEqual(stored.subresources, { status: {} });
  const { required, properties } = stored.schema.openAPIV3Schema;
  assert.deepEqual([required, properties?.status?.required], [["spec"], undefined]);
  assert.equal(Object.keys(properties?.status?.properties ?? {}).join(), "url,count,observedGeneration,conditions");
  assert.deepEqual(properties?.status?.default, { observedGeneration: -1 });
  assert.deepEqual(properties.status.properties?.count, { type: "integer", format: "int64" });
});

test("another CRD has only what it was given", async () => {
  const spec = z.object({ inner: z.object({}) });
  const [stored] = await versions("addCrd", { spec, preserveUnknownFields: true });
  assert.equal(stored?.additionalPrinterColumns.length, 1);
  assert.equal(stored.subresources, undefined);
  assert.equal(stored.schema.openAPIV3Schema.properties?.spec?.properties?.inner?.[PRESERVE_UNKNOWN], true);
  await assert.rejects(versions("addCrd", { apiVersion: "v1" }), /has no group/);
});

const free = { [PRESERVE_UNKNOWN]: true };
const string = { type: "string" };
const tree = z.object({
  get next() {
    return tree.optional();
  },
});
const cases: Record<string, [z.ZodType, Node]> = {
  "a default": [z.string().default("a").describe("Text."), { ...string, default: "a", description: "Text." }],
  "an open bound": [z.int().positive(), { type: "integer", format: "int64", minimum: 0, exclusiveMinimum: true }],
  "a pattern": [z.string().regex(/^a+$/), { ...string, pattern: "^a+$" }],
  "a pattern that the server lacks": [z.string().regex(/^(?!a)/), string],
  "a nullable": [z.string().nullable(), { ...string, nullable: true }],
  "a nullable enum": [z.enum(["a", "b"]).nullable(), { ...string, enum: ["a", "b"] }],
  "a number or a name": [z.union([z.int(), z.string()]), { "x-kubernetes-int-or-string": true }],
  "a mixed union": [z.union([z.boolean(), z.string()]), free],
  anything: [z.unknown(), free],
  "a map": [z.record(z.string(), z.string()), { type: "object", additionalProperties: string }],
  "a strict object": [z.strictObject({}), { type: "object", properties: {} }],
  "a loose object": [z.looseObject({}), { type: "object", properties: {}, ...free }],
  "a named part": [z.array(z.string().meta({ id: "name" })), { type: "array", items: string }],
  recursion: [tree, { type: "object", properties: { next: free } }],
  "tagged variants": [
    z.discriminatedUnion("is", [
      z.object({ is: z.literal("a"), a: z.string().default("") }),
      z.object({ is: z.literal("b"), b: z.string() }),
    ]),
    { type: "object", required: ["is"], properties: { is: { ...string, enum: ["a", "b"] }, a: string, b: string } },
  ],
};
for (const [name, [schema, expected]] of Object.entries(cases)) {
  test(`the structural schema of ${name}`, () => {
    assert.deepEqual(structural(schema), expected);
  });
}
