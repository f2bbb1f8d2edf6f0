package tfargocd

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type bootstrapApplicationModel struct {
	automatedModel
	ManagedBy   types.String    `tfsdk:"managed_by"`
	Name        types.String    `tfsdk:"name"`
	RepoURL     types.String    `tfsdk:"repo_url"`
	Path        types.String    `tfsdk:"path"`
	Revision    types.String    `tfsdk:"revision"`
	Recurse     types.Bool      `tfsdk:"recurse"`
	Project     types.String    `tfsdk:"project"`
	Namespace   types.String    `tfsdk:"namespace"`
	SyncOptions []string        `tfsdk:"sync_options"`
	Helm        *helmModel      `tfsdk:"helm"`
	Kustomize   *kustomizeModel `tfsdk:"kustomize"`
	Extra       types.String    `tfsdk:"extra"`
}

func bootstrapApplicationBlock() schema.Block {
	block := tfschema.SingleBlock(
		"The bootstrap Application, which syncs a Git folder into this cluster automatically.", tfschema.Merged(automatedAttributes(), tfschema.Attributes{
			"name": tfschema.DerivedString(
				"The Application's name. Defaults to the `cluster` argument in lower case, with `-` for each character that a name cannot "+
					"hold, followed by `-bootstrap`: `default/prod` gives `default-prod-bootstrap`. A new name makes a new Application "+
					"and then deletes the old one, keeping its workloads.",
				"cluster", bootstrap.DefaultApplicationName, tfschema.IsObjectName),
			"managed_by":   engine.ManagedByAttribute(),
			"repo_url":     tfschema.RequiredString("The Git repository.", tfschema.IsRepositoryURL),
			"path":         tfschema.DefaultedString("The folder in it.", "."),
			"revision":     tfschema.DefaultedString("A branch, tag or commit.", "HEAD"),
			"recurse":      tfschema.DefaultedBool("Read plain manifests from subfolders too.", false),
			"project":      tfschema.DefaultedString("Its AppProject.", "default", tfschema.IsObjectName),
			"namespace":    tfschema.OptionalString("Namespace for manifests that name none. Defaults to none.", tfschema.IsDNSLabel),
			"sync_options": syncOptionsAttribute(),
			"extra":        tfschema.ExtraAttribute("the Application's `spec`", "ignoreDifferences"),
		}), tfschema.AtMostOneOf("helm", "kustomize", "recurse"))
	block.Blocks = rendererBlocks()
	return block
}

func (m bootstrapApplicationModel) application() argocd.Application {
	return argocd.Application{
		Name: m.Name.ValueString(), Project: m.Project.ValueString(),
		Sources: []argocd.Source{{
			RepoURL: m.RepoURL.ValueString(), Path: m.Path.ValueString(), Revision: m.Revision.ValueString(),
			Directory: argocd.Directory{Recurse: m.Recurse.ValueBool()},
			Helm:      tfschema.MapPointer(m.Helm, helmModel.helm), Kustomize: tfschema.MapPointer(m.Kustomize, kustomizeModel.kustomize),
		}},
		Destination: argocd.Destination{Namespace: m.Namespace.ValueString()},
		SyncPolicy:  argocd.SyncPolicy{Automated: new(m.automated()), SyncOptions: m.SyncOptions},
		Extra:       tfschema.ExtraOf(m.Extra),
	}
}

// checkBootstrapApplication refuses a field that is given twice.
func checkBootstrapApplication(m *bootstrapModel) error {
	if m.Application == nil {
		return nil
	}
	app := m.Application.application()
	// Defaults and the registration fill these later, so extra cannot have them either.
	app.Sources[0].Path, app.Sources[0].Revision, app.Destination.Server = ".", "HEAD", "the cluster's"
	return app.Check("application.")
}

func bootstrapApplicationFrom(obj *kube.Object) *bootstrapApplicationModel {
	app := argocd.SplitFolderApplication(obj)
	source := app.Sources[0]
	m := &bootstrapApplicationModel{
		ManagedBy:   tfschema.StringOrNull(engine.ByTerraform),
		Name:        tfschema.StringOrNull(app.Name),
		RepoURL:     tfschema.StringOrNull(source.RepoURL),
		Path:        tfschema.StringOrNull(source.Path),
		Revision:    tfschema.StringOrNull(source.Revision),
		Recurse:     types.BoolValue(source.Recurse),
		Project:     tfschema.StringOrNull(app.Project),
		Namespace:   tfschema.StringOrNull(app.Destination.Namespace),
		SyncOptions: app.SyncOptions,
		Helm:        tfschema.MapPointer(source.Helm, helmFrom),
		Kustomize:   tfschema.MapPointer(source.Kustomize, kustomizeFrom),
		Extra:       tfschema.ExtraText(app.Extra),
	}
	if app.Automated != nil {
		m.automatedModel = automatedFrom(*app.Automated)
	}
	return m
}
