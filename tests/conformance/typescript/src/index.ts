/** The twin of `tests/guests/conformance`: it uses every feature of the contract. */

import { definePlugin, Failure, type Hook, kinds, log, ref } from "@rehook/sdk";

import * as outside from "./outside.js";
import { artifacts, everywhere, functions, git, lookups, observed, refusals } from "./reading.js";
import * as shelf from "./shelf.js";
import { children, configMap, push, reports, secrets } from "./writing.js";

/** By the parent's name. */
const cases: Record<string, Hook> = {
  observed,
  lookups,
  artifacts,
  git,
  functions,
  everywhere,
  refusals,
  children,
  secrets,
  reports,
  push,
  http: outside.http,
  actions: outside.actions,
  refused(seen) {
    seen.get(ref(kinds.Pod, "a"));
  },
  async waiting(_, wanted) {
    wanted.apply(configMap("first"));
    await new Promise((resolve) => setTimeout(resolve, 60_000));
    wanted.wait("NotYet", "the first cause counts");
    wanted.wait("Later", "this one does not");
  },
  empty(_, wanted) {
    wanted.allowEmpty();
  },
  retryable(_, wanted) {
    wanted.apply(configMap("dropped"));
    wanted.setStatus({ kept: true });
    throw Failure.retryable("TryAgain", "it may pass");
  },
  permanent() {
    throw Failure.permanent("GiveUp", "it will not pass");
  },
  logs() {
    log.debug("a debug line");
    log.info("an info line");
    log.warn("a warning");
    log.error("an error");
    console.log("a printed line");
  },
};

function explode(): never {
  throw new Error("this parent has no case");
}

export default definePlugin({
  describe(plugin) {
    const config = plugin.config();
    if ("refuse" in config) throw Failure.permanent("InvalidConfig", "refuse: the config asks for that");
    plugin.identify("conformance", "1.2.3");
    const anything = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
    const properties = { colour: { type: "string" }, confined: { type: "boolean" }, shelf: anything } as const;
    plugin.setConfigSchema({ type: "object", properties });
    const settings = shelf.Settings.safeParse(config.shelf).data;
    if (settings) {
      shelf.describe(settings, plugin);
      return;
    }
    plugin.addManifest({ apiVersion: "v1", kind: "Namespace", metadata: { name: "conformance" } });
    plugin.serves({ apiVersion: "conformance.rehook.dev/v1", kind: "Trial", plural: "trials" }, { finalize: true });
    plugin.serves(kinds.StatefulSet, { attach: true, selector: "!ignored" });
    plugin.manages(kinds.ConfigMap);
    plugin.manages(kinds.Secret, { namespaces: ["default", "other"] });
    plugin.manages(kinds.Job, { optional: true });
    plugin.contributesTo(kinds.ServiceAccount);
    plugin.reads(kinds.Secret, { names: ["open"], revealData: true });
    plugin.requestRule({ apiGroups: ["apps"], resources: ["deployments"], verbs: ["get", "list", "watch"] });
    plugin.requestSecrets("colour" in config ? "read" : "use-only");
    if (!("confined" in config)) plugin.requestCrossNamespace();
    plugin.requestRegistry("registry.example");
    plugin.requestGitHost("git.example");
    plugin.requestGitPush();
    plugin.requestAnyLogin();
    outside.describe(plugin, "colour" in config ? "any" : "plugin");
  },

  reconcile(seen, wanted) {
    const { kind, metadata } = seen.parent();
    const settings = kind === "Shelf" && seen.config(shelf.Config).shelf;
    if (settings) {
      shelf.reconcile(settings, seen, wanted);
      return;
    }
    return (cases[metadata.name] ?? explode)(seen, wanted);
  },

  finalize(seen, wanted) {
    if (seen.children().length > 0) return;
    wanted.apply(configMap("farewell"), { keepNulls: true });
    wanted.pruneWhileWaiting();
    wanted.wait("SayingFarewell", "it is not said yet");
  },

  validate: shelf.validate,
  mutate: shelf.mutate,
  convert: shelf.convert,
});
