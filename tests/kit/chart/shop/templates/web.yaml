{{- $name := include "names.full" . }}
{{- $claim := printf "%s-data" $name }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $claim }}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: on-demand
  resources: {requests: {storage: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
spec:
  selector: {matchLabels: {app: {{ $name }} }}
  template:
    metadata:
      labels: {app: {{ $name }} }
    spec:
      securityContext: {{ toJson .Values.securityContext }}
      containers: [{name: web, image: {{ quote .Values.image }} }]
      volumes: [{name: data, persistentVolumeClaim: {claimName: {{ $claim }} }}]
{{- if .Values.watchPods }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
rules:
- {apiGroups: [""], resources: [pods], verbs: [watch]}
---
apiVersion: shop.tests.rehook.dev/v1
kind: Coupon
metadata:
  name: {{ $name }}
  annotations: {helm.sh/resource-policy: keep}
{{- end }}
