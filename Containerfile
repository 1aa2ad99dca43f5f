# Packs a finished release build, as that takes about 15 minutes:
#
#   cargo xtask dist
#   docker build --file Containerfile --tag rehook.example/rehook:0.1.0 target/dist
FROM debian:trixie-slim

# Debian drops superseded versions, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/*

# ssh refuses to run without a passwd entry. The home is /tmp, as the chart makes the root read-only.
RUN groupadd --gid 65532 rehook \
    && useradd --no-log-init --uid 65532 --gid 65532 --home-dir /tmp --no-create-home rehook \
    && install -d -o 65532 -g 65532 -m 0700 /var/cache/rehook

COPY rehook /usr/local/bin/rehook
USER 65532:65532
ENV HOME=/tmp REHOOK_CACHE_DIR=/var/cache/rehook/host

# Fails the build if the binary needs a newer C library, or is for another machine.
RUN ["rehook", "--help"]

# tini reaps what a killed git leaves behind.
ENTRYPOINT ["tini", "--", "rehook"]
CMD ["run"]
