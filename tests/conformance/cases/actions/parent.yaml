apiVersion: conformance.rehook.dev/v1
kind: Trial
metadata:
  name: actions
spec:
  url: https://http.example
