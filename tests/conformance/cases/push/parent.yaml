apiVersion: conformance.rehook.dev/v1
kind: Trial
metadata:
  name: push
spec:
  url: https://git.example/app.git
