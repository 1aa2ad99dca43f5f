children:
- apply:
    apiVersion: v1
    data:
      name: farewell
    kind: ConfigMap
    metadata:
      name: farewell
      namespace: default
  keepNulls: true
pruneWhileWaiting: true
wait:
  message: it is not said yet
  reason: SayingFarewell
