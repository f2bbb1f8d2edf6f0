package tfargocd

import (
	"fmt"
	"slices"
	"strings"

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
	ClientCertificate       types.String          `tfsdk:"client_certificate_wo"`
	ClientKey               types.String          `tfsdk:"client_key_wo"`
	AWS                     *credentialsAWSModel  `tfsdk:"aws"`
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

type credentialsAWSModel struct {
	ClusterName types.String `tfsdk:"cluster_name"`
	RoleARN     types.String `tfsdk:"role_arn"`
	Profile     types.String `tfsdk:"profile"`
}

// credentials leaves out the write-only values.
func (c *credentialsModel) credentials() bootstrap.Credentials {
	if c == nil {
		return bootstrap.Credentials{}
	}
	return bootstrap.Credentials{
		Source: c.Source.ValueString(),
		ServiceAccount: bootstrap.ServiceAccount{
			Name: c.ServiceAccountName.ValueString(), Namespace: c.ServiceAccountNamespace.ValueString(), ClusterRole: c.ClusterRole.ValueString(),
		},
		Exec: tfschema.MapPointer(c.Exec, func(e credentialsExecModel) bootstrap.Exec {
			return bootstrap.Exec{Command: e.Command.ValueString(), Args: e.Args, Env: e.Env, APIVersion: e.APIVersion.ValueString()}
		}),
		AWS: tfschema.MapPointer(c.AWS, func(a credentialsAWSModel) bootstrap.AWS {
			return bootstrap.AWS{ClusterName: a.ClusterName.ValueString(), RoleARN: a.RoleARN.ValueString(), Profile: a.Profile.ValueString()}
		}),
	}
}

// importedCredentials is nil for the default source.
func importedCredentials(c bootstrap.Credentials) *credentialsModel {
	if c.Source == "" {
		return nil
	}
	return &credentialsModel{
		Source: types.StringValue(c.Source),
		AWS: tfschema.MapPointer(c.AWS, func(a bootstrap.AWS) credentialsAWSModel {
			return credentialsAWSModel{tfschema.StringOrNull(a.ClusterName), tfschema.StringOrNull(a.RoleARN), tfschema.StringOrNull(a.Profile)}
		}),
	}
}

func credentialsBlock() schema.Block {
	b := tfschema.SingleBlock("What Argo CD logs in with. The provider never copies the credential of the Terraform run. "+
		"Without this block it is `connection_secret` for a control plane, nothing for the hub itself, and `service_account` for any "+
		"other cluster.",
		tfschema.Attributes{
			"source": tfschema.OptionalEnum(tfschema.RequiredNote+"`connection_secret` copies the credential of a control plane or a "+
				"`from_secret` cluster. `service_account` makes one as `argocd cluster add` does. `exec` runs a plugin in Argo CD's Pods. "+
				"`upbound_token` has Argo CD run `up` with `token_wo`. `token` and `client_certificate` are credentials that you supply. "+
				"`aws` logs in to EKS with the IAM identity of Argo CD's Pods. `none` writes no credential, as Amazon's managed Argo CD "+
				"expects. `existing` keeps the credential, CA and proxy of a Secret that was imported or moved.",
				bootstrap.FromConnectionSecret, bootstrap.FromServiceAccount, bootstrap.FromExec, bootstrap.FromUpboundToken,
				bootstrap.FromToken, bootstrap.FromClientCertificate, bootstrap.FromAWS, bootstrap.FromNowhere, bootstrap.FromExisting),
			"token_wo": tfschema.WriteOnly("For `token`: a bearer token that does not expire soon, as Argo CD cannot renew it. " +
				"For `upbound_token`: a robot token for Argo CD alone. Needs Terraform or OpenTofu 1.11."),
			"client_certificate_wo": tfschema.WriteOnly(
				"For `client_certificate`: the certificate, as PEM or base64 of PEM. Needs Terraform or OpenTofu 1.11."),
			"client_key_wo": tfschema.WriteOnly("For `client_certificate`: its private key, in the same form."),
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
	b.Blocks["aws"] = tfschema.SingleBlock("For `aws`. The cluster must grant access to the role, or to Argo CD's own.", tfschema.Attributes{
		"cluster_name": tfschema.RequiredString("The cluster's name in EKS."),
		"role_arn":     tfschema.OptionalString("An IAM role for Argo CD to assume."),
		"profile":      tfschema.OptionalString("An AWS profile that is mounted in Argo CD's Pods."),
	})
	return b
}

// credentialArguments lists the sources that each argument is for. neededAs is set if they cannot do without it.
var credentialArguments = []struct {
	name     string
	sources  []string
	neededAs string
}{
	{"token_wo", []string{bootstrap.FromToken, bootstrap.FromUpboundToken}, "token_wo"},
	{"client_certificate_wo", []string{bootstrap.FromClientCertificate}, "client_certificate_wo"},
	{"client_key_wo", []string{bootstrap.FromClientCertificate}, "client_key_wo"},
	{"exec", []string{bootstrap.FromExec}, "an exec block"},
	{"aws", []string{bootstrap.FromAWS}, "an aws block"},
	{"cluster_role", []string{bootstrap.FromServiceAccount}, ""},
	{"service_account_name", []string{bootstrap.FromServiceAccount}, ""},
	{"service_account_namespace", []string{bootstrap.FromServiceAccount}, ""},
}

func validateCredentials(a tfschema.Arguments) (err error) {
	source := a.StringValue("source")
	for _, argument := range credentialArguments {
		switch applies := slices.Contains(argument.sources, source); {
		case applies && argument.neededAs != "" && a.Absent(argument.name):
			return fmt.Errorf("source %q needs %s", source, argument.neededAs)
		case !applies && source != "" && a.Given(argument.name):
			return fmt.Errorf(`remove %s, which is only for source "%s"`, argument.name, strings.Join(argument.sources, `" or "`))
		}
	}
	if source == bootstrap.FromToken && a.Given("token_wo") {
		_, err = bootstrap.CleanToken(a.StringValue("token_wo"))
	} else if a.Given("client_certificate_wo") && a.Given("client_key_wo") {
		_, _, err = bootstrap.CleanKeyPair(a.StringValue("client_certificate_wo"), a.StringValue("client_key_wo"))
	}
	return err
}
