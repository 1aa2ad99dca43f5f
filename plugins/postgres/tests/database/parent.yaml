apiVersion: plugins.rehook.dev/v1alpha1
kind: Database
metadata: {name: orders}
spec: {postgres: shop, name: "it's orders"}
