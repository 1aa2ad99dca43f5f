/** Checks what a hook is given, with any library that follows Standard Schema, such as Zod. */

import { Failure } from "./failure.js";

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type Verdict<T> = { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** Checks a value and gives it its type: a Zod schema, say, or the result of `defineCrd`. */
export interface Shape<T> {
  readonly "~standard": { readonly validate: (value: unknown) => Verdict<T> | Promise<Verdict<T>> };
}

/** A shape that can also be written as JSON Schema. */
export type Schema<T = unknown> = Shape<T> & {
  readonly "~standard": {
    readonly jsonSchema: { readonly input: (options: { target: "draft-2020-12" }) => Record<string, unknown> };
  };
};

export function judge<T>(shape: Shape<T>, value: unknown): Verdict<T> {
  const verdict = shape["~standard"].validate(value);
  if (verdict instanceof Promise) throw new TypeError("a schema has an asynchronous check; make it synchronous");
  return verdict;
}

function parse<T>(json: string, shape: Shape<T> | undefined, refusal: (cause: string, value: unknown) => Failure): T {
  const value: unknown = JSON.parse(json);
  if (!shape) return value as T;
  const verdict = judge(shape, value);
  if (verdict.issues) throw refusal(verdict.issues.map(explain).join("; "), value);
  return verdict.value;
}

export function explain({ path = [], message }: Issue): string {
  const keys = path.map((step) => (typeof step === "object" ? step.key : step));
  const field = keys.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
  return field ? `${field.replace(/^\./, "")}: ${message}` : message;
}

function remedy(cause: string, value: unknown): string {
  // An object under review may have yet to get its name from the server.
  const { kind, metadata } = value as { kind: string; metadata?: { name?: string } };
  return `correct ${kind}${metadata?.name ? ` ${metadata.name}` : ""}: ${cause}`;
}

export function parseParent<T>(json: string, shape?: Shape<T>): T {
  return parse(json, shape, (cause, value) => Failure.permanent("InvalidParent", remedy(cause, value)));
}

export function parseObject<T>(json: string, shape?: Shape<T>): T {
  return parse(json, shape, (cause, value) => Failure.retryable("InvalidObject", remedy(cause, value)));
}

export function parseOldObject<T>(json: string, shape?: Shape<T>): T {
  return parse(json, shape, (cause, value) => Failure.permanent("InvalidObject", remedy(cause, value)));
}

export function parseResponse<T>(body: string, status: number, shape?: Shape<T>): T {
  const unfit = (cause: string) =>
    Failure.retryable("InvalidResponse", `the server's answer, with status ${status}, does not fit: ${cause}`);
  try {
    return parse(body, shape, unfit);
  } catch (error) {
    throw error instanceof SyntaxError ? unfit("it is no JSON") : error;
  }
}

export function parseConfig<T>(json: string, shape?: Shape<T>): T {
  return parse(json, shape, (cause) => Failure.permanent("InvalidConfig", `correct the Plugin's config: ${cause}`));
}
