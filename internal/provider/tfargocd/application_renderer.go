package tfargocd

import (
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type helmModel struct {
	ReleaseName             types.String      `tfsdk:"release_name"`
	Values                  types.String      `tfsdk:"values"`
	ValueFiles              []string          `tfsdk:"value_files"`
	Parameters              map[string]string `tfsdk:"parameters"`
	ValuesObject            types.String      `tfsdk:"values_object"`
	StringParameters        map[string]string `tfsdk:"string_parameters"`
	IgnoreMissingValueFiles types.Bool        `tfsdk:"ignore_missing_value_files"`
	PassCredentials         types.Bool        `tfsdk:"pass_credentials"`
	SkipCRDs                types.Bool        `tfsdk:"skip_crds"`
}

type kustomizeModel struct {
	NamePrefix        types.String      `tfsdk:"name_prefix"`
	NameSuffix        types.String      `tfsdk:"name_suffix"`
	Namespace         types.String      `tfsdk:"namespace"`
	Images            []string          `tfsdk:"images"`
	CommonLabels      map[string]string `tfsdk:"common_labels"`
	CommonAnnotations map[string]string `tfsdk:"common_annotations"`
}

func rendererBlocks() tfschema.Blocks {
	return tfschema.Blocks{
		"helm": tfschema.SingleBlock(
			"How to render a chart. These values are stored in state and in the Application, so keep secrets out.", tfschema.Attributes{
				"release_name": tfschema.OptionalString("Defaults to the Application's name."),
				"values":       tfschema.OptionalString("Values, as YAML."),
				"values_object": tfschema.OptionalYAML[kube.Fields]("Values, as YAML that the manifest holds as an object, in place of `values`. " +
					"In an ApplicationSet's template, a parameter can appear only inside a string value."),
				"value_files":                tfschema.StringList("Files of values."),
				"parameters":                 tfschema.StringMap("Values as for `--set`."),
				"string_parameters":          tfschema.StringMap("Values as for `--set-string`."),
				"ignore_missing_value_files": tfschema.OptionalBool("Skip a file of `value_files` that does not exist."),
				"pass_credentials":           tfschema.OptionalBool("Send the repository's credential to every domain that the chart is fetched from."),
				"skip_crds":                  tfschema.DefaultedBool("Leave out the chart's CRDs.", false),
			}, tfschema.BlockSatisfies(validateHelm)),
		"kustomize": tfschema.SingleBlock("Overrides for a kustomization.", tfschema.Attributes{
			"name_prefix":        tfschema.OptionalString("Put before each name."),
			"name_suffix":        tfschema.OptionalString("Put after each name."),
			"namespace":          tfschema.OptionalString("Set on each object."),
			"images":             tfschema.StringList("Overrides, such as `web=registry.example.com/web:v2`."),
			"common_labels":      tfschema.StringMap("Added to each object."),
			"common_annotations": tfschema.StringMap("Added to each object."),
		}),
	}
}

func validateHelm(a tfschema.Arguments) error {
	if a.Given("values") && a.Given("values_object") {
		return errors.New("with values_object, Argo CD ignores values: merge the two into one of them")
	}
	parameters, _ := a["parameters"].(types.Map)
	texts, _ := a["string_parameters"].(types.Map)
	for name := range texts.Elements() {
		if parameters.Elements()[name] != nil {
			return fmt.Errorf("%q is in both parameters and string_parameters: remove one", name)
		}
	}
	return nil
}

func (m helmModel) helm() argocd.Helm {
	return argocd.Helm{
		ReleaseName:             m.ReleaseName.ValueString(),
		Values:                  m.Values.ValueString(),
		ValuesObject:            tfschema.FromYAML[kube.Fields](m.ValuesObject),
		ValueFiles:              m.ValueFiles,
		Parameters:              argocd.NewHelmParameters(m.Parameters, m.StringParameters),
		SkipCRDs:                m.SkipCRDs.ValueBool(),
		IgnoreMissingValueFiles: m.IgnoreMissingValueFiles.ValueBool(),
		PassCredentials:         m.PassCredentials.ValueBool(),
	}
}

func helmFrom(h argocd.Helm) helmModel {
	return helmModel{
		ReleaseName:             tfschema.StringOrNull(h.ReleaseName),
		Values:                  tfschema.StringOrNull(h.Values),
		ValuesObject:            tfschema.ToYAML(h.ValuesObject),
		ValueFiles:              h.ValueFiles,
		Parameters:              h.Parameters.Map(false),
		StringParameters:        h.Parameters.Map(true),
		SkipCRDs:                types.BoolValue(h.SkipCRDs),
		IgnoreMissingValueFiles: tfschema.TrueOrNull(h.IgnoreMissingValueFiles),
		PassCredentials:         tfschema.TrueOrNull(h.PassCredentials),
	}
}

func (m kustomizeModel) kustomize() argocd.Kustomize {
	return argocd.Kustomize{
		NamePrefix: m.NamePrefix.ValueString(), NameSuffix: m.NameSuffix.ValueString(), Namespace: m.Namespace.ValueString(),
		Images: m.Images, CommonLabels: m.CommonLabels, CommonAnnotations: m.CommonAnnotations,
	}
}

func kustomizeFrom(k argocd.Kustomize) kustomizeModel {
	return kustomizeModel{
		NamePrefix: tfschema.StringOrNull(k.NamePrefix), NameSuffix: tfschema.StringOrNull(k.NameSuffix), Namespace: tfschema.StringOrNull(k.Namespace),
		Images: k.Images, CommonLabels: k.CommonLabels, CommonAnnotations: k.CommonAnnotations,
	}
}
