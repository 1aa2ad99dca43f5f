# Needs the variable RELEASE_PREFIX, as HOST/PATH, and that registry's login in the secrets REGISTRY_USER and
# REGISTRY_PASSWORD.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  PREFIX: ${{ vars.RELEASE_PREFIX }}

jobs:
  build:
    strategy:
      matrix:
        include:
        - {arch: amd64, runner: ubuntu-24.04}
        - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    # Fat LTO alone takes about 15 minutes.
    timeout-minutes: 90
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - name: Check the settings and the tag
      run: |
        : "${PREFIX:?set the variable RELEASE_PREFIX}"
        version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
        [ "$GITHUB_REF_NAME" = "v$version" ] || { echo "the tag must be v$version" >&2; exit 1; }
    - name: Install Rust
      run: |
        rustup toolchain install 1.95 --profile minimal --target wasm32-unknown-unknown
        rustup default 1.95
    - run: cargo xtask dist
    - name: Build and push the image
      env:
        ARCH: ${{ matrix.arch }}
        REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
        REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      run: |
        image=$PREFIX/rehook:${GITHUB_REF_NAME#v}-$ARCH
        docker build --file Containerfile --tag "$image" target/dist
        docker login "${PREFIX%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
        docker push "$image"
    - uses: actions/upload-artifact@v4
      with:
        name: dist-${{ matrix.arch }}
        path: target/dist/*.tar.gz
        if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/download-artifact@v4
      with:
        pattern: dist-*
        merge-multiple: true
        path: assets
    - name: Log in
      env:
        REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
        REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      run: docker login "${PREFIX%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
    - name: Join the images
      run: |
        image=$PREFIX/rehook:${GITHUB_REF_NAME#v}
        docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
    - name: Push the plugins
      run: |
        mkdir dist
        tar -xzf assets/rehook-*-linux-x86_64.tar.gz -C dist --strip-components=1
        for module in dist/plugins/*.wasm; do
          dist/rehook push "$module" "oci://$PREFIX/plugins/$(basename "$module" .wasm):${GITHUB_REF_NAME#v}"
        done | tee assets/plugins.txt
    - name: Package the chart, with the image in place of the placeholder
      run: |
        sed -i -e '/# A placeholder/d' -e "s|rehook.example/rehook|$PREFIX/rehook|" deploy/chart/values.yaml
        helm package deploy/chart --destination assets
    - name: Create the release
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        (cd assets && sha256sum -- *) >SHA256SUMS
        gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes assets/* SHA256SUMS
