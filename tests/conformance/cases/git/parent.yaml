apiVersion: conformance.rehook.dev/v1
kind: Trial
metadata:
  name: git
spec:
  url: https://git.example/app.git
