apiVersion: plugins.rehook.dev/v1alpha1
kind: Postgres
metadata: {name: shop, uid: uid-of-shop}
status: {secret: shop-superuser, started: true}
