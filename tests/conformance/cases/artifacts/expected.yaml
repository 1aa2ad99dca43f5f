status:
  absent: true
  digest: sha256:c74b55b2941dee739480044dc350376310f39dadb9b14d6af9e0273878d815ff
  file: from all layers
  fileInLayer: from one layer
  layer:
  - 0
  - 255
  - 16
  manifest:
    annotations: {}
    config:
      digest: sha256:9d99a75171aea000c711b34c0e5e3f28d3d537dd99d110eafbfbc2bd8e52c2bf
      mediaType: application/vnd.oci.image.config.v1+json
      size: 37
    layers:
    - digest: sha256:2da45f2cd1f9c8e69a67abf7a6b26c282533d0a7686787a9533265418680d4d2
      mediaType: application/octet-stream
      size: 3
    - digest: sha256:242eba8c888707ff98a85485115ae0e70f1d6b08184167b98119a5f30f58cc5b
      mediaType: application/vnd.oci.image.layer.v1.tar
      size: 2048
    - digest: sha256:309ccf709d3f8ca5a6d3fbb92d6fb74330918bb0ed9e72dd63b5dcea6e72c37a
      mediaType: application/vnd.oci.image.layer.v1.tar
      size: 2048
    mediaType: application/vnd.oci.image.manifest.v1+json
    schemaVersion: 2
  uncached: NotFound
