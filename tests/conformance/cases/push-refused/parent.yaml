apiVersion: conformance.rehook.dev/v1
kind: Trial
metadata:
  name: push
spec:
  url: https://127.0.0.1:1/app.git
