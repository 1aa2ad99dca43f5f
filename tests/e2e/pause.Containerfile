# Holds each Pod's namespaces on the node of `cargo xtask e2e`, which can pull no image.
FROM scratch
COPY busybox /
USER 65532:65532
ENTRYPOINT ["/busybox", "sleep", "2147483647"]
