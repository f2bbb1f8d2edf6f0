version: "2"

run:
  build-tags: [all]

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - durationcheck
    - errchkjson
    - errorlint
    - exhaustive
    - forcetypeassert
    - gocognit
    - gocritic
    - gosec
    - misspell
    - nilerr
    - nilnil
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    errcheck:
      exclude-functions: ["(io.Closer).Close", "(*os.File).Close", "os.RemoveAll"]
    depguard:
      rules:
        terraform-stays-in-provider:
          files: ["!**/internal/provider/**"]
          deny:
            - {pkg: github.com/hashicorp/terraform, desc: only internal/provider knows Terraform}
        sandbox-stays-out-of-the-binary:
          files: ["!$test", "!**/internal/sandbox/**"]
          deny:
            - {pkg: github.com/idp-bridge/terraform-provider-idp/internal/sandbox, desc: the provider never links the sandbox}
            - {pkg: k8s.io/client-go/kubernetes, desc: typed clients double the size of the binary}
        # Go forbids cycles, and the packages above import these. What is left to check is that
        # the systems do not import each other.
        systems-stay-apart:
          files: ["**/internal/spaces/*.go", "**/internal/argocd/*.go", "**/internal/fleet/*.go"]
          deny:
            - {pkg: github.com/idp-bridge/terraform-provider-idp/internal/spaces, desc: systems meet only in internal/provider}
            - {pkg: github.com/idp-bridge/terraform-provider-idp/internal/argocd, desc: systems meet only in internal/provider}
            - {pkg: github.com/idp-bridge/terraform-provider-idp/internal/fleet, desc: systems meet only in internal/provider}
  exclusions:
    rules:
      # The sandbox and the tests run programs and open files by name, and make throwaway credentials.
      - path: (internal/sandbox/|_test\.go)
        linters: [gosec]
      # These implement mapping through a type parameter, which unparam does not see.
      - path: internal/provider/
        text: \.(absorb|prepare) - result
        linters: [unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/idp-bridge/terraform-provider-idp]
