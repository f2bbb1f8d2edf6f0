package tfargocd

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
)

type normalizeName struct{}

// NewNormalizeNameFunction returns the function normalize_name.
func NewNormalizeNameFunction() function.Function { return normalizeName{} }

func (normalizeName) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "normalize_name"
}

func (normalizeName) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary: "A cluster's name as Argo CD's nameNormalized.",
		MarkdownDescription: "Lower-cases a name, turns each character other than a letter, digit, `-` or `.` into `-`, cuts it to 253 " +
			"characters and trims `-` and `.` from both ends.",
		Parameters: []function.Parameter{function.StringParameter{
			Name:                "name",
			MarkdownDescription: "A cluster's name, such as a control plane's `id`.",
		}},
		Return: function.StringReturn{},
	}
}

func (normalizeName) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var name string
	if resp.Error = req.Arguments.Get(ctx, &name); resp.Error == nil {
		resp.Error = resp.Result.Set(ctx, argocd.NormalizeName(name))
	}
}
