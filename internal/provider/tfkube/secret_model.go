package tfkube

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// secretShellModel is a Secret without its values. idp_secret and idp_secret_sync differ only in where those come from.
type secretShellModel struct {
	engine.ObjectModel
	secretNameModel
	engine.WriteIDModel
	Type            types.String      `tfsdk:"type"`
	Labels          map[string]string `tfsdk:"labels"`
	Annotations     map[string]string `tfsdk:"annotations"`
	CreateNamespace types.Bool        `tfsdk:"create_namespace"`
}

type secretNameModel struct {
	Cluster   types.String `tfsdk:"cluster"`
	Namespace types.String `tfsdk:"namespace"`
	Name      types.String `tfsdk:"name"`
}

func (m secretNameModel) secret() clusters.Ref {
	return clusters.Ref{Cluster: m.Cluster.ValueString(), Ref: kube.Secret.Named(m.Namespace.ValueString(), m.Name.ValueString())}
}

// secretShellAttributes are those of secretShellModel. noun is what the descriptions call the Secret.
func secretShellAttributes(noun, waitFor string) tfschema.Attributes {
	return tfschema.Attributes{
		"cluster": tfschema.ForcesReplacement(tfschema.DefaultedString("Where the "+noun+" goes: "+tfschema.ClusterNames,
			clusters.Kubernetes, clusters.ValidateName)),
		"namespace":        tfschema.ForcesReplacement(tfschema.RequiredString("The "+noun+"'s namespace.", tfschema.IsDNSLabel)),
		"name":             tfschema.ForcesReplacement(tfschema.RequiredString("The "+noun+"'s name.", tfschema.IsObjectName)),
		"type":             tfschema.ForcesReplacement(tfschema.DefaultedString("The "+noun+"'s type.", "Opaque")),
		"labels":           tfschema.LabelsAttribute("Labels of the " + noun + "."),
		"annotations":      tfschema.AnnotationsAttribute("Annotations of the " + noun + "."),
		"create_namespace": tfschema.DefaultedBool("Create the namespace if it is missing. Destroy leaves it.", false),
		"wait_for":         tfschema.DefaultedEnum(waitFor, engine.WaitReady, engine.WaitReady, engine.WaitNone),
		"write_id":         engine.WriteIDAttribute(),
	}
}

func requireSecrets(op *engine.Operation, cluster string) error {
	return op.Clusters.Transport(cluster).Require(clusters.AnyKind, "A Secret on the hub")
}

func (m *secretShellModel) ClusterName() string { return m.Cluster.ValueString() }

func (m *secretShellModel) ToObject(*engine.Operation) *kube.Object {
	secret := m.secret().New()
	secret.Object["type"] = m.Type.ValueString()
	kube.SetMetadata(secret, m.Labels, m.Annotations)
	return secret
}

func (m *secretShellModel) FromObject(obj *kube.Object, importing bool) error {
	m.Labels, m.Annotations = engine.MetadataOf(obj, importing)
	m.Type = tfschema.StringOrNull(kube.String(obj.Object, "type"))
	return nil
}

func (m *secretShellModel) beforeWrite(ctx context.Context, op *engine.Operation) error {
	m.RenewWriteID()
	if !m.CreateNamespace.ValueBool() {
		return nil
	}
	return op.Lifecycle.WriteDependent(ctx, lifecycle.Shared(m.ClusterName(), kube.Namespace.Named("", m.Namespace.ValueString()).New()))
}
