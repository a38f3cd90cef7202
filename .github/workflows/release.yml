name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
          - { os: windows-latest, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET" && rustup default 1.95
      - run: scripts/package "$TARGET"
      - name: Archive the binary
        run: |
          mkdir -p out/npm out/archives stage
          find dist -name 'pi-bridge-[a-z]*.tgz' -exec cp {} out/npm \;
          tar -xzf out/npm/*.tgz -C stage --strip-components 1
          tar -czf "out/archives/pi-bridge-$GITHUB_REF_NAME-$TARGET.tar.gz" -C stage bin LICENSE NOTICE
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: out

  publish:
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          registry-url: https://registry.npmjs.org
      - uses: actions/download-artifact@v5
        with:
          path: ${{ runner.temp }}/out
          merge-multiple: true
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Attach the archives and their checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        working-directory: ${{ runner.temp }}/out/archives
        run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload --clobber "$GITHUB_REF_NAME" -- *
      - name: Publish the binaries, and only then the package that needs them
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          scripts/with-node tsc --project npm/client.json
          node npm/pack.mjs dist
          for tarball in "$RUNNER_TEMP"/out/npm/*.tgz ./dist/*.tgz; do
            name=$(basename "$tarball" "-${GITHUB_REF_NAME#v}.tgz")
            npm view "$name@${GITHUB_REF_NAME#v}" version || npm publish "$tarball"
          done
      - name: Publish the crates, which Cargo puts in order
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: cargo publish --locked --workspace
