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
    # Each rule lists what its packages may import of ours. CONTRIBUTING.md has the picture.
    depguard:
      rules:
        terraform-stays-in-provider:
          files: ["!**/internal/provider/**", "!**/internal/acceptance/**", "!**/internal/sandbox/cmd/{floor,replay}/**"]
          deny:
            - {pkg: github.com/hashicorp/terraform, desc: only internal/provider knows Terraform}
        test-support-stays-out-of-the-binary:
          files: ["!$test", "!**/internal/sandbox/**", "!**/kubetest/**", "!**/clusterstest/**", "!**/handlertest/**", "!**/mappingtest/**"]
          deny:
            - {pkg: github.com/idp-bridge/terraform-provider-idp/internal/sandbox, desc: the provider never links the sandbox}
            - {pkg: github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest, desc: it is for tests}
            - {pkg: github.com/idp-bridge/terraform-provider-idp/internal/kube/mappingtest, desc: it is for tests}
            - {pkg: github.com/idp-bridge/terraform-provider-idp/internal/kube/handlertest, desc: it is for tests}
            - {pkg: github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest, desc: it is for tests}
            - {pkg: k8s.io/client-go/kubernetes, desc: typed clients double the size of the binary}
        kube:
          list-mode: lax
          files: ["**/internal/kube/*.go", "!$test"]
          deny: &ours
            - {pkg: github.com/idp-bridge/terraform-provider-idp/internal/, desc: imports point down the layers in CONTRIBUTING.md}
        kinds-and-specs:
          list-mode: lax
          files: ["**/internal/kinds/*.go", "**/internal/specs/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
        upjet:
          list-mode: lax
          files: ["**/internal/crossplane/upjet/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
        redact:
          list-mode: lax
          files: ["**/internal/redact/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
        clusters:
          list-mode: lax
          files: ["**/internal/clusters/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
        gitrepo:
          list-mode: lax
          files: ["**/internal/gitrepo/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
        healthcheck:
          list-mode: lax
          files: ["**/internal/healthcheck/*.go", "!$test"]
          deny: *ours
        readiness:
          list-mode: lax
          files: ["**/internal/readiness/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/healthcheck$
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
        notify:
          list-mode: lax
          files: ["**/internal/notify/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
        lifecycle:
          list-mode: lax
          files: ["**/internal/lifecycle/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
        systems:
          list-mode: lax
          files: ["**/internal/argocd/*.go", "**/internal/spaces/*.go", "**/internal/fleet/*.go", "**/internal/cascade/*.go", "**/internal/gitops/*.go", "**/internal/secretsync/*.go", "**/internal/bundle/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
            - github.com/idp-bridge/terraform-provider-idp/internal/specs$
            - github.com/idp-bridge/terraform-provider-idp/internal/crossplane$
        crossplane:
          list-mode: lax
          files: ["**/internal/crossplane/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
            - github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet$
        argocd-parts:
          list-mode: lax
          files: ["**/internal/argocd/*/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
            - github.com/idp-bridge/terraform-provider-idp/internal/argocd$
        carrier:
          list-mode: lax
          files: ["**/internal/gitops/carrier/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
            - github.com/idp-bridge/terraform-provider-idp/internal/argocd$
            - github.com/idp-bridge/terraform-provider-idp/internal/gitops$
            - github.com/idp-bridge/terraform-provider-idp/internal/gitrepo$
        inventory:
          list-mode: lax
          files: ["**/internal/inventory/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
            - github.com/idp-bridge/terraform-provider-idp/internal/argocd$
            - github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap
            - github.com/idp-bridge/terraform-provider-idp/internal/gitops$
            - github.com/idp-bridge/terraform-provider-idp/internal/spaces$
        preflight:
          list-mode: lax
          files: ["**/internal/preflight/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
            - github.com/idp-bridge/terraform-provider-idp/internal/argocd$
            - github.com/idp-bridge/terraform-provider-idp/internal/argocd/settings
        tfschema:
          list-mode: lax
          files: ["**/internal/provider/tfschema/*.go", "**/internal/provider/otherstate/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
        engine:
          list-mode: lax
          files: ["**/internal/provider/engine/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate
            - github.com/idp-bridge/terraform-provider-idp/internal/notify$
        tfspaces:
          list-mode: lax
          files: ["**/internal/provider/tfspaces/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/engine
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate
            - github.com/idp-bridge/terraform-provider-idp/internal/spaces
        tfargocd:
          list-mode: lax
          files: ["**/internal/provider/tfargocd/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/engine
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate
            - github.com/idp-bridge/terraform-provider-idp/internal/argocd$
            - github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap
            - github.com/idp-bridge/terraform-provider-idp/internal/argocd/settings
            - github.com/idp-bridge/terraform-provider-idp/internal/preflight
        tfinventory:
          list-mode: lax
          files: ["**/internal/provider/tfinventory/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/engine
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema
            - github.com/idp-bridge/terraform-provider-idp/internal/inventory$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
        tfcrossplane:
          list-mode: lax
          files: ["**/internal/provider/tfcrossplane/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/engine
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema
            - github.com/idp-bridge/terraform-provider-idp/internal/crossplane
        tffleet:
          list-mode: lax
          files: ["**/internal/provider/tffleet/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/engine
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate
            - github.com/idp-bridge/terraform-provider-idp/internal/fleet
        tfkube:
          list-mode: lax
          files: ["**/internal/provider/tfkube/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/idp-bridge/terraform-provider-idp/internal/kube$
            - github.com/idp-bridge/terraform-provider-idp/internal/kinds$
            - github.com/idp-bridge/terraform-provider-idp/internal/redact$
            - github.com/idp-bridge/terraform-provider-idp/internal/clusters$
            - github.com/idp-bridge/terraform-provider-idp/internal/readiness$
            - github.com/idp-bridge/terraform-provider-idp/internal/lifecycle$
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/engine
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema
            - github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate
            - github.com/idp-bridge/terraform-provider-idp/internal/secretsync
            - github.com/idp-bridge/terraform-provider-idp/internal/bundle
            - github.com/idp-bridge/terraform-provider-idp/internal/argocd$
        test-support:
          list-mode: lax
          files: ["**/internal/sandbox/**", "!**/internal/sandbox/cmd/replay/**", "**/internal/kube/*/*.go", "**/internal/clusters/*/*.go", "!$test"]
          deny:
            - {pkg: github.com/idp-bridge/terraform-provider-idp/internal/provider, desc: test support is below the provider}
        packages-with-no-rule:
          list-mode: lax
          files:
            - "**/internal/**"
            - "!$test"
            - "!**/internal/{kube,clusters,argocd,sandbox}/**"
            - "!**/internal/{kinds,specs,redact,readiness,notify,lifecycle,spaces,fleet,cascade,gitops,gitrepo,secretsync,bundle,preflight,provider}/*.go"
            - "!**/internal/gitops/carrier/*.go"
            - "!**/internal/{crossplane,crossplane/upjet}/*.go"
            - "!**/internal/provider/{tfschema,otherstate,engine,tfspaces,tfargocd,tfcrossplane,tffleet,tfkube}/*.go"
            - "!**/internal/{inventory,provider/tfinventory}/*.go"
          deny: *ours
  exclusions:
    rules:
      # The sandbox and the tests run programs and open files by name, and make throwaway credentials.
      - path: (internal/sandbox/|_test\.go)
        linters: [gosec]
      # These implement the engine's mapping through a type parameter, which unparam does not see.
      - path: internal/provider/
        text: \.FromObject - result
        linters: [unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/idp-bridge/terraform-provider-idp]
