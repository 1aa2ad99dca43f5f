/** Reads a value whose constraints may not hold, as with the placeholders that the host gives to `convert`. */

import { judge, type Schema, type Verdict } from "./shape.js";
import { type Node, structural } from "./structural.js";

type Path = (string | number)[];

/** What the schema gives, if the value passes. Otherwise only types, required fields and defaults count. */
export function judgeLeniently<T>(schema: Schema<T>, value: unknown): Verdict<T> {
  const verdict = judge(schema, value);
  if (!verdict.issues) return verdict;
  const issues = fit(structural(schema), value, []);
  return issues.length > 0 ? { issues } : { value: value as T };
}

/** Fills in defaults in place. */
function fit(node: Node, value: unknown, path: Path): { message: string; path: Path }[] {
  if (value === null || node.type === undefined) return [];
  const type = Array.isArray(value) ? "array" : typeof value;
  if (node.type === "integer" ? !Number.isInteger(value) : node.type !== type) {
    return [{ message: `expected ${node.type}, received ${type}`, path }];
  }
  if (Array.isArray(value)) return value.flatMap((item, index) => fit(node.items ?? {}, item, [...path, index]));
  if (type !== "object") return [];
  const fields = value as Record<string, unknown>;
  for (const [name, field] of Object.entries(node.properties ?? {})) {
    if (fields[name] === undefined && "default" in field) fields[name] = structuredClone(field.default);
  }
  const missing = (node.required ?? []).filter((name) => fields[name] === undefined);
  return [
    ...missing.map((name) => ({ message: "it is required", path: [...path, name] })),
    ...Object.entries(fields).flatMap(([name, field]) =>
      fit(node.properties?.[name] ?? node.additionalProperties ?? {}, field, [...path, name]),
    ),
  ];
}
