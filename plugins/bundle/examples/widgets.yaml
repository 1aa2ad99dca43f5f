apiVersion: plugins.rehook.dev/v1alpha1
kind: Bundle
metadata:
  name: widgets
spec:
  namespace: shop
  atomic: true
  deleteCrds: true
  resources:
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: shop
    - apiVersion: apiextensions.k8s.io/v1beta1
      kind: CustomResourceDefinition
      metadata:
        name: widgets.shop.example.com
      spec:
        group: shop.example.com
        version: v1
        names:
          kind: Widget
          plural: widgets
    - apiVersion: shop.example.com/v1
      kind: Widget
      metadata:
        name: first
      spec:
        colour: green
