status:
  badApiVersion: InvalidRequest
  badApiVersionOfKind: InvalidRequest
  badCommit: InvalidRequest
  badFunction: UnknownImage
  badImage: InvalidRequest
  badName: InvalidRequest
  badNamespace: InvalidRequest
  badNamespaceOfList: InvalidRequest
  badPullSecret: InvalidRequest
  badUrl: InvalidRequest
  hostsNamespace: NotGranted
  otherGitHost: NotGranted
  otherPullSecret: NotGranted
  otherRegistry: NotGranted
