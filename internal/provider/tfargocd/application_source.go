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
}

type helmModel struct {
	ReleaseName types.String      `tfsdk:"release_name"`
	Values      types.String      `tfsdk:"values"`
	ValueFiles  []string          `tfsdk:"value_files"`
	Parameters  map[string]string `tfsdk:"parameters"`
	SkipCRDs    types.Bool        `tfsdk:"skip_crds"`
}

type kustomizeModel struct {
	NamePrefix        types.String      `tfsdk:"name_prefix"`
	NameSuffix        types.String      `tfsdk:"name_suffix"`
	Namespace         types.String      `tfsdk:"namespace"`
	Images            []string          `tfsdk:"images"`
	CommonLabels      map[string]string `tfsdk:"common_labels"`
	CommonAnnotations map[string]string `tfsdk:"common_annotations"`
}

func sourceBlock(minimum int) schema.Block {
	return tfschema.ListBlock("Where the manifests come from. Give one, or several to combine.", minimum, tfschema.Attributes{
		"repo_url": tfschema.RequiredString(
			"A Git or Helm repository. A Helm chart in an OCI registry has no `oci://`.", tfschema.IsRepositoryURL),
		"revision": tfschema.OptionalString("A branch, tag or commit, or a chart's version. For Git it defaults to `HEAD`."),
		"path":     tfschema.OptionalString("A folder in Git: `.` for the root."),
		"chart":    tfschema.OptionalString("A chart's name, in place of `path`."),
		"ref":      tfschema.OptionalString("A name by which other sources reach this one's files, as in `$name/values.yaml`."),
		"recurse":  tfschema.DefaultedBool("Read plain manifests from subfolders too.", false),
		"include":  tfschema.OptionalString("A glob of plain manifests to read. Defaults to all."),
		"exclude":  tfschema.OptionalString("A glob of plain manifests to leave out. Defaults to none."),
	}, tfschema.Blocks{
		"helm": tfschema.SingleBlock(
			"How to render a chart. These values are stored in state and in the Application, so keep secrets out.", tfschema.Attributes{
				"release_name": tfschema.OptionalString("Defaults to the Application's name."),
				"values":       tfschema.OptionalString("Values, as YAML."),
				"value_files":  tfschema.StringList("Files of values."),
				"parameters":   tfschema.StringMap("Values as for `--set`."),
				"skip_crds":    tfschema.DefaultedBool("Leave out the chart's CRDs.", false),
			}),
		"kustomize": tfschema.SingleBlock("What to lay over a kustomization.", tfschema.Attributes{
			"name_prefix":        tfschema.OptionalString("Put before each name."),
			"name_suffix":        tfschema.OptionalString("Put after each name."),
			"namespace":          tfschema.OptionalString("Set on each object."),
			"images":             tfschema.StringList("Overrides, such as `web=registry.example.com/web:v2`."),
			"common_labels":      tfschema.StringMap("Added to each object."),
			"common_annotations": tfschema.StringMap("Added to each object."),
		}),
	}, tfschema.BlockSatisfies(validateSource))
}

func validateSource(a tfschema.Arguments) error {
	switch {
	case a.Absent("path") && a.Absent("chart") && a.Absent("ref"):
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
		Helm: tfschema.MapPointer(m.Helm, func(h helmModel) argocd.Helm {
			return argocd.Helm{
				ReleaseName: h.ReleaseName.ValueString(),
				Values:      h.Values.ValueString(),
				ValueFiles:  h.ValueFiles,
				Parameters:  argocd.NewHelmParameters(h.Parameters),
				SkipCRDs:    h.SkipCRDs.ValueBool(),
			}
		}),
		Kustomize: tfschema.MapPointer(m.Kustomize, func(k kustomizeModel) argocd.Kustomize {
			return argocd.Kustomize{
				NamePrefix: k.NamePrefix.ValueString(), NameSuffix: k.NameSuffix.ValueString(), Namespace: k.Namespace.ValueString(),
				Images: k.Images, CommonLabels: k.CommonLabels, CommonAnnotations: k.CommonAnnotations,
			}
		}),
	}
}

func sourceFrom(s argocd.Source) sourceModel {
	return sourceModel{
		RepoURL:  tfschema.StringOrNull(s.RepoURL),
		Revision: tfschema.StringOrNull(s.Revision),
		Path:     tfschema.StringOrNull(s.Path),
		Chart:    tfschema.StringOrNull(s.Chart),
		Ref:      tfschema.StringOrNull(s.Ref),
		Recurse:  types.BoolValue(s.Recurse),
		Include:  tfschema.StringOrNull(s.Include),
		Exclude:  tfschema.StringOrNull(s.Exclude),
		Helm: tfschema.MapPointer(s.Helm, func(h argocd.Helm) helmModel {
			return helmModel{
				tfschema.StringOrNull(h.ReleaseName),
				tfschema.StringOrNull(h.Values),
				h.ValueFiles,
				h.Parameters.Map(),
				types.BoolValue(h.SkipCRDs),
			}
		}),
		Kustomize: tfschema.MapPointer(s.Kustomize, func(k argocd.Kustomize) kustomizeModel {
			return kustomizeModel{
				tfschema.StringOrNull(k.NamePrefix),
				tfschema.StringOrNull(k.NameSuffix),
				tfschema.StringOrNull(k.Namespace),
				k.Images,
				k.CommonLabels,
				k.CommonAnnotations,
			}
		}),
	}
}
