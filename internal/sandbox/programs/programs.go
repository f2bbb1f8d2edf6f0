// Package programs fetches or builds the pinned programs that the sandbox, the tests and the make
// targets run. It keeps them in a cache outside the checkout.
package programs

import "path/filepath"

// Program is one executable and the ways to get it.
type Program struct {
	// Name is the executable's.
	Name string
	// conda lists the conda-forge packages of the environment that has it.
	conda []string
	// module, if set, builds it where there is no conda package or no conda client.
	module *module
}

var servers = []string{"kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16", "redis-server=8.8.0"}

// Argo CD 2.14 cannot drive Helm 4.
var renderers = []string{"kubernetes-helm=3.15.1", "kustomize=5.4.3"}

const kubernetesVersion = "-X k8s.io/component-base/version.gitVersion=v1.34.2"

// The pinned programs.
var (
	Etcd              = Program{"etcd", servers, &module{dir: "kubernetes", pkg: "go.etcd.io/etcd/server/v3"}}
	APIServer         = Program{"kube-apiserver", servers, &module{dir: "kubernetes", pkg: "k8s.io/kubernetes/cmd/kube-apiserver", ldflags: kubernetesVersion}}
	ControllerManager = Program{"kube-controller-manager", servers, &module{dir: "kubernetes", pkg: "k8s.io/kubernetes/cmd/kube-controller-manager", ldflags: kubernetesVersion}}
	Kubectl           = Program{Name: "kubectl", conda: servers}
	Redis             = Program{Name: "redis-server", conda: servers}
	Helm              = Program{Name: "helm", conda: renderers}
	Kustomize         = Program{Name: "kustomize", conda: renderers}
	Git               = Program{Name: "git"}
	Vault             = Program{Name: "vault", conda: []string{"vault=2.0.1"}}

	Terraform       = Program{Name: "terraform", conda: []string{"terraform=1.15.5"}}
	OldestTerraform = Program{Name: "terraform", conda: []string{"terraform=1.5.7"}}
	OpenTofu        = Program{Name: "tofu", conda: []string{"opentofu=1.11.5"}}

	// Each of these is a filesystem mirror, which MirrorOf returns.
	KubernetesProvider = Program{Name: "terraform-provider-kubernetes", conda: []string{"terraform-provider-kubernetes=3.1.0"}}
	LocalProvider      = Program{Name: "terraform-provider-local", conda: []string{"terraform-provider-local=2.9.0"}}
	VaultProvider      = Program{Name: "terraform-provider-vault", conda: []string{"terraform-provider-vault=5.9.0"}}

	ArgoCD2    = argoCD("argocd2", "github.com/argoproj/argo-cd/v2", "2.14.21")
	ArgoCD3    = argoCD("argocd3", "github.com/argoproj/argo-cd/v3", "3.2.6")
	Crossplane = Program{Name: "crossplane", module: &module{
		dir: "crossplane", path: "github.com/crossplane/crossplane/v2", pkg: "github.com/crossplane/crossplane/v2/cmd/crossplane", toolchain: "go1.27.3",
		// Its metrics and health listeners have no flag for their address.
		edit: &edit{file: filepath.Join("cmd", "crossplane", "core", "core.go"), from: `":%d"`, to: `"127.0.0.1:%d"`},
	}}
	UpjetProvider = Program{Name: "upjet-provider-vault", module: &module{dir: "upjet", pkg: filepath.Join("provider", "main.go"), generate: generateUpjet}}

	Lint       = Program{Name: "golangci-lint", conda: []string{"golangci-lint=2.12.2"}}
	Actionlint = Program{Name: "actionlint", conda: []string{"actionlint=1.7.12"}}
	GoReleaser = Program{Name: "goreleaser", conda: []string{"goreleaser=2.11.2"}}
	GPG        = Program{Name: "gpg", conda: []string{"gnupg=2.5.18"}}
	Docs       = Program{Name: "tfplugindocs", module: &module{dir: "tfplugindocs", pkg: "github.com/hashicorp/terraform-plugin-docs/cmd/tfplugindocs"}}
)

func argoCD(dir, path, version string) Program {
	return Program{Name: "argocd", module: &module{
		dir: dir, path: path, pkg: ".", ldflags: "-X " + path + "/common.version=" + version,
		// The application controller's metrics listener has no flag for its address.
		edit: &edit{file: filepath.Join("controller", "appcontroller.go"), from: `"0.0.0.0:%d"`, to: `"127.0.0.1:%d"`},
	}}
}
