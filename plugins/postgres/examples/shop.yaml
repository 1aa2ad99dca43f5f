apiVersion: plugins.rehook.dev/v1alpha1
kind: Postgres
metadata:
  name: shop
spec:
  replicas: 1
  storage:
    size: 1Gi
---
apiVersion: plugins.rehook.dev/v1alpha1
kind: Database
metadata:
  name: orders
spec:
  postgres: shop
