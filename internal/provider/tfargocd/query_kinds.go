package tfargocd

import (
	"context"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func projectFilter(description string, projectOf func(*kube.Object) string) queryFilter {
	return queryFilter{
		tfschema.OptionalString(description+" Defaults to all.", tfschema.IsObjectName),
		func(obj *kube.Object, wanted string) bool { return projectOf(obj) == wanted },
	}
}

var (
	scopedToProjectFilter = projectFilter("Only those scoped to this AppProject.",
		func(secret *kube.Object) string { return kube.SecretValue(secret, "project") })
	namespaceFilter = queryFilter{attribute: tfschema.OptionalString(
		"Only this namespace. Defaults to Argo CD's own, and each other that it is seen to serve.", tfschema.IsDNSLabel)}
)

// RegistrationQuery defines how `terraform query` lists registered clusters.
func RegistrationQuery() engine.Query {
	return hubQuery{
		plural: "cluster registrations", note: "Each comes with its bootstrap Application, if this provider made one.",
		filters: map[string]queryFilter{"project": scopedToProjectFilter},
		list: func(ctx context.Context, hub argocd.Hub, _ map[string]string) ([]candidate, error) {
			secrets, err := hub.Registrations(ctx, hub.Clusters.Snapshot())
			return kube.MapSlice(secrets, func(secret *kube.Object) candidate {
				return candidate{secret, map[string]string{"cluster": argocd.ReadRegistration(secret).Name}}
			}), err
		},
	}.query()
}

// ApplicationQuery defines how `terraform query` lists Applications.
func ApplicationQuery() engine.Query {
	return hubQuery{
		plural: "Applications", note: "A bootstrap Application is not listed, because it is imported with its registration.",
		filters: map[string]queryFilter{
			"namespace": namespaceFilter,
			"project":   projectFilter("Only those of this AppProject.", readiness.ProjectOf),
			"destination": {
				tfschema.OptionalString("Only those whose destination is written as this cluster name or URL. Defaults to all."),
				func(app *kube.Object, wanted string) bool {
					to := kube.Map(app.Object, "spec", "destination")
					return kube.String(to, "name") == wanted || strings.TrimRight(kube.String(to, "server"), "/") == strings.TrimRight(wanted, "/")
				},
			},
		},
		list: listInAnyNamespace(kinds.Application),
	}.query()
}

// ApplicationSetQuery defines how `terraform query` lists ApplicationSets.
func ApplicationSetQuery() engine.Query {
	return hubQuery{
		plural: "ApplicationSets", note: "The Applications that a set generates need no import.",
		filters: map[string]queryFilter{
			"namespace": namespaceFilter,
			"project": projectFilter("Only those whose template names this AppProject.", func(set *kube.Object) string {
				return kube.String(set.Object, "spec", "template", "spec", "project")
			}),
		},
		list: listInAnyNamespace(kinds.ApplicationSet),
	}.query()
}

func listInAnyNamespace(kind kube.Type) func(context.Context, argocd.Hub, map[string]string) ([]candidate, error) {
	return func(ctx context.Context, hub argocd.Hub, given map[string]string) ([]candidate, error) {
		var objects []*kube.Object
		var err error
		if namespace := given["namespace"]; namespace != "" {
			objects, err = hub.ListIn(ctx, kind, namespace)
		} else {
			objects, err = hub.ListServed(ctx, kind)
		}
		return byName(hub, objects), err
	}
}

// byName leaves the namespace empty for Argo CD's own.
func byName(hub argocd.Hub, objects []*kube.Object) []candidate {
	return kube.MapSlice(objects, func(obj *kube.Object) candidate {
		identity := map[string]string{"name": obj.GetName()}
		if obj.GetNamespace() != hub.Namespace {
			identity["namespace"] = obj.GetNamespace()
		}
		return candidate{obj, identity}
	})
}

// ProjectQuery defines how `terraform query` lists AppProjects.
func ProjectQuery() engine.Query {
	return hubQuery{
		plural: "AppProjects", note: "The project `default` is among them.",
		list: func(ctx context.Context, hub argocd.Hub, _ map[string]string) ([]candidate, error) {
			projects, err := hub.ListIn(ctx, kinds.AppProject, hub.Namespace)
			return byName(hub, projects), err
		},
	}.query()
}

// RepositoryQuery defines how `terraform query` lists repositories and credential templates.
func RepositoryQuery() engine.Query {
	return hubQuery{
		plural: "repositories and credential templates",
		note: "No credential is read. Argo CD's API shows no labels or owners of a repository, so over REST `selector` is refused, " +
			"and those that Git or a controller owns are listed too.",
		filters: map[string]queryFilter{
			"project": scopedToProjectFilter,
			"url_prefix": {
				tfschema.OptionalString("Only those whose URL starts with this. Defaults to all."),
				func(secret *kube.Object, wanted string) bool {
					return strings.HasPrefix(kube.SecretValue(secret, "url"), wanted)
				},
			},
		},
		list: listRepositories,
	}.query()
}

func listRepositories(ctx context.Context, hub argocd.Hub, given map[string]string) ([]candidate, error) {
	if given["selector"] != "" {
		if err := hub.Transport().Require(argocd.StoredSecrets, "Selecting repositories by label"); err != nil {
			return nil, err
		}
	}
	repositories, err := hub.Repositories(ctx, false)
	if err != nil {
		return nil, err
	}
	templates, err := hub.Repositories(ctx, true)
	return kube.MapSlice(slices.Concat(repositories, templates), func(r argocd.NamedRepository) candidate {
		return candidate{r.Secret, map[string]string{"name": r.Name}}
	}), err
}
