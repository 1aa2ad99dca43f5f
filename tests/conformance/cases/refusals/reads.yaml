# Each read has an answer, and is refused all the same.
- {read: object, answer: null}
- {read: list, answer: []}
- {read: kind, of: {apiVersion: a/b/c}, answer: null}
- {read: artifactDigest, answer: "sha256:abc"}
- {read: gitRefs, answer: {}}
- {read: gitTree, answer: []}
- {read: function, answer: {resourceList: ""}}
