package tfspaces

import (
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

const waitHealthy = "healthy"

type controlPlaneModel struct {
	engine.ObjectModel
	Name                 types.String        `tfsdk:"name"`
	Group                types.String        `tfsdk:"group"`
	Labels               map[string]string   `tfsdk:"labels"`
	Annotations          map[string]string   `tfsdk:"annotations"`
	Class                types.String        `tfsdk:"class"`
	Crossplane           *crossplaneModel    `tfsdk:"crossplane"`
	ConnectionSecretName types.String        `tfsdk:"connection_secret_name"`
	RestoreFrom          *restoreModel       `tfsdk:"restore_from"`
	HostNamespace        *hostNamespaceModel `tfsdk:"host_namespace"`
	DeletionProtection   types.Bool          `tfsdk:"deletion_protection"`
	Abandon              types.Bool          `tfsdk:"abandon_managed_resources"`
	Endpoint             types.String        `tfsdk:"endpoint"`
	CrossplaneVersion    types.String        `tfsdk:"crossplane_version"`
}

type crossplaneModel struct {
	Version types.String `tfsdk:"version"`
	Channel types.String `tfsdk:"channel"`
	Paused  types.Bool   `tfsdk:"paused"`
}

type restoreModel struct {
	Kind types.String `tfsdk:"kind"`
	Name types.String `tfsdk:"name"`
}

type hostNamespaceModel struct {
	Name           types.String `tfsdk:"name"`
	DeletionPolicy types.String `tfsdk:"deletion_policy"`
}

func (*controlPlaneModel) ClusterName() string { return clusters.Spaces }

func (m *controlPlaneModel) IsProtected() bool { return m.DeletionProtection.ValueBool() }

func (m *controlPlaneModel) plane() spaces.ControlPlane {
	return spaces.ControlPlane{
		ID:     clusters.PlaneID{Group: m.Group.ValueString(), Name: m.Name.ValueString()},
		Labels: m.Labels, Annotations: m.Annotations,
		Class: m.Class.ValueString(), ConnectionSecret: spaces.SecretRef{Name: m.ConnectionSecretName.ValueString()},
		Crossplane: tfschema.MapPointer(m.Crossplane, func(x crossplaneModel) spaces.Crossplane {
			return spaces.NewCrossplane(x.Version.ValueString(), x.Channel.ValueString(), x.Paused.ValueBool())
		}),
		Restore: spaces.Restore{Source: tfschema.MapPointer(m.RestoreFrom, func(r restoreModel) spaces.RestoreSource {
			return spaces.RestoreSource{Kind: r.Kind.ValueString(), Name: r.Name.ValueString()}
		})},
		HostNamespace: tfschema.MapPointer(m.HostNamespace, func(h hostNamespaceModel) spaces.HostNamespace {
			return spaces.HostNamespace{Name: h.Name.ValueString(), DeletionPolicy: h.DeletionPolicy.ValueString()}
		}),
	}
}

func (m *controlPlaneModel) ToObject(*engine.Operation) *kube.Object { return m.plane().Object() }

func (m *controlPlaneModel) FromObject(obj *kube.Object, importing bool) error {
	plane := spaces.ReadControlPlane(obj)
	if importing {
		plane = spaces.ImportControlPlane(obj)
	}
	m.Labels = plane.Labels
	m.Annotations = plane.Annotations
	m.Class = tfschema.StringOrNull(plane.Class)
	m.ConnectionSecretName = types.StringValue(plane.ConnectionSecret.Name)
	m.Crossplane = tfschema.MapPointer(plane.Crossplane, func(x spaces.Crossplane) crossplaneModel {
		return crossplaneModel{tfschema.StringOrNull(x.Version), tfschema.StringOrNull(x.Channel), types.BoolValue(x.Paused())}
	})
	m.RestoreFrom = tfschema.MapPointer(plane.Restore.Source, func(r spaces.RestoreSource) restoreModel {
		return restoreModel{tfschema.StringOrNull(r.Kind), tfschema.StringOrNull(r.Name)}
	})
	m.HostNamespace = tfschema.MapPointer(plane.HostNamespace, func(h spaces.HostNamespace) hostNamespaceModel {
		return hostNamespaceModel{tfschema.StringOrNull(h.Name), tfschema.StringOrNull(h.DeletionPolicy)}
	})
	return nil
}

func awaitControlPlane(
	ctx context.Context, op *engine.Operation, m *controlPlaneModel, applied lifecycle.Applied,
) (readiness.Result, error) {
	return op.Lifecycle.AwaitReady(ctx, applied, spaces.Rules(applied.Object, m.WaitFor.ValueString() == waitHealthy))
}

func exportControlPlane(ctx context.Context, view clusters.View, m *controlPlaneModel, live *kube.Object) {
	m.CrossplaneVersion = tfschema.StringOrNull(spaces.Version(live))
	if endpoint := spaces.Endpoint(ctx, view, live); endpoint != "" {
		m.Endpoint = tfschema.StringOrNull(endpoint)
	}
}

func controlPlaneConsent(m *controlPlaneModel) lifecycle.Consent {
	return lifecycle.Consent{AbandonManagedResources: m.Abandon.ValueBool()}
}

// planControlPlane marks the plan as a replacement when restore_from or host_namespace changes, which the id does not show.
func planControlPlane(_ context.Context, _ *engine.Operation, p *engine.Planning[controlPlaneModel]) error {
	if p.Prior != nil {
		before, after := p.Prior.plane(), p.Planned.plane()
		p.Replacing = p.Replacing ||
			!reflect.DeepEqual(before.Restore, after.Restore) ||
			!reflect.DeepEqual(before.HostNamespace, after.HostNamespace)
		if p.Known("crossplane") && reflect.DeepEqual(p.Prior.Crossplane, p.Planned.Crossplane) {
			p.Outputs["crossplane_version"] = p.Prior.CrossplaneVersion
		}
	}
	return nil
}
