package provider

import (
	"os"

	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/rest"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type argoCDAPIModel struct {
	ServerAddr     types.String `tfsdk:"server_addr"`
	RootPath       types.String `tfsdk:"grpc_web_root_path"`
	AuthToken      types.String `tfsdk:"auth_token"`
	Username       types.String `tfsdk:"username"`
	Password       types.String `tfsdk:"password"`
	Insecure       types.Bool   `tfsdk:"insecure"`
	PlainText      types.Bool   `tfsdk:"plain_text"`
	CACertificate  types.String `tfsdk:"ca_certificate"`
	CertFile       types.String `tfsdk:"cert_file"`
	ClientCertFile types.String `tfsdk:"client_cert_file"`
	ClientCertKey  types.String `tfsdk:"client_cert_key"`
	Headers        []string     `tfsdk:"headers"`
}

func argoCDAPIBlock() schema.Block {
	headers := tfschema.StringList("More HTTP headers, each as `Name: value`, for a proxy in front of Argo CD. " +
		"`Authorization` carries Argo CD's own token, so it cannot be set to anything else.")
	headers.Sensitive = true
	return schema.SingleNestedBlock{
		MarkdownDescription: "Argo CD's REST API, for a hub whose Kubernetes API is out of reach.",
		Validators: []validator.Object{tfschema.AtMostOneOf("auth_token", "username"),
			tfschema.AtMostOneOf("insecure", "ca_certificate", "cert_file")},
		Attributes: map[string]schema.Attribute{
			"server_addr":        tfschema.OptionalString("Host and port, or a URL. Defaults to `ARGOCD_SERVER`.", tfschema.IsServer),
			"grpc_web_root_path": tfschema.OptionalString("The path that Argo CD is served under, as in its `--rootpath`. Defaults to none."),
			"auth_token":         tfschema.Sensitive(tfschema.OptionalString("An account's token. Defaults to `ARGOCD_AUTH_TOKEN`.")),
			"username":           tfschema.OptionalString("A local account to log in as. Defaults to `ARGOCD_AUTH_USERNAME`."),
			"password":           tfschema.Sensitive(tfschema.OptionalString("Its password. Defaults to `ARGOCD_AUTH_PASSWORD`.")),
			"insecure": schema.BoolAttribute{Optional: true, MarkdownDescription: "Accept any server certificate. " +
				"Defaults to `ARGOCD_INSECURE`."},
			"plain_text":       schema.BoolAttribute{Optional: true, MarkdownDescription: "Use HTTP where `server_addr` has no scheme. Off by default."},
			"ca_certificate":   tfschema.OptionalString("CA bundle, as PEM. Defaults to the system's.", tfschema.IsPEM),
			"cert_file":        tfschema.OptionalString("Path of a CA bundle."),
			"client_cert_file": tfschema.OptionalString("Path of a client certificate."),
			"client_cert_key":  tfschema.OptionalString("Path of its key."),
			"headers":          headers,
		},
	}
}

func (m argoCDAPIModel) config() rest.Config {
	return rest.Config{
		Address: m.ServerAddr.ValueString(), RootPath: m.RootPath.ValueString(),
		Token: m.AuthToken.ValueString(), Username: m.Username.ValueString(), Password: m.Password.ValueString(),
		Insecure: m.Insecure.ValueBool(), PlainText: m.PlainText.ValueBool(),
		CACertificate: m.CACertificate.ValueString(), CAFile: m.CertFile.ValueString(),
		ClientCertFile: m.ClientCertFile.ValueString(), ClientKeyFile: m.ClientCertKey.ValueString(), Headers: m.Headers,
	}.WithEnvironment(os.Getenv)
}

func apiSource(config rest.Config, namespace string) clusters.Source {
	return clusters.Source{Open: func() (kube.Store, clusters.Endpoint, error) {
		client, err := rest.New(config, namespace)
		if err != nil {
			return nil, clusters.Endpoint{}, err
		}
		return client, clusters.Endpoint{Server: client.URL()}, nil
	}}
}
