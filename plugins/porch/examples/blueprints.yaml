apiVersion: config.porch.kpt.dev/v1alpha1
kind: Repository
metadata:
  name: blueprints
spec:
  type: git
  git:
    repo: https://git.example.com/platform/blueprints.git
    createBranch: true
    secretRef:
      name: git-login
---
apiVersion: porch.kpt.dev/v1alpha1
kind: PackageRevision
metadata:
  name: basens-ws1
spec:
  repository: blueprints
  packageName: basens
  workspaceName: ws1
  tasks:
    - type: init
      init:
        description: A namespace and what it starts with
