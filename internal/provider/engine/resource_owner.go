package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// An object that two workspaces have is overwritten by each and deleted by either. So a refresh warns of an owner
// that is news to state. The owner's own former name is no news, and nor is one that an applied plan has warned of.

// CheckOwnerOf is for a Refresh to name the objects that its resource writes. A nil object is skipped.
func (op *Operation) CheckOwnerOf(objects ...*kube.Object) {
	op.refreshed = append(op.refreshed, slices.DeleteFunc(objects, func(obj *kube.Object) bool { return obj == nil })...)
}

// WarnOfMovedOwner is for a move whose object only the plan can find.
func (op *Operation) WarnOfMovedOwner(live *kube.Object) {
	op.CheckOwnerOf(live)
	op.warnOfOtherOwners("moved object", nil, true)
}

// warnOfOtherOwners returns the owners that are no news to the next refresh.
func (op *Operation) warnOfOtherOwners(subject string, known []string, adopting bool) []string {
	seen := []string{op.Lifecycle.Owner}
	news := map[string][]string{}
	for _, obj := range op.refreshed {
		owner, other := op.Lifecycle.OtherOwner(obj)
		// An update changes the mark only when it finishes, so until then the mark does not say who wrote last.
		if !other || (!adopting && !lifecycle.Settled(obj)) {
			continue
		}
		seen = append(seen, owner.Mark)
		if !slices.Contains(known, owner.Mark) && !slices.ContainsFunc(known, owner.Is) {
			news[owner.String()] = append(news[owner.String()], kube.RefOf(obj).String())
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(news)) {
		finding := fmt.Sprintf("%s was last written by %s", news[owner][0], owner)
		if more := len(news[owner]) - 1; more > 0 {
			finding += fmt.Sprintf(", and so were %d more of its objects", more)
		}
		summary, advice := "Another owner has written the "+subject, "Keep it in one workspace, and take it out of the other"
		if adopting {
			summary, advice = "The "+subject+" belongs to another owner", "To move it here, take it out of the other workspace"
		}
		op.Diags.AddWarning(summary, paragraphs(
			finding+". While two workspaces have it, each undoes the other's changes, and a destroy in either deletes it.",
			advice+" with a removed block that has destroy = false. If that is done, or the owner is a former name of this workspace, "+
				"go ahead: an apply ends this warning."))
	}
	return slices.Compact(slices.Sorted(slices.Values(seen)))
}
