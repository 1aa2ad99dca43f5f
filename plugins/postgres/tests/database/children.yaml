apiVersion: v1
kind: Secret
metadata: {name: orders-owner, uid: uid-of-secret, resourceVersion: "1"}
stringData: {password: never-seen}
