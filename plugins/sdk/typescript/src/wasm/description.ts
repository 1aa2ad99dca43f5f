/** Hands a description to the host. */

import type * as wit from "rehook:plugin/description@0.1.0";

import type { Description, WebhookOptions } from "../descriptor.js";
import { encode } from "../json.js";

export function sendDescription(said: Description, to: wit.Descriptor): void {
  if (said.identity) to.identify(said.identity.name, said.identity.version);
  if (said.configSchema) to.setConfigSchema(encode(said.configSchema));
  for (const manifest of said.manifests) to.addManifest(JSON.stringify(manifest));
  for (const { kind, finalize, attach, selector } of said.parents) {
    const parent = to.serves(kind);
    if (finalize) parent.finalize();
    if (attach) parent.attach();
    if (selector) parent.select(selector);
  }
  for (const webhook of said.validating) sendWebhook(webhook, to.validates(webhook.kind));
  for (const webhook of said.mutating) sendWebhook(webhook, to.mutates(webhook.kind));
  for (const right of said.rights) {
    const access =
      "rule" in right
        ? to.requestRule(right.rule.apiGroups, right.rule.resources, right.rule.verbs)
        : to[right.to](right.kind);
    if (right.namespaces) access.inNamespaces(right.namespaces);
    if (right.names) access.named(right.names);
    if (right.optional) access.optional();
    if (right.revealData) access.revealData();
  }
  if (said.secrets) to.requestSecrets(said.secrets);
  if (said.crossNamespace) to.requestCrossNamespace();
  for (const host of said.registries) to.requestRegistry(host);
  for (const host of said.gitHosts) to.requestGitHost(host);
  if (said.gitPush) to.requestGitPush();
  if (said.anyLogin) to.requestAnyLogin();
  for (const host of said.httpHosts) to.requestHttpHost(host);
  for (const host of said.httpActions) to.requestHttpActions(host);
  if (said.exec) to.requestExec(said.exec);
  if (said.eviction) to.requestEviction(said.eviction);
  if (said.sendsSecrets) to.requestSendingSecrets();
}

function sendWebhook(options: WebhookOptions, to: wit.Webhook): void {
  for (const operation of options.on ?? []) to.on(operation);
  to.select(options.selector ?? "");
  to.selectNamespaces(options.namespaceSelector ?? "");
  if (options.failClosed) to.failClosed();
}
