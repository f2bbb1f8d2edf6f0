package tfargocd

import (
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type credentialsModel struct {
	Source                  types.String          `tfsdk:"source"`
	ServiceAccountName      types.String          `tfsdk:"service_account_name"`
	ServiceAccountNamespace types.String          `tfsdk:"service_account_namespace"`
	Token                   types.String          `tfsdk:"token_wo"`
	ClusterRole             types.String          `tfsdk:"cluster_role"`
	Exec                    *credentialsExecModel `tfsdk:"exec"`
}

type credentialsExecModel struct {
	APIVersion types.String      `tfsdk:"api_version"`
	Command    types.String      `tfsdk:"command"`
	Args       []string          `tfsdk:"args"`
	Env        map[string]string `tfsdk:"env"`
	SecretEnv  map[string]string `tfsdk:"env_wo"`
}

func credentialsBlock() schema.Block {
	b := tfschema.SingleBlock("What Argo CD logs in with. It is never the credential of the Terraform run. "+
		"Without this block it is `connection_secret` for a control plane, nothing for the hub itself, and `service_account` for any "+
		"other cluster.",
		tfschema.Attributes{
			"source": tfschema.OptionalEnum(tfschema.RequiredNote+"`connection_secret` copies the credential of a control plane or a "+
				"`from_secret` cluster. `service_account` makes one as `argocd cluster add` does. `exec` runs a plugin in Argo CD's Pods. "+
				"`upbound_token` has Argo CD run `up` with `token_wo`.",
				bootstrap.FromConnectionSecret, bootstrap.FromServiceAccount, bootstrap.FromExec, bootstrap.FromUpboundToken),
			"token_wo": tfschema.WriteOnly(
				"For `upbound_token`: a robot token for Argo CD alone. Needs Terraform or OpenTofu 1.11."),
			"service_account_name": tfschema.OptionalString(
				"For `service_account`. An account that the provider made is deleted with the last registration that uses it. "+
					"Any other is used and never deleted. Defaults to `argocd-manager`.", tfschema.IsDNSLabel),
			"service_account_namespace": tfschema.OptionalString("For `service_account`. Defaults to `kube-system`.", tfschema.IsDNSLabel),
			"cluster_role": tfschema.OptionalString(
				"For `service_account`: an existing ClusterRole to bind, such as `controlplane-admin`. Defaults to a new role with all rights."),
		}, tfschema.Requires("source"), tfschema.BlockSatisfies(validateCredentials))
	secretEnv := tfschema.StringMap("Variables that are secret. They go to the hub and never to state. Needs Terraform 1.11.")
	secretEnv.WriteOnly = true
	secretEnv.Sensitive = true
	b.Blocks = tfschema.Blocks{"exec": tfschema.SingleBlock("For `exec`. The program must be in Argo CD's image.", tfschema.Attributes{
		"command":     tfschema.RequiredString("The program."),
		"args":        tfschema.StringList("Its arguments."),
		"env":         tfschema.StringMap("Variables to add to its environment. These are stored in state."),
		"env_wo":      secretEnv,
		"api_version": tfschema.DefaultedString("The plugin's API.", "client.authentication.k8s.io/v1beta1"),
	})}
	return b
}

func validateCredentials(a tfschema.Arguments) error {
	source := a.StringValue("source")
	if source == bootstrap.FromExec && a.Absent("exec") {
		return errors.New(`source "exec" needs an exec block`)
	}
	if source == bootstrap.FromUpboundToken && a.Absent("token_wo") {
		return errors.New(`source "upbound_token" needs token_wo`)
	}
	for name, owner := range map[string]string{
		"token_wo": bootstrap.FromUpboundToken, "exec": bootstrap.FromExec, "cluster_role": bootstrap.FromServiceAccount,
		"service_account_name": bootstrap.FromServiceAccount, "service_account_namespace": bootstrap.FromServiceAccount,
	} {
		if source != "" && source != owner && a.Given(name) {
			return fmt.Errorf("remove %s, which is only for source %q", name, owner)
		}
	}
	return nil
}
