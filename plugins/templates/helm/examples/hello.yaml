apiVersion: example.com/v1alpha1
kind: MyPlugin
metadata:
  name: hello
# The values that differ from chart/values.yaml.
spec: {}
