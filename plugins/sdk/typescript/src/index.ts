/** Write rehook plugins in TypeScript: the project's main file exports {@link definePlugin}'s result as its default. */

export type { Action, ActionOptions, ActionOutcome, Evict, Exec, Send } from "./actions.js";
export type { Operation, Review, User } from "./admission.js";
export type { ChildOptions, Certificate, Disposal, Fill, Generated, KeyAlgorithm, WriteOutcome } from "./child.js";
export type { Conversion, VersionSchemas } from "./conversion.js";
export { type Column, type Crd, type CrdOptions, defineCrd } from "./crd.js";
export type { Access, Descriptor, ParentOptions, PodReach, Rule, SecretAccess, WebhookOptions } from "./descriptor.js";
export type { Desired, Push, NewCommit, RefUpdate } from "./desired.js";
export { Failure, type Problem } from "./failure.js";
export type { Endpoint, HttpOptions, HttpRequest, HttpResponse, Login } from "./http.js";
export { shortHash } from "./json.js";
export { kinds } from "./kinds.js";
export { log } from "./log.js";
export { ref, referenceTo } from "./objects.js";
export type { ApiKind, Kind, KubeObject, Manifest, Metadata, ObjectRef, Readiness, ServedKind } from "./objects.js";
export type { ListOptions, Observed, ObservedChild } from "./observed.js";
export type { Piece, SecretValue } from "./pieces.js";
export { definePlugin, type Hook, type Plugin } from "./plugin.js";
export type * from "./remotes.js";
export type { Condition, Event } from "./reports.js";
export { formatSelector, type LabelSelector } from "./selector.js";
export type { Schema, Shape } from "./shape.js";
