apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: waiting
spec:
  replicas: 0
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec: {containers: [{name: a, image: a}]}
