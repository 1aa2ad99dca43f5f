# The image rehook.example/rehook is a placeholder: replace it in an overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../crds
- rbac.yaml
- host.yaml
