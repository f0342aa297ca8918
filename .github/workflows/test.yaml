name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    name: Node ${{ matrix.node }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - uses: actions/setup-go@v6
        with:
          go-version-file: test/clients/go/go.mod
          cache-dependency-path: test/clients/go/go.sum
      # The tests install the control plane, Helm and actionlint with it.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
      - run: npm run test:slow

  image:
    name: Image ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    strategy:
      matrix:
        target: [server, drop-in]
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: docker build --target "$TARGET" --tag cozy-apiserver .
      - run: docker run --rm --read-only --cap-drop ALL cozy-apiserver --version
