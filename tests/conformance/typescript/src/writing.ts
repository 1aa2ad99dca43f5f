/** Each hook returns one family of results. */

import { type Generated, type Hook, kinds, type KubeObject, ref } from "@rehook/sdk";

export function configMap(name: string): KubeObject {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: { name } };
}

const named = (name: string, namespace?: string) => ref(kinds.ConfigMap, name, namespace);

export const children: Hook = (_, wanted) => {
  wanted.apply(configMap("late"), { stage: 2, ready: { whenCondition: "Available" }, disposal: "delete" });
  wanted.apply(configMap("plain"));
  wanted.apply(configMap("retained"), { ready: "whenApplied", disposal: "retain", adopt: true });
  wanted.apply(configMap("shared"), { shared: true, ready: { state: "ready" } });
  wanted.apply(configMap("owned"), { ownedBy: named("plain"), alsoOwnedBy: [named("retained"), named("shared")] });
  wanted.apply(configMap("pending"), { ready: { state: "pending", why: "soon" }, recreate: true });
  wanted.apply(configMap("failed"), { ready: { state: "failed", why: "never" }, slot: { pool: "builds", limit: 3 } });
  wanted.apply(configMap("loud"), {
    initialOnly: ["/data/name"],
    events: {
      created: { reason: "Created", message: "made" },
      updated: { reason: "Updated", message: "changed" },
      createFailed: { type: "Warning", reason: "CreateFailed", message: "not made" },
      updateFailed: { type: "Warning", reason: "UpdateFailed", message: "not changed" },
    },
  });
  wanted.keep(named("kept", "other"), { stage: 1 });
  const metadata = { name: "default", labels: { a: "b" } };
  wanted.contribute({ apiVersion: "v1", kind: "ServiceAccount", metadata }, { stage: 1 });
  wanted.offer(named("offered"));
  wanted.dispose(named("spared"), "retain");
  wanted.dispose(named("doomed"), "delete");
};

export const secrets: Hook = (_, wanted) => {
  const secret = (name: string, generate: Generated) => {
    wanted.apply({ apiVersion: "v1", kind: "Secret", metadata: { name } }, { generate });
  };
  secret("login", {
    passwords: { password: 24 },
    keyPairs: [{ privateKey: "id", publicKey: "id.pub", algorithm: "ed25519" }],
    rotateOn: "1",
  });
  secret("authority", { certificate: { usage: "authority", commonName: "root" } });
  const issued = { issuer: "authority", validSeconds: 3600 };
  const dnsNames = ["a.example", "*.b.example"];
  secret("server", {
    certificate: { ...issued, usage: "server", commonName: "server", dnsNames, algorithm: "rsa2048" },
  });
  secret("client", { certificate: { ...issued, usage: "client", commonName: "client" } });
};

export const reports: Hook = (seen, wanted) => {
  wanted.setStatus({ text: "<é> & \u{1f600}\n", numbers: [0, -1, 1.5, 2 ** 32], nested: { yes: true } });
  wanted.setCondition({ type: "Healthy", status: false, reason: "Replaced" });
  wanted.setCondition({ type: "Healthy", status: true, reason: "Fine" });
  wanted.setCondition({ type: "Degraded", status: false, reason: "Whole", message: "nothing is missing" });
  wanted.setCondition({ type: "Reachable", status: "Unknown", reason: "NotProbed" });
  wanted.setLabel("example.com/kind", seen.parent().kind);
  wanted.setAnnotation("example.com/note", "a note");
  wanted.emit({ reason: "Noted", message: "about the parent" });
  wanted.emit({ type: "Warning", reason: "Odd", message: "about another", about: named("odd") });
  wanted.runAgainAfter({ seconds: 30 });
  wanted.runAgainAfter({ seconds: 90 });
};

/** The repository or server that the parent names. */
export const specUrl = (seen: Parameters<Hook>[0]) => seen.parent<{ spec: { url: string } }>().spec.url;

export const push: Hook = (seen, wanted) => {
  const by = (message: string) => ({ name: "A", email: "a@example.com", time: new Date(1_700_000_000_000), message });
  const changes = [
    { path: "a.txt", content: "text" },
    { path: "a.bin", content: Uint8Array.of(0, 255) },
  ];
  wanted.push(seen.repository(specUrl(seen), { secret: "login" }), {
    commits: [
      { authorship: by("first"), changes },
      { parent: 0, authorship: by("second"), changes: [{ path: "a.txt", content: null }] },
    ],
    refs: [
      { name: "refs/heads/new", expected: null, target: 1 },
      { name: "refs/tags/old", expected: "fc0a33fe1dba39227fe1ac7a3675643be26957f5", target: null },
    ],
  });
};
