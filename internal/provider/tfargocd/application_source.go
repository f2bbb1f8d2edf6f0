package tfargocd

import (
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type sourceModel struct {
	RepoURL   types.String    `tfsdk:"repo_url"`
	Revision  types.String    `tfsdk:"revision"`
	Path      types.String    `tfsdk:"path"`
	Chart     types.String    `tfsdk:"chart"`
	Ref       types.String    `tfsdk:"ref"`
	Recurse   types.Bool      `tfsdk:"recurse"`
	Include   types.String    `tfsdk:"include"`
	Exclude   types.String    `tfsdk:"exclude"`
	Helm      *helmModel      `tfsdk:"helm"`
	Kustomize *kustomizeModel `tfsdk:"kustomize"`
	Extra     types.String    `tfsdk:"extra"`
}

func sourceBlock() schema.Block {
	return tfschema.ListBlock("Where the manifests come from. Give one, or several to combine.", 0, tfschema.Attributes{
		"repo_url": tfschema.RequiredString(
			"A Git or Helm repository. A Helm chart in an OCI registry has no `oci://`.", tfschema.IsRepositoryURL),
		"revision": tfschema.OptionalString("A branch, tag or commit, or a chart's version. For Git it defaults to `HEAD`."),
		"path":     tfschema.OptionalString("A folder in Git: `.` for the root."),
		"chart":    tfschema.OptionalString("A chart's name, in place of `path`."),
		"ref":      tfschema.OptionalString("A name by which other sources reach this one's files, as in `$name/values.yaml`."),
		"recurse":  tfschema.DefaultedBool("Read plain manifests from subfolders too.", false),
		"include":  tfschema.OptionalString("A glob of plain manifests to read. Defaults to all."),
		"exclude":  tfschema.OptionalString("A glob of plain manifests to leave out. Defaults to none."),
		"extra":    tfschema.ExtraAttribute("the source", "plugin"),
	}, rendererBlocks(), tfschema.BlockSatisfies(validateSource))
}

func validateSource(a tfschema.Arguments) error {
	switch {
	case a.Absent("path") && a.Absent("chart") && a.Absent("ref") && a.Absent("extra"):
		return errors.New(`set path, which is "." for the root of the repository, or chart, or ref`)
	case a.Given("chart") && a.Absent("revision"):
		return errors.New("a chart needs its version as revision")
	}
	if err := a.AtMostOneOf("path", "chart"); err != nil {
		return err
	}
	for _, plain := range []string{"recurse", "include", "exclude"} {
		if err := a.AtMostOneOf("helm", "kustomize", plain); err != nil {
			return err
		}
	}
	return nil
}

func (m sourceModel) source() argocd.Source {
	return argocd.Source{
		RepoURL:   m.RepoURL.ValueString(),
		Revision:  m.Revision.ValueString(),
		Path:      m.Path.ValueString(),
		Chart:     m.Chart.ValueString(),
		Ref:       m.Ref.ValueString(),
		Directory: argocd.Directory{Recurse: m.Recurse.ValueBool(), Include: m.Include.ValueString(), Exclude: m.Exclude.ValueString()},
		Helm:      tfschema.MapPointer(m.Helm, helmModel.helm),
		Kustomize: tfschema.MapPointer(m.Kustomize, kustomizeModel.kustomize),
		Extra:     tfschema.ExtraOf(m.Extra),
	}
}

func sourceFrom(s argocd.Source) sourceModel {
	return sourceModel{
		RepoURL:   tfschema.StringOrNull(s.RepoURL),
		Revision:  tfschema.StringOrNull(s.Revision),
		Path:      tfschema.StringOrNull(s.Path),
		Chart:     tfschema.StringOrNull(s.Chart),
		Ref:       tfschema.StringOrNull(s.Ref),
		Recurse:   types.BoolValue(s.Recurse),
		Include:   tfschema.StringOrNull(s.Include),
		Exclude:   tfschema.StringOrNull(s.Exclude),
		Helm:      tfschema.MapPointer(s.Helm, helmFrom),
		Kustomize: tfschema.MapPointer(s.Kustomize, kustomizeFrom),
		Extra:     tfschema.ExtraText(s.Extra),
	}
}
