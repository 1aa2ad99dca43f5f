apiVersion: conformance.rehook.dev/v1
kind: Trial
metadata:
  name: refusals
spec:
  url: https://git.example/app.git
