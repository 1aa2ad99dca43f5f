apiVersion: conformance.rehook.dev/v1
kind: Trial
metadata:
  name: everywhere
