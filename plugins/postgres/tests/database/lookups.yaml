apiVersion: plugins.rehook.dev/v1alpha1
kind: Postgres
metadata: {name: shop, uid: uid-of-shop}
status: {secret: shop-superuser, started: true}
---
apiVersion: v1
kind: Secret
metadata: {name: shop-ca}
stringData:
  tls.crt: |
    -----BEGIN CERTIFICATE-----
    AAAA
    -----END CERTIFICATE-----
