name: test

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * 1"
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/terraform-provider-idp
          key: programs-${{ hashFiles('internal/sandbox/programs/programs.go', 'internal/sandbox/modules/*/go.mod', 'internal/sandbox/modules/upjet/**') }}
      - run: .ci/run
        shell: bash -el {0}
      - if: github.event_name == 'schedule' || github.ref_type == 'tag'
        run: make test-all
        shell: bash -el {0}
