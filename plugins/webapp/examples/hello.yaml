apiVersion: plugins.rehook.dev/v1alpha1
kind: WebApp
metadata:
  name: hello
spec:
  image: registry.example/hello:1.0
  replicas: 2
  config:
    GREETING: Hello, world
