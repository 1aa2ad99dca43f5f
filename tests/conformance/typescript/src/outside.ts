/** HTTP reads, actions, and the child options that came with them. */

import { type Descriptor, type Hook, kinds, type Piece, type PodReach } from "@rehook/sdk";

import { reason } from "./reading.js";
import { configMap, specUrl } from "./writing.js";

const secret = (name: string) => ({ apiVersion: "v1", kind: "Secret", metadata: { name } });

export function describe(plugin: Descriptor, eviction: PodReach): void {
  plugin.contributesTo(kinds.Deployment);
  plugin.requestRule({ apiGroups: ["apps"], resources: ["deployments/status"], verbs: ["patch"] });
  plugin.requestHttpHost("http.example");
  plugin.requestHttpActions("http.example");
  plugin.requestExec("children");
  plugin.requestEviction(eviction);
  plugin.requestSendingSecrets();
}

export const http: Hook = (seen, wanted) => {
  const [url, headers] = [specUrl(seen), { accept: "application/json" }];
  const item = seen.http(`${url}/item`, { headers, logIn: { secret: "login", how: "bearer" }, refreshSeconds: 30 });
  const [found, missing] = [item.get(), seen.http(`${url}/missing`).get()];
  wanted.setStatus({
    status: found.status,
    headers: found.headers,
    json: found.json(),
    missing: [missing.status, missing.text()],
    notJson: reason(() => missing.json()),
    broken: reason(() => seen.http(`${url}/broken`).get()),
    badUrl: reason(() => seen.http("item").get()),
  });
  const from = seen.http(`${url}/token`, { logIn: { secret: "login", how: "basic" } });
  wanted.apply(secret("filled"), { fill: { whole: { from }, part: { from, pointer: "/token" } } });
};

export const actions: Hook = (seen, wanted) => {
  const password = { secret: "account", key: "password" };
  const uri: Piece[] = ["db://app:", { ...password, encoding: "url" }, "@db"];
  wanted.apply(secret("account"), { generate: { passwords: { password: 24 } }, compose: { uri } });
  wanted.apply(configMap("gate"), { ready: { state: "pending", why: "shut" } });
  const rollWith = { group: "members", atOnce: 2 };
  wanted.apply(configMap("first"), { stage: 1, rollWith, recreateKeepingDependents: true });
  const theirs = { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "theirs" } };
  wanted.contribute({ ...theirs, status: { collisionCount: 1 } }, { stage: 1, withStatus: true });

  const [url, headers] = [`${specUrl(seen)}/users`, { "content-type": "application/json" }];
  const to = seen.http(url, { headers, logIn: { secret: "login", how: { header: "x-token" } } });
  const body: Piece[] = ['{"password":"', { ...password, encoding: "json-string" }, '"}'];
  wanted.send("create", { method: "POST", to, body }, { stage: 1, atMostOnce: true, timeLimitSeconds: 10 });
  const logins = { mutual: "client-certificate", oauth: "client-credentials", open: "anonymous" } as const;
  for (const [key, how] of Object.entries(logins)) {
    const to = seen.http(url, { logIn: { secret: "login", how } });
    wanted.send(key, { method: "DELETE", to }, { stage: 1, destructive: true, acceptCodes: [404, 410] });
  }
  const input: Piece[] = [password, "\n", { ...password, encoding: "base64" }];
  const command = ["psql", "-f", "-"];
  wanted.exec("grant", { pod: "db-0", container: "db", command, input }, { stage: 1, repeatSeconds: 600 });
  wanted.exec("probe", { pod: "db-0", command: ["true"] }, { stage: 2, hideOutput: true });
  wanted.evict("restart", { pod: "db-1", uid: "uid-1", namespace: "other" }, { stage: 2 });

  const outcomes = ["create", "mutual", "grant", "probe", "restart"].flatMap((key) => {
    const it = seen.outcomeOf(key);
    return it ? [[key, it.progress, it.code, it.output, it.message, it.time.getTime() / 1000]] : [];
  });
  wanted.setStatus({ outcomes });
};
