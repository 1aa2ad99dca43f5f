apiVersion: serverless.kyma-project.io/v1alpha2
kind: Function
metadata:
  name: hello-node
spec:
  runtime: nodejs18
  source:
    inline:
      source: |
        exports.main = () => "hello";
