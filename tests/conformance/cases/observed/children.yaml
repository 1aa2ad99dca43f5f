apiVersion: batch/v1
kind: Job
metadata: {name: failed}
spec:
  managedBy: example.com/nobody
  template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
status:
  startTime: 2025-01-01T00:00:00Z
  conditions:
  - {type: FailureTarget, status: "True", reason: BackoffLimitExceeded, message: it gave up}
  - {type: Failed, status: "True", reason: BackoffLimitExceeded, message: it gave up}
---
apiVersion: batch/v1
kind: Job
metadata: {name: running}
spec:
  managedBy: example.com/nobody
  template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: wide}
status: {phase: Active}
