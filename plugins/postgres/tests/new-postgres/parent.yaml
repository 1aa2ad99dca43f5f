apiVersion: plugins.rehook.dev/v1alpha1
kind: Postgres
metadata: {name: shop}
