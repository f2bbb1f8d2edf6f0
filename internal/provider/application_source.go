package provider

import (
	"cmp"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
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
	return listBlock("Where the manifests come from. Give one, or several to combine.", minimum, attributes{
		"repo_url": requiredString("A Git or Helm repository. A Helm chart in an OCI registry has no `oci://`.", isRepositoryURL),
		"revision": optionalString("A branch, tag or commit, or a chart's version. For Git it defaults to `HEAD`."),
		"path":     optionalString("A folder in Git: `.` for the root."),
		"chart":    optionalString("A chart's name, in place of `path`."),
		"ref":      optionalString("A name by which other sources reach this one's files, as in `$name/values.yaml`."),
		"recurse":  defaultedBool("Read plain manifests from subfolders too.", false),
		"include":  optionalString("A glob of plain manifests to read. Defaults to all."),
		"exclude":  optionalString("A glob of plain manifests to leave out. Defaults to none."),
	}, blocks{
		"helm": singleBlock("How to render a chart. These values are stored in state and in the Application, so keep secrets out.", attributes{
			"release_name": optionalString("Defaults to the Application's name."),
			"values":       optionalString("Values, as YAML."),
			"value_files":  stringList("Files of values."),
			"parameters":   stringMap("Values as for `--set`."),
			"skip_crds":    defaultedBool("Leave out the chart's CRDs.", false),
		}),
		"kustomize": singleBlock("What to lay over a kustomization.", attributes{
			"name_prefix":        optionalString("Put before each name."),
			"name_suffix":        optionalString("Put after each name."),
			"namespace":          optionalString("Set on each object."),
			"images":             stringList("Overrides, such as `web=registry.example.com/web:v2`."),
			"common_labels":      stringMap("Added to each object."),
			"common_annotations": stringMap("Added to each object."),
		}),
	}, blockSatisfies(validateSource))
}

func validateSource(a arguments) error {
	switch {
	case a.absent("path") && a.absent("chart") && a.absent("ref"):
		return errors.New(`set path, which is "." for the root of the repository, or chart, or ref`)
	case a.given("chart") && a.absent("revision"):
		return errors.New("a chart needs its version as revision")
	}
	err := a.atMostOneOf("path", "chart")
	for _, plain := range []string{"recurse", "include", "exclude"} {
		err = cmp.Or(err, a.atMostOneOf("helm", "kustomize", plain))
	}
	return err
}

func (m sourceModel) source() argocd.Source {
	return argocd.Source{
		RepoURL: m.RepoURL.ValueString(), Revision: m.Revision.ValueString(), Path: m.Path.ValueString(), Chart: m.Chart.ValueString(), Ref: m.Ref.ValueString(),
		Recurse: m.Recurse.ValueBool(), Include: m.Include.ValueString(), Exclude: m.Exclude.ValueString(),
		Helm: mapPointer(m.Helm, func(h helmModel) argocd.Helm {
			return argocd.Helm{
				ReleaseName: h.ReleaseName.ValueString(), Values: h.Values.ValueString(), ValueFiles: h.ValueFiles, Parameters: h.Parameters, SkipCRDs: h.SkipCRDs.ValueBool(),
			}
		}),
		Kustomize: mapPointer(m.Kustomize, func(k kustomizeModel) argocd.Kustomize {
			return argocd.Kustomize{
				NamePrefix: k.NamePrefix.ValueString(), NameSuffix: k.NameSuffix.ValueString(), Namespace: k.Namespace.ValueString(),
				Images: k.Images, CommonLabels: k.CommonLabels, CommonAnnotations: k.CommonAnnotations,
			}
		}),
	}
}

func sourceFrom(s argocd.Source) sourceModel {
	return sourceModel{
		RepoURL: stringOrNull(s.RepoURL), Revision: stringOrNull(s.Revision), Path: stringOrNull(s.Path), Chart: stringOrNull(s.Chart), Ref: stringOrNull(s.Ref),
		Recurse: types.BoolValue(s.Recurse), Include: stringOrNull(s.Include), Exclude: stringOrNull(s.Exclude),
		Helm: mapPointer(s.Helm, func(h argocd.Helm) helmModel {
			return helmModel{stringOrNull(h.ReleaseName), stringOrNull(h.Values), h.ValueFiles, h.Parameters, types.BoolValue(h.SkipCRDs)}
		}),
		Kustomize: mapPointer(s.Kustomize, func(k argocd.Kustomize) kustomizeModel {
			return kustomizeModel{stringOrNull(k.NamePrefix), stringOrNull(k.NameSuffix), stringOrNull(k.Namespace), k.Images, k.CommonLabels, k.CommonAnnotations}
		}),
	}
}
