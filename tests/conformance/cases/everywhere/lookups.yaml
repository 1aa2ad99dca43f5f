apiVersion: v1
kind: ConfigMap
metadata: {name: here, labels: {tier: web}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: elsewhere, namespace: other, labels: {tier: web}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hosts, namespace: rehook-system, labels: {tier: web}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: accounts, namespace: rehook-plugins, labels: {tier: web}}
