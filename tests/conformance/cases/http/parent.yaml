apiVersion: conformance.rehook.dev/v1
kind: Trial
metadata:
  name: http
spec:
  url: https://http.example
