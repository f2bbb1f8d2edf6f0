package crossplane

import (
	"fmt"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// TakeOverWrites says, as paragraphs for a warning, what granting Update will write. It is "" if nothing is known to be.
// atProvider is that of the live object, or nil if there is none yet.
func (r Resource) TakeOverWrites(atProvider kube.Fields) string {
	var paragraphs []string
	if _, intended := r.Kind.Compare(r.Mapping, r.Spec, atProvider).Split(); atProvider != nil && len(intended) > 0 {
		paragraphs = append(paragraphs, "Crossplane will write what for_provider asks for:", r.table(intended))
	} else if atProvider == nil && len(r.Spec.Intended) > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("Crossplane will write these fields of for_provider, where the cloud has other values: %s.",
			strings.Join(r.Spec.Intended, ", ")))
	}
	if r.Kind.Tagged && kube.String(atProvider, "tags", "crossplane-name") != r.Name {
		paragraphs = append(paragraphs, fmt.Sprintf("A provider that tags what it manages, as AWS's does unless it runs with --skip-default-tags, "+
			"will add the tags %s.", strings.Join(upjet.TagKeys, ", ")))
	}
	// Upjet's CLI engine starts from an import, which lacks the defaults of such fields, so its first plan is not empty.
	if switches := r.Kind.Compare(r.Mapping, upjet.Spec{ForProvider: r.Spec.InitProvider}, atProvider).Unobserved(); atProvider != nil && len(switches) > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("Crossplane may write the resource once with the values that it has, because it does not observe %s. "+
			"Where the cloud keeps versions, that makes a new one.", strings.Join(switches.Paths(), ", ")))
	}
	paths := kube.MapSlice(r.Spec.Secrets, func(ref upjet.SecretRef) string { return ref.Path })
	leftOut := slices.DeleteFunc(slices.Clone(r.Mapping.Secrets), func(path string) bool {
		return slices.Contains(paths, path) || slices.Contains(paths, strings.TrimSuffix(path, "_wo"))
	})
	if len(leftOut) > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("Crossplane may erase %s, which the spec lacks, if the cloud gives that value back when it is read. "+
			"No check can show that. To be safe, move it from unmanaged to secret_refs.", strings.Join(leftOut, ", ")))
	}
	if len(paths) > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("Crossplane may write %s from secret_refs. No check can compare a secret with the cloud's.",
			strings.Join(paths, ", ")))
	}
	return strings.Join(paragraphs, "\n\n")
}

func (r Resource) table(differences upjet.Differences) string {
	if r.Sensitive {
		return "  " + strings.Join(differences.Paths(), "\n  ")
	}
	return differences.Table()
}
