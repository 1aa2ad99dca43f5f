status:
  absent: true
  all:
  - a
  - b
  badSelector: InvalidRequest
  elsewhere:
    key: elsewhere
  here:
    key: here
  hidden:
    key: PGhpZGRlbjogbmVlZHMgc2VjcmV0czogcmVhZD4gMWNkN2E2NmUtMzI0Yi0zZDczLTkxMGEtNDRjZWUyODViMGUx
  namespaces:
  - namespaces
  - false
  notGranted: NotGranted
  revealed:
    key: dmFsdWU=
  selected:
  - a
  - c
  unserved: true
