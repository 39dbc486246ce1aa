name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  vulnerabilities:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: stable # the standard library is judged too
      - run: go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./...

  dist:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make dist
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends lintian
      - run: lintian --profile debian --fail-on error,warning dist/*.deb

  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the readers that tests compare with
        run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends default-jdk-headless python3 python3-yaml
      - name: Install nginx and D-Bus, and let tests have mounts of their own
        run: sudo apt-get install --yes --no-install-recommends dbus-daemon nginx && sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0
      - name: Lint and test
        run: .ci/run
        env:
          CHROME: google-chrome # the runner has it, and Ubuntu's chromium is a snap
          CORPUS: "" # the sample files belong to other projects, and are not in this repository
