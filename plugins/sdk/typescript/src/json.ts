/** Writing and hashing JSON. */

import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";

/** Refuses what `JSON.stringify` would silently turn into `null` or `{}`. */
export function encode(value: unknown): string {
  if (isPlain(value, 0)) return JSON.stringify(value);
  return JSON.stringify(value ?? null, (key, field: unknown) => {
    const unfit = unfitForJson(field);
    if (unfit) throw new TypeError(`${key ? `the field "${key}"` : "the value"} is ${unfit}, which has no JSON form`);
    return field;
  });
}

/** Several times quicker than a replacer. The limit on depth leaves cycles to `JSON.stringify`. */
function isPlain(value: unknown, depth: number): boolean {
  if (typeof value !== "object") return typeof value === "boolean" || Number.isFinite(value);
  if (value === null) return true;
  if (depth > 50 || (value.constructor !== Object && value.constructor !== Array)) return false;
  for (const key in value) {
    const field = (value as Record<string, unknown>)[key];
    if (typeof field !== "string" && field !== undefined && !isPlain(field, depth + 1)) return false;
  }
  return true;
}

function unfitForJson(value: unknown): string | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : String(value);
  if (typeof value === "bigint" || typeof value === "function") return `a ${typeof value}`;
  if (typeof value !== "object") return undefined;
  const unfit = [Map, Set, Promise, Uint8Array].find((type) => value instanceof type);
  return unfit && `a ${unfit.name}`;
}

/** Sixteen hex digits that change when the value does: the start of the SHA-256 of its JSON, with keys sorted. */
export function shortHash(value: unknown): string {
  return bytesToHex(sha256(utf8ToBytes(canonical(JSON.parse(encode(value)))))).slice(0, 16);
}

/** Spelled as every SDK spells it. An object cannot hold the order, since it lists keys such as "10" by number. */
function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  if (typeof value === "object" && value !== null) {
    const fields = Object.entries(value).sort(([a], [b]) => byCodePoint(a, b));
    return `{${fields.map(([key, field]) => `${JSON.stringify(key)}:${canonical(field)}`).join()}}`;
  }
  if (typeof value === "number" && value !== 0 && (Math.abs(value) < 1e-5 || Math.abs(value) >= 2 ** 64)) {
    return value.toExponential();
  }
  return JSON.stringify(value);
}

/** The order of UTF-8, where `<` gives that of UTF-16. */
export function byCodePoint(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a[index] === b[index]) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}
