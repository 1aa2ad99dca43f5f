import type { ActionOutcome } from "../actions.js";
import type { Failure, Problem } from "../failure.js";
import type { Endpoint } from "../http.js";
import type { ApiKind, Manifest, Readiness } from "../objects.js";
import type { ArtifactOptions, Commit, FunctionOutput, ImageManifest, RepositoryOptions } from "../remotes.js";

/** A parent, and all that its hook can see. Objects are taken as given: one with no namespace is cluster-scoped. */
export interface Scenario {
  parent: Manifest;
  config?: object;
  /** Ready unless told. Look-ups find them too. */
  children?: { object: Manifest; readiness?: Readiness; createdAtGeneration?: number }[];
  /** For look-ups to find. */
  objects?: Manifest[];
  /** For `findKind` to find. */
  servedKinds?: (ApiKind & { namespaced: boolean })[];
  /** By kind, such as `Secret`: what every look-up of it throws. */
  failingLookups?: Record<string, Failure>;
  /** By reference. Each is also found at its digest, and any other is `NotFound`. */
  artifacts?: Record<string, Image | Failure>;
  /** By address. Any other is `NotFound`. */
  repositories?: Record<string, Remote | Failure>;
  /** By image. Any other is `UnknownImage`. */
  functions?: Record<string, (resourceList: string) => FunctionOutput>;
  /** As in a case's `reads.yaml`. The first that fits counts. */
  answers?: CannedAnswer[];
  /** `v1.34.0` unless told. */
  serverVersion?: string;
  /** The Unix epoch unless told. */
  now?: Date;
}

/** What each read is asked, and what it answers. */
export interface CannedReads {
  /** One with no answer is `Unavailable`. */
  http: {
    of: { url: string; secret: string };
    answer: { status: number; headers?: Record<string, string>; body?: string };
  };
  /** For `fill`, which needs no answer. */
  httpValue: { of: { url: string; secret: string; pointer: string }; answer: string };
  /** An action with no answer has not been started. `time` is in seconds since the Unix epoch. */
  outcome: {
    of: { key: string };
    answer: (Omit<ActionOutcome, "message" | "time"> & { message?: string; time?: number }) | null;
  };
}

/** For each question that has all the fields in `of`. */
export type CannedAnswer = {
  [Read in keyof CannedReads]: { read: Read; of?: Partial<CannedReads[Read]["of"]> } & (
    { answer: CannedReads[Read]["answer"] } | { problem: Problem }
  );
}[keyof CannedReads];

/** Contents by path. */
export type Files = Record<string, string | Uint8Array>;

export interface Image {
  digest: string;
  /** Lists the layers unless told. */
  manifest?: ImageManifest;
  /** From the lowest to the topmost. */
  layers?: { digest: string; bytes?: string | Uint8Array; files?: Files }[];
}

export interface Remote {
  /** Commit ids by full name, such as `refs/heads/main`. */
  refs?: Record<string, string>;
  /** By id, each with its whole tree. */
  commits?: Record<string, Partial<Omit<Commit, "id">> & { files?: Files }>;
}

/** What a hook asked of the host, where that changes how the host behaves. */
export interface Reads {
  /** Whether it asked for any child, so that a change to one runs it again. */
  children: boolean;
  artifacts: (ArtifactOptions & { reference: string })[];
  repositories: (RepositoryOptions & { url: string })[];
  functions: { image: string; resourceList: string }[];
  /** The HTTP requests that it read, in order. */
  requests: Endpoint[];
}
