apiVersion: plugins.rehook.dev/v1alpha1
kind: Postgres
metadata: {name: shop, deletionTimestamp: "2025-01-01T00:00:00Z"}
status: {secret: shop-superuser, started: true}
