global:
  tier: gold
# What the Pods run.
image: web:1
greeting: "Hello from {{ .Release.Name }}"
size: 1000000
labels:
  team: shop
  unset:
tags:
  archive: false
hot:
  enabled: false
tls: false
watchPods: false
securityContext: {}
extraDeploy: []
