apiVersion: plugins.rehook.dev/v1alpha1
kind: Database
metadata: {name: orders, deletionTimestamp: "2025-01-01T00:00:00Z"}
spec: {postgres: shop, onDelete: Drop}
