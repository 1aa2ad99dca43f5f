apiVersion: v2
name: rehook
description: One Kubernetes controller that hosts many reconcilers, each a WebAssembly component
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
