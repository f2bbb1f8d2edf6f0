// Package config describes a small Crossplane provider for Vault, to Upjet's generator and to the
// controllers that it generates. Its kinds are set up as those of the AWS, GCP and Azure providers are.
package config

import (
	"maps"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/feature"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	upjet "github.com/crossplane/upjet/v2/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const modulePath = "github.com/idp-bridge/terraform-provider-idp/internal/sandbox/modules/upjet"

// EnableBetaManagementPolicies is the name under which the generated controllers look for the flag.
const EnableBetaManagementPolicies = feature.EnableBetaManagementPolicies

// onCLIEngine lists the types for which Upjet runs terraform with the real Vault provider.
var onCLIEngine = []string{"vault_auth_backend", "vault_approle_auth_backend_role", "vault_kv_secret_v2"}

// Providers returns the cluster-scoped and the namespaced kinds. schema is the output of terraform providers schema -json.
func Providers(schema []byte) (cluster, namespaced *upjet.Provider, err error) {
	if cluster, err = newProvider(schema, "vault.example.com"); err != nil {
		return nil, nil, err
	}
	namespaced, err = newProvider(schema, "vault.m.example.com")
	return cluster, namespaced, err
}

func newProvider(schema []byte, rootGroup string) (*upjet.Provider, error) {
	sdk, err := sdkProvider(schema)
	if err != nil {
		return nil, err
	}
	const noRegistryDocs = "resources: {}"
	provider := upjet.NewProvider(schema, "vault", modulePath, []byte(noRegistryDocs),
		upjet.WithRootGroup(rootGroup),
		upjet.WithFeaturesPackage("config"),
		// There is no ProviderConfig: Vault's address and token come from the environment.
		upjet.WithBasePackages(upjet.BasePackages{}),
		upjet.WithIncludeList(exactly(onCLIEngine)),
		upjet.WithTerraformPluginSDKIncludeList(exactly(slices.Collect(maps.Keys(onSDKEngine)))),
		upjet.WithTerraformProvider(sdk),
		upjet.WithDefaultResourceOptions(configure),
	)
	provider.ConfigureResources()
	return provider, nil
}

func exactly(names []string) (patterns []string) {
	for _, name := range names {
		patterns = append(patterns, "^"+name+"$")
	}
	return patterns
}

func configure(r *upjet.Resource) {
	r.ExternalName = upjet.IdentifierFromProvider
	switch r.Name {
	case "vault_policy":
		r.ExternalName = upjet.NameAsIdentifier
	case "vault_approle_auth_backend_role":
		r.ExternalName = upjet.TemplatedStringAsIdentifier("role_name", "auth/{{ .parameters.backend }}/role/{{ .external_name }}")
	case "vault_identity_group":
		// Its metadata plays the part of the tags of an AWS kind.
		r.InitializerFns = append(r.InitializerFns, func(kube client.Client) managed.Initializer { return upjet.NewTagger(kube, "metadata") })
	}
}
