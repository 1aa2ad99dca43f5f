/** Reading from HTTP servers. */

import { wholeSeconds } from "./numbers.js";
import { parseResponse, type Shape } from "./shape.js";

/** Which keys of a Secret make the login. `{ header }` sends `token` in the header of that name. */
export type Login = "bearer" | "basic" | { header: string } | "client-certificate" | "client-credentials" | "anonymous";

export interface HttpOptions {
  headers?: Record<string, string>;
  /** Logs in with a Secret of the parent's namespace. The hook never sees it. */
  logIn?: { secret: string; how: Login };
  /** Asks again at this interval, and runs the hook when the answer has changed. The default is 300. */
  refreshSeconds?: number;
}

/** A URL, and how to ask for it. */
export interface Endpoint extends HttpOptions {
  url: string;
}

/** From `seen.http`. Read it, or give it to a child's `fill` or to `wanted.send`. */
export interface HttpRequest extends Readonly<Endpoint> {
  /** The answer to a GET. Parents that ask the same share it. 401, 403, 408, 429 and 5xx throw a `Failure`. */
  get(): HttpResponse;
}

/** What a server answered. */
export interface HttpResponse {
  status: number;
  /** Those of `content-type`, `etag`, `last-modified`, `link` and `location` that it has. */
  headers: Record<string, string>;
  /** With any copy of the login masked. */
  body: Uint8Array;
  text(): string;
  /** A body that is no JSON, or does not fit the shape, throws a retryable `Failure` with `InvalidResponse`. */
  json<T = unknown>(shape?: Shape<T>): T;
}

export type Fetch = (endpoint: Endpoint) => Pick<HttpResponse, "status" | "headers" | "body">;

export function openRequest(url: string, options: HttpOptions | undefined, fetch: Fetch): HttpRequest {
  const endpoint: Endpoint = { ...options, url };
  if (endpoint.refreshSeconds !== undefined) endpoint.refreshSeconds = wholeSeconds(endpoint.refreshSeconds);
  return {
    ...endpoint,
    get() {
      const response = fetch(endpoint);
      const text = () => new TextDecoder().decode(response.body);
      return { ...response, text, json: (shape) => parseResponse(text(), response.status, shape) };
    },
  };
}
