/** Reads an object and writes it back without rounding the numbers that a hook left alone. */

import { encode } from "./json.js";

type Fields = Record<string, unknown>;

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

const hasFields = (value: unknown): value is Fields => typeof value === "object" && value !== null;

/** The hook gets plain doubles, and this remembers how each was written. */
export class Document {
  readonly value: unknown;
  /** For each object and array, a twin whose numbers are their text. It follows one that the hook moves. */
  readonly #twins = new WeakMap<object, Fields>();
  /** For a rounded integer that the hook copies elsewhere. Undefined where several round to the same double. */
  readonly #rounded = new Map<number, string | undefined>();
  readonly #twin: unknown;

  constructor(json: string) {
    this.value = JSON.parse(json);
    this.#twin = JSON.parse(json.replace(STRING_OR_NUMBER, (token) => (token.startsWith('"') ? token : `"${token}"`)));
    if (hasFields(this.value)) this.#pair(this.value, this.#twin as Fields);
  }

  /** The JSON of the value, or of what the hook put in its place. */
  write(value: unknown): string {
    // This refuses what has no JSON form, cycles too.
    encode(value);
    return this.#write(value, this.#twin) ?? "null";
  }

  #pair(fields: Fields, twin: Fields): void {
    this.#twins.set(fields, twin);
    for (const [key, field] of Object.entries(fields)) {
      if (hasFields(field)) this.#pair(field, twin[key] as Fields);
      else if (typeof field !== "number") twin[key] = undefined;
      else if (Math.abs(field) > Number.MAX_SAFE_INTEGER) {
        const isUnique = !this.#rounded.has(field) || this.#rounded.get(field) === twin[key];
        this.#rounded.set(field, isUnique ? (twin[key] as string) : undefined);
      }
    }
  }

  /** `before` is the twin of what was in this place. */
  #write(value: unknown, before: unknown): string | undefined {
    if (typeof value === "number") {
      return typeof before === "string" && Number(before) === value ? before : (this.#rounded.get(value) ?? `${value}`);
    }
    if (!hasFields(value) || typeof value.toJSON === "function") return JSON.stringify(value);
    const twin = this.#twins.get(value) ?? (hasFields(before) ? before : {});
    if (Array.isArray(value)) {
      return `[${Array.from(value, (item, index) => this.#write(item, twin[index]) ?? "null").join()}]`;
    }
    const fields = Object.entries(value).flatMap(([key, field]) => {
      const json = this.#write(field, twin[key]);
      return json === undefined ? [] : [`${JSON.stringify(key)}:${json}`];
    });
    return `{${fields.join()}}`;
  }
}
