failure:
  message: a parent in default reaches only that namespace; stay there, or grant spec.grants.crossNamespace
  reason: NotGranted
