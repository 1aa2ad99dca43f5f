/** What a plugin serves and what it needs. */

import type { Operation } from "./admission.js";
import { type Crd, parentManifest, plainManifest } from "./crd.js";
import { encode } from "./json.js";
import type { ApiKind, KubeObject, Manifest } from "./objects.js";
import { parseConfig, type Schema, type Shape } from "./shape.js";
import { structural } from "./structural.js";

export interface ParentOptions {
  /** Hold each parent until the `finalize` hook has finished with it. */
  finalize?: boolean;
  /** The kind has a controller of its own: leave its status alone, and report by events. */
  attach?: boolean;
  /** Limits an attached kind to the objects that match this label selector. */
  selector?: string;
}

/** An admission hook for a kind that the plugin's CRDs do not define is a grant, and needs a selector. */
export interface WebhookOptions {
  /** Runs for these operations, in place of `create` and `update`. */
  on?: Operation[];
  /** Only for objects that match this label selector. */
  selector?: string;
  /** Only in namespaces that match this label selector. */
  namespaceSelector?: string;
  /** Refuses requests while the hook fails or the host is down. That is always so for the plugin's own kinds. */
  failClosed?: boolean;
}

/** Narrows a request for rights. */
export interface Access {
  namespaces?: string[];
  /** Kubernetes cannot limit `create` by name, so this is not for children. */
  names?: string[];
  /** The plugin may start on a cluster that does not serve the kind. */
  optional?: boolean;
  /** Only for Secrets: the hook sees the data of those that this request covers. */
  revealData?: boolean;
}

/** An RBAC rule. */
export interface Rule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
}

/** With `use-only`, the host generates Secrets and logs in with them. With `read`, the hook sees their data too. */
export type SecretAccess = "use-only" | "read";

/** The Pods under the parent's children; also those of the plugin's other parents in its namespace; or any. */
export type PodReach = "children" | "plugin" | "any";

/** All that `describe` said. */
export interface Description {
  identity?: { name: string; version: string };
  configSchema?: unknown;
  manifests: KubeObject[];
  parents: (ParentOptions & { kind: ApiKind })[];
  validating: (WebhookOptions & { kind: ApiKind })[];
  mutating: (WebhookOptions & { kind: ApiKind })[];
  rights: (Access & ({ to: "manages" | "contributesTo" | "reads"; kind: ApiKind } | { rule: Rule }))[];
  secrets?: SecretAccess;
  crossNamespace: boolean;
  registries: string[];
  gitHosts: string[];
  gitPush: boolean;
  anyLogin: boolean;
  httpHosts: string[];
  httpActions: string[];
  exec?: PodReach;
  eviction?: PodReach;
  sendsSecrets: boolean;
}

const bare = ({ apiVersion, kind, plural }: ApiKind): ApiKind => ({ apiVersion, kind, plural });

const wider = (earlier: PodReach | undefined, reach: PodReach) =>
  earlier === "any" || reach === "children" ? (earlier ?? reach) : reach;

/** The description under construction. `rehook install` shows it, and makes the plugin's RBAC from it. */
export class Descriptor {
  readonly #config: string;
  readonly #said: Description = {
    manifests: [],
    parents: [],
    validating: [],
    mutating: [],
    rights: [],
    crossNamespace: false,
    registries: [],
    gitHosts: [],
    gitPush: false,
    anyLogin: false,
    httpHosts: [],
    httpActions: [],
    sendsSecrets: false,
  };

  private constructor(config: string) {
    this.#config = config;
  }

  /** @internal Runs a `describe` hook. */
  static async collect(config: string, hook: (plugin: Descriptor) => void | Promise<void>): Promise<Description> {
    const plugin = new Descriptor(config);
    await hook(plugin);
    return plugin.#said;
  }

  /** The Plugin's `spec.config`. One that does not fit the shape is refused, with the field at fault. */
  config<T = Record<string, unknown>>(shape?: Shape<T>): T {
    return parseConfig(this.#config, shape);
  }

  /** The Plugin's default name, a DNS label, and the plugin's own version. Required. */
  identify(name: string, version: string): void {
    this.#said.identity = { name, version };
  }

  /** What the config must fit: a schema such as Zod's, or plain OpenAPI v3. */
  setConfigSchema(schema: Schema | Record<string, unknown>): void {
    this.#said.configSchema = "~standard" in schema ? structural(schema as Schema) : schema;
  }

  /** An object for `install` to apply: a CRD, a Namespace, a ClusterRole or an admission policy. */
  addManifest(manifest: Manifest): void {
    this.#said.manifests.push(JSON.parse(encode(manifest)) as KubeObject);
  }

  /** Installs a CRD whose objects are not this plugin's parents. */
  addCrd(crd: Crd): void {
    this.addManifest(plainManifest(crd));
  }

  /** Runs the hooks for each object of this kind. A kind from `defineCrd` is installed too. */
  serves(kind: ApiKind | Crd, options: ParentOptions = {}): void {
    if ("spec" in kind) this.addManifest(parentManifest(kind));
    this.#said.parents.push({ kind: bare(kind), ...options });
  }

  /** Runs the `validate` hook on requests for this kind. */
  validates(kind: ApiKind, options: WebhookOptions = {}): void {
    this.#said.validating.push({ kind: bare(kind), ...options });
  }

  /** Runs the `mutate` hook on requests for this kind. */
  mutates(kind: ApiKind, options: WebhookOptions = {}): void {
    this.#said.mutating.push({ kind: bare(kind), ...options });
  }

  /** Asks to create, change and delete children of this kind. */
  manages(kind: ApiKind, access: Access = {}): void {
    this.#said.rights.push({ to: "manages", kind: bare(kind), ...access });
  }

  /** Asks to contribute fields to objects of this kind. */
  contributesTo(kind: ApiKind, access: Access = {}): void {
    this.#said.rights.push({ to: "contributesTo", kind: bare(kind), ...access });
  }

  /** Asks to look up objects of this kind. */
  reads(kind: ApiKind, access: Access = {}): void {
    this.#said.rights.push({ to: "reads", kind: bare(kind), ...access });
  }

  /** Asks for any other RBAC rule, such as `bind` or a wildcard. */
  requestRule(rule: Rule, access: Access = {}): void {
    this.#said.rights.push({ rule, ...access });
  }

  /** Asks to log in with Secrets, or to see their data. The wider request wins. */
  requestSecrets(level: SecretAccess): void {
    if (this.#said.secrets !== "read") this.#said.secrets = level;
  }

  /** Asks that a namespaced parent may reach other namespaces, and have cluster-scoped children. */
  requestCrossNamespace(): void {
    this.#said.crossNamespace = true;
  }

  /** Asks to read from a registry: `host`, `host:port`, `*.domain` or `*`. */
  requestRegistry(host: string): void {
    this.#said.registries.push(host);
  }

  /** Asks to reach a git host, named as a registry is. */
  requestGitHost(host: string): void {
    this.#said.gitHosts.push(host);
  }

  /** Asks to push to the git hosts that it may reach. */
  requestGitPush(): void {
    this.#said.gitPush = true;
  }

  /** Asks to read from an HTTP server, named as a registry is. */
  requestHttpHost(host: string): void {
    this.#said.httpHosts.push(host);
  }

  /** Asks to send actions to an HTTP server, named as a registry is. */
  requestHttpActions(host: string): void {
    this.#said.httpActions.push(host);
  }

  /** Asks to run commands in Pods. The wider request wins. */
  requestExec(reach: PodReach): void {
    this.#said.exec = wider(this.#said.exec, reach);
  }

  /** Asks to evict Pods. The wider request wins. */
  requestEviction(reach: PodReach): void {
    this.#said.eviction = wider(this.#said.eviction, reach);
  }

  /** Asks to give Secrets' values to servers and commands, in the body or the input of an action. */
  requestSendingSecrets(): void {
    this.#said.sendsSecrets = true;
  }

  /**
   * Asks to log in with any Secret that a parent names, even one that is not marked for the host.
   * Only for a kind whose author can read the Secrets of its namespace anyway.
   */
  requestAnyLogin(): void {
    this.#said.anyLogin = true;
  }
}
