children:
- apply:
    apiVersion: v1
    data:
      part: dW5zZWVu
      whole: eyJ0b2tlbiI6InVuc2VlbiJ9
    kind: Secret
    metadata:
      name: filled
      namespace: default
status:
  badUrl: InvalidRequest
  broken: Unavailable
  headers:
    content-type: application/json
  json:
    name: é
    sizes:
    - 1
    - 2
  missing:
  - 404
  - no such item
  notJson: InvalidResponse
  status: 200
