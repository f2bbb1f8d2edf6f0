package provider

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type connectionModel struct {
	Host              types.String `tfsdk:"host"`
	CACertificate     types.String `tfsdk:"cluster_ca_certificate"`
	Insecure          types.Bool   `tfsdk:"insecure"`
	TLSServerName     types.String `tfsdk:"tls_server_name"`
	ProxyURL          types.String `tfsdk:"proxy_url"`
	Token             types.String `tfsdk:"token"`
	TokenFile         types.String `tfsdk:"token_file"`
	ClientCertificate types.String `tfsdk:"client_certificate"`
	ClientKey         types.String `tfsdk:"client_key"`
	Username          types.String `tfsdk:"username"`
	Password          types.String `tfsdk:"password"`
	Kubeconfig        types.String `tfsdk:"kubeconfig"`
	ConfigPath        types.String `tfsdk:"config_path"`
	ConfigPaths       []string     `tfsdk:"config_paths"`
	Context           types.String `tfsdk:"config_context"`
	ContextCluster    types.String `tfsdk:"config_context_cluster"`
	ContextAuthInfo   types.String `tfsdk:"config_context_auth_info"`
	InCluster         types.Bool   `tfsdk:"in_cluster"`
	QPS               types.Int64  `tfsdk:"qps"`
	Burst             types.Int64  `tfsdk:"burst"`
	Exec              *execModel   `tfsdk:"exec"`
}

type execModel struct {
	APIVersion types.String      `tfsdk:"api_version"`
	Command    types.String      `tfsdk:"command"`
	Args       []string          `tfsdk:"args"`
	Env        map[string]string `tfsdk:"env"`
}

func connectionBlock(description string, readsEnvironment bool) schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: description,
		Attributes:          connectionAttributes(readsEnvironment),
		Blocks:              map[string]schema.Block{"exec": execBlock()},
		Validators:          connectionValidators(),
	}
}

func connectionValidators() []validator.Object {
	return []validator.Object{
		tfschema.AtMostOneOf("config_path", "config_paths", "kubeconfig", "in_cluster"),
		tfschema.AtMostOneOf("token", "token_file", "exec", "username"),
	}
}

func connectionAttributes(readsEnvironment bool) map[string]schema.Attribute {
	describe := func(description, variable string) string {
		if readsEnvironment && variable != "" {
			return description + " Defaults to `" + variable + "`."
		}
		return description
	}
	plain := func(description, variable string) schema.Attribute {
		return tfschema.OptionalString(describe(description, variable))
	}
	secret := func(description, variable string) schema.Attribute {
		return tfschema.Sensitive(tfschema.OptionalString(describe(description, variable)))
	}
	return map[string]schema.Attribute{
		"host":                     plain("URL of the API server.", "KUBE_HOST"),
		"cluster_ca_certificate":   plain("CA bundle, as PEM or base64 of PEM.", "KUBE_CLUSTER_CA_CERT_DATA"),
		"tls_server_name":          plain("Name to expect in the server's certificate.", "KUBE_TLS_SERVER_NAME"),
		"proxy_url":                secret("An `http`, `https` or `socks5` proxy.", "KUBE_PROXY_URL"),
		"token":                    secret("Bearer token.", "KUBE_TOKEN"),
		"token_file":               plain("File that holds a bearer token. It is read for each request, so it may rotate.", ""),
		"client_certificate":       plain("Client certificate, as PEM.", "KUBE_CLIENT_CERT_DATA"),
		"client_key":               secret("Key of the client certificate, as PEM.", "KUBE_CLIENT_KEY_DATA"),
		"username":                 plain("User name for basic authentication.", "KUBE_USER"),
		"password":                 secret("Password for basic authentication.", "KUBE_PASSWORD"),
		"kubeconfig":               secret("Text of a kubeconfig.", ""),
		"config_path":              plain("Path of a kubeconfig.", "KUBE_CONFIG_PATH"),
		"config_context":           plain("Context to use in place of the kubeconfig's current one.", "KUBE_CTX"),
		"config_context_cluster":   plain("Cluster entry to use in place of the context's.", "KUBE_CTX_CLUSTER"),
		"config_context_auth_info": plain("User entry to use in place of the context's.", "KUBE_CTX_AUTH_INFO"),
		"config_paths":             tfschema.StringList(describe("Paths of kubeconfigs to merge.", "KUBE_CONFIG_PATHS")),
		"qps":                      tfschema.OptionalInt("The most requests a second. Defaults to no limit.", 1),
		"burst":                    tfschema.OptionalInt("How many requests may exceed `qps` at once. Defaults to `qps`.", 1),
		"insecure": schema.BoolAttribute{Optional: true,
			MarkdownDescription: tfschema.UnsetByDefault(describe("Accept any server certificate.", "KUBE_INSECURE"))},
		"in_cluster": schema.BoolAttribute{Optional: true, MarkdownDescription: "Use the service account of the Pod that " +
			"Terraform runs in. Off by default."},
	}
}

func execBlock() schema.Block {
	env := tfschema.StringMap("Variables to add to its environment.")
	env.Sensitive = true
	return tfschema.SingleBlock("A credential plugin to run.", tfschema.Attributes{
		"api_version": tfschema.RequiredString("The plugin's API, such as `client.authentication.k8s.io/v1`."),
		"command":     tfschema.RequiredString("The program."),
		"args":        tfschema.StringList("Its arguments."),
		"env":         env,
	})
}

func (m connectionModel) connection() kube.Connection {
	c := kube.Connection{
		Host: m.Host.ValueString(), CACertificate: m.CACertificate.ValueString(), Insecure: m.Insecure.ValueBool(),
		TLSServerName: m.TLSServerName.ValueString(), ProxyURL: m.ProxyURL.ValueString(),
		Token: m.Token.ValueString(), TokenFile: m.TokenFile.ValueString(),
		ClientCertificate: m.ClientCertificate.ValueString(), ClientKey: m.ClientKey.ValueString(),
		Username: m.Username.ValueString(), Password: m.Password.ValueString(),
		Kubeconfig: m.Kubeconfig.ValueString(), ConfigPaths: m.ConfigPaths, InCluster: m.InCluster.ValueBool(),
		QPS: int(m.QPS.ValueInt64()), Burst: int(m.Burst.ValueInt64()),
		Context: m.Context.ValueString(), ContextCluster: m.ContextCluster.ValueString(), ContextAuthInfo: m.ContextAuthInfo.ValueString(),
	}
	if path := m.ConfigPath.ValueString(); path != "" {
		c.ConfigPaths = []string{path}
	}
	if exec := m.Exec; exec != nil {
		c.Exec = &api.ExecConfig{APIVersion: exec.APIVersion.ValueString(), Command: exec.Command.ValueString(), Args: exec.Args}
		for _, name := range slices.Sorted(maps.Keys(exec.Env)) {
			c.Exec.Env = append(c.Exec.Env, api.ExecEnvVar{Name: name, Value: exec.Env[name]})
		}
	}
	return c
}
