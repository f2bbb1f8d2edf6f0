package tfargocd

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type projectModel struct {
	engine.ObjectModel
	Name                       types.String       `tfsdk:"name"`
	Description                types.String       `tfsdk:"description"`
	Labels                     map[string]string  `tfsdk:"labels"`
	Annotations                map[string]string  `tfsdk:"annotations"`
	Finalizers                 []string           `tfsdk:"finalizers"`
	SourceRepos                []string           `tfsdk:"source_repos"`
	SourceNamespaces           []string           `tfsdk:"source_namespaces"`
	Destinations               []destinationModel `tfsdk:"destination"`
	ClusterResourceWhitelist   []groupKindModel   `tfsdk:"cluster_resource_whitelist"`
	ClusterResourceBlacklist   []groupKindModel   `tfsdk:"cluster_resource_blacklist"`
	NamespaceResourceWhitelist []groupKindModel   `tfsdk:"namespace_resource_whitelist"`
	NamespaceResourceBlacklist []groupKindModel   `tfsdk:"namespace_resource_blacklist"`
	Roles                      []roleModel        `tfsdk:"role"`
	SyncWindows                []syncWindowModel  `tfsdk:"sync_window"`
	Extra                      types.String       `tfsdk:"extra"`
}

type groupKindModel struct {
	Group types.String `tfsdk:"group"`
	Kind  types.String `tfsdk:"kind"`
}

type roleModel struct {
	Name        types.String `tfsdk:"name"`
	Description types.String `tfsdk:"description"`
	Policies    []string     `tfsdk:"policies"`
	Groups      []string     `tfsdk:"groups"`
}

type syncWindowModel struct {
	Kind         types.String `tfsdk:"kind"`
	Schedule     types.String `tfsdk:"schedule"`
	Duration     types.String `tfsdk:"duration"`
	TimeZone     types.String `tfsdk:"time_zone"`
	Applications []string     `tfsdk:"applications"`
	Namespaces   []string     `tfsdk:"namespaces"`
	Clusters     []string     `tfsdk:"clusters"`
	ManualSync   types.Bool   `tfsdk:"manual_sync"`
}

func (*projectModel) ClusterName() string { return clusters.ArgoCD }

func (m *projectModel) ToObject(op *engine.Operation) *kube.Object {
	return m.project().Object(op.Clusters.HubNamespace())
}

func (m *projectModel) project() argocd.Project {
	return argocd.Project{
		Name: m.Name.ValueString(), Labels: m.Labels, Annotations: m.Annotations, Finalizers: m.Finalizers, Extra: tfschema.ExtraOf(m.Extra),
		Description: m.Description.ValueString(), SourceRepos: m.SourceRepos, SourceNamespaces: m.SourceNamespaces,
		Destinations: kube.MapSlice(m.Destinations, func(d destinationModel) argocd.ProjectDestination {
			return argocd.ProjectDestination(d.destination())
		}),
		ClusterResourceWhitelist:   kube.MapSlice(m.ClusterResourceWhitelist, groupKindModel.groupKind),
		ClusterResourceBlacklist:   kube.MapSlice(m.ClusterResourceBlacklist, groupKindModel.groupKind),
		NamespaceResourceWhitelist: kube.MapSlice(m.NamespaceResourceWhitelist, groupKindModel.groupKind),
		NamespaceResourceBlacklist: kube.MapSlice(m.NamespaceResourceBlacklist, groupKindModel.groupKind),
		Roles: kube.MapSlice(m.Roles, func(r roleModel) argocd.Role {
			return argocd.Role{Name: r.Name.ValueString(), Description: r.Description.ValueString(), Policies: r.Policies, Groups: r.Groups}
		}),
		SyncWindows: kube.MapSlice(m.SyncWindows, func(w syncWindowModel) argocd.SyncWindow {
			return argocd.SyncWindow{
				Kind: w.Kind.ValueString(), Schedule: w.Schedule.ValueString(), Duration: w.Duration.ValueString(), TimeZone: w.TimeZone.ValueString(),
				Applications: w.Applications, Namespaces: w.Namespaces, Clusters: w.Clusters, ManualSync: w.ManualSync.ValueBool(),
			}
		}),
	}
}

func (m *projectModel) FromObject(obj *kube.Object, importing bool) error {
	p := argocd.SplitProject(obj, m.project())
	m.Labels, m.Annotations = engine.MetadataOf(obj, importing)
	m.Finalizers = p.Finalizers
	m.Extra = tfschema.ExtraText(p.Extra)
	m.Description = tfschema.StringOrNull(p.Description)
	m.SourceRepos = p.SourceRepos
	m.SourceNamespaces = p.SourceNamespaces
	m.Destinations = kube.MapSlice(p.Destinations, func(d argocd.ProjectDestination) destinationModel {
		return destinationFrom(argocd.Destination(d))
	})
	m.ClusterResourceWhitelist = kube.MapSlice(p.ClusterResourceWhitelist, groupKindFrom)
	m.ClusterResourceBlacklist = kube.MapSlice(p.ClusterResourceBlacklist, groupKindFrom)
	m.NamespaceResourceWhitelist = kube.MapSlice(p.NamespaceResourceWhitelist, groupKindFrom)
	m.NamespaceResourceBlacklist = kube.MapSlice(p.NamespaceResourceBlacklist, groupKindFrom)
	m.Roles = kube.MapSlice(p.Roles, func(r argocd.Role) roleModel {
		return roleModel{tfschema.StringOrNull(r.Name), tfschema.StringOrNull(r.Description), r.Policies, r.Groups}
	})
	m.SyncWindows = kube.MapSlice(p.SyncWindows, func(w argocd.SyncWindow) syncWindowModel {
		return syncWindowModel{
			Kind: tfschema.StringOrNull(w.Kind), Schedule: tfschema.StringOrNull(w.Schedule), Duration: tfschema.StringOrNull(w.Duration),
			TimeZone: tfschema.StringOrNull(w.TimeZone), ManualSync: tfschema.TrueOrNull(w.ManualSync),
			Applications: w.Applications, Namespaces: w.Namespaces, Clusters: w.Clusters,
		}
	})
	return nil
}

func (m groupKindModel) groupKind() argocd.GroupKind {
	return argocd.GroupKind{Group: m.Group.ValueString(), Kind: m.Kind.ValueString()}
}

func groupKindFrom(g argocd.GroupKind) groupKindModel {
	return groupKindModel{tfschema.StringOrNull(g.Group), tfschema.StringOrNull(g.Kind)}
}
