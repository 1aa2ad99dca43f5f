# The server of the WebApps in `cargo xtask e2e`.
FROM scratch
COPY busybox web.sh /
USER 65532:65532
ENTRYPOINT ["/busybox", "sh", "/web.sh"]
