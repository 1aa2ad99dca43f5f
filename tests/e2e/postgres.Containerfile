# The servers of the postgres plugin in `cargo xtask e2e`, and their client.
FROM debian:trixie-slim

# hadolint ignore=DL3008
RUN mkdir /etc/postgresql-common \
    && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.conf \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends postgresql \
    && rm -rf /var/lib/apt/lists/* \
    && ln -s /usr/lib/postgresql/*/bin /usr/lib/postgresql/bin

ENV PATH=/usr/lib/postgresql/bin:/usr/bin:/bin
