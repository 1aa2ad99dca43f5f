actions:
- atMostOnce: true
  input:
  - "{\"password\":\""
  - encoding: jsonString
    key: password
    secret: account
  - "\"}"
  key: create
  send:
    headers:
    - - content-type
      - application/json
    login:
      header: x-token
    method: POST
    secret: login
    url: https://http.example/users
  stage: 1
  timeLimit: 10
- acceptCodes:
  - 404
  - 410
  destructive: true
  key: mutual
  send:
    login: clientCertificate
    method: DELETE
    secret: login
    url: https://http.example/users
  stage: 1
- acceptCodes:
  - 404
  - 410
  destructive: true
  key: oauth
  send:
    login: clientCredentials
    method: DELETE
    secret: login
    url: https://http.example/users
  stage: 1
- acceptCodes:
  - 404
  - 410
  destructive: true
  key: open
  send:
    login: anonymous
    method: DELETE
    secret: login
    url: https://http.example/users
  stage: 1
- exec:
    command:
    - psql
    - "-f"
    - "-"
    container: db
    pod: db-0
  input:
  - encoding: plain
    key: password
    secret: account
  - "\n"
  - encoding: base64
    key: password
    secret: account
  key: grant
  repeatEvery: 600
  stage: 1
- exec:
    command:
    - "true"
    pod: db-0
  hideOutput: true
  key: probe
  stage: 2
- evict:
    pod: db-1
    uid: uid-1
  key: restart
  namespace: other
  stage: 2
children:
- apply:
    apiVersion: v1
    kind: Secret
    metadata:
      name: account
      namespace: default
  compose:
    uri:
    - "db://app:"
    - encoding: url
      key: password
      secret: account
    - "@db"
  generate:
  - password:
      key: password
      length: 24
- apply:
    apiVersion: v1
    data:
      name: gate
    kind: ConfigMap
    metadata:
      name: gate
      namespace: default
  readyWhen:
    pending: shut
- apply:
    apiVersion: v1
    data:
      name: first
    kind: ConfigMap
    metadata:
      name: first
      namespace: default
  keepDependents: true
  recreate: true
  rollWith:
    atOnce: 2
    group: members
  stage: 1
- contribute:
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: theirs
      namespace: default
    status:
      collisionCount: 1
  stage: 1
  withStatus: true
status:
  outcomes:
  - - create
    - unknown
    - null
    - null
    - the host stopped
    - 1700000000
  - - mutual
    - failed
    - 500
    - null
    - it answered 500
    - 1700000001
  - - grant
    - succeeded
    - 0
    - GRANT
    - ""
    - 5000000000
  - - probe
    - running
    - null
    - null
    - ""
    - 1700000003
