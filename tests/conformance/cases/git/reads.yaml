# What the repository in ../../live/servers.rs holds, but for the size of `run`.
- read: gitCommit
  of: {url: "https://git.example/app.git", secret: login, refreshSeconds: 30, reference: main}
  answer: &head baabbc580c80542de4a90f97afbe8f361b7aaefd
- {read: gitCommit, of: {reference: missing}, problem: {reason: NotFound, message: no such branch}}
- {read: gitRefs, answer: {HEAD: *head, refs/heads/main: *head, refs/tags/old: &b fc0a33fe1dba39227fe1ac7a3675643be26957f5}}
- read: gitHistory
  of: {commit: *head, path: null, limit: 5}
  answer:
  - id: *head
    parents: [&c 37e8a529cf22dc199371f0bc1e91cca1a501568a, *b]
    name: A
    email: a@example.com
    time: 1700000000
    message: Merge
  - {id: *c, parents: [*b], name: C, email: c@example.com, time: 1650000000, message: Run}
  - &start {id: *b, name: B, email: b@example.com, time: 1600000000, message: Start}
- {read: gitHistory, of: {path: docs}, answer: [*start]}
- read: gitTree
  of: {commit: *head, path: ""}
  answer:
  - {path: docs/a.md, id: &text 4b04fff51468d8ab5201ab02b725dc477bc7cb45, size: 2}
  - {path: run, id: e69de29bb2d1d6434b8b29ae775ad8c2e48c5391, size: 5000000000, mode: "100755"}
- {read: gitFiles, of: {commit: *head, path: docs}, answer: [{path: docs/a.md, id: *text, content: é}]}
