# What a user applied.
apiVersion: v1
kind: ConfigMap
metadata: {name: looked-up}
data: {text: from a look-up}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: contributed}
---
apiVersion: release-0-2-0.tests.rehook.dev/v1
kind: Keepsake
metadata: {name: heirloom}
spec: {text: from the spec}
