package preflight

import (
	"context"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// eachApplication visits the hub's Applications, each with the URL of its destination.
func (i *inspection) eachApplication(ctx context.Context, visit func(app *kube.Object, server string)) error {
	secrets, err := i.hub.Registrations(ctx, i.view)
	if err != nil {
		return err
	}
	apps, err := i.hub.Applications(ctx, i.view)
	for _, app := range apps {
		destination := argocd.ReadApplication(app).Destination
		if at := slices.IndexFunc(secrets, func(secret *kube.Object) bool { return argocd.AimedAt(app, secret) }); at >= 0 {
			destination.Server = argocd.ServerOf(secrets[at])
		} else if destination.Name == kinds.InClusterName {
			destination.Server = kinds.InClusterServer
		}
		visit(app, destination.Server)
	}
	return err
}

func (i *inspection) spacesDestination(ctx context.Context) error {
	if err := i.hub.Clusters.Check(clusters.Spaces); err != nil || i.view.Same(ctx, clusters.Spaces, clusters.ArgoCD) {
		return err
	}
	// Over Argo CD's API we cannot tell whether Spaces runs on the hub, so objects that are Synced are not reported.
	return i.eachApplication(ctx, func(app *kube.Object, server string) {
		if server == kinds.InClusterServer && slices.ContainsFunc(kube.Maps(app.Object, "status", "resources"), func(r kube.Fields) bool {
			return kube.String(r, "group") == kinds.ControlPlane.GroupKind().Group && kube.String(r, "status") != "Synced"
		}) {
			i.report(Error, `Register the Spaces cluster with idp_argocd_bootstrap and cluster = "spaces", and make that the destination.`,
				"Application %s sends Spaces objects to the hub itself, and Spaces runs elsewhere.", app.GetName())
		}
	})
}

func (i *inspection) missingProjects(ctx context.Context) error {
	projects, err := i.view.List(ctx, clusters.ArgoCD, kube.Query{
		Type: kinds.AppProject, Namespace: i.hub.Namespace,
	})
	if err != nil {
		return err
	}
	exists := func(name string) bool {
		return slices.ContainsFunc(projects, func(project *kube.Object) bool { return project.GetName() == name })
	}
	if !exists("default") {
		i.report(Warning, "Create it, or name another project. Only argocd-server creates it, so a core install has none.",
			`There is no AppProject "default".`)
	}
	return i.eachApplication(ctx, func(app *kube.Object, _ string) {
		if project := readiness.ProjectOf(app); !exists(project) {
			i.report(Error, "Create the AppProject.", "Application %s is in AppProject %q, which does not exist.", app.GetName(), project)
		}
	})
}

// rbacCeiling finds manifests that need more rights in a control plane than Argo CD has.
// It reads only the status of Applications, and not Git.
func (i *inspection) rbacCeiling(ctx context.Context) error {
	return i.eachApplication(ctx, func(app *kube.Object, server string) {
		if _, isPlane := clusters.PlaneAt(server); !isPlane {
			return
		}
		for _, r := range kube.Maps(app.Object, "status", "resources") {
			if kube.String(r, "kind") == "AddOn" && strings.HasSuffix(kube.String(r, "group"), "upbound.io") {
				i.report(Warning, "Check that the Space has controlPlanes.uxp.enableAddons on, and that the AddOn needs no more than "+
					"controlplane-admin has.",
					"Application %s installs AddOn %s, whose roles may exceed what the bootstrap identity can grant.",
					app.GetName(), kube.String(r, "name"))
			}
		}
		for _, r := range kube.Maps(app.Object, "status", "operationState", "syncResult", "resources") {
			message := kube.String(r, "message")
			refused := strings.Contains(message, "cluster-admin") || strings.Contains(message, "permissions not currently held")
			if strings.HasSuffix(kube.String(r, "kind"), "RoleBinding") && kube.String(r, "status") == "SyncFailed" && refused {
				i.report(Error, "Bind controlplane-admin in place of cluster-admin: the bootstrap identity may not escalate.",
					"Application %s cannot create %s %s.", app.GetName(), kube.String(r, "kind"), kube.String(r, "name"))
			}
		}
	})
}
