apiVersion: sources.triggermesh.io/v1alpha1
kind: AWSSQSSource
metadata:
  name: orders
spec:
  arn: arn:aws:sqs:eu-west-1:111122223333:orders
  credentials:
    accessKeyID:
      valueFromSecret: { name: aws, key: id }
    secretAccessKey:
      valueFromSecret: { name: aws, key: secret }
  sink:
    ref: { apiVersion: v1, kind: Service, name: shop }
    uri: /events
