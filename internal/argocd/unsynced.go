package argocd

import (
	"reflect"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// whyNothingSyncs returns the hint for an OutOfSync Application that Argo CD will leave so, or "".
func whyNothingSyncs(app *kube.Object) string {
	automated, sources := ReadApplication(app).Automated, kube.Maps(app.Object, "spec", "sources")
	synced := kube.Maps(app.Object, "status", "operationState", "syncResult", "sources")
	compared := kube.Maps(app.Object, "status", "sync", "comparedTo", "sources")
	switch {
	case automated == nil && onlyPruningIsLeft(app):
		return "These objects have left Git, and only a sync that prunes deletes them. Run idp_argocd_sync with prune = true, or put them back."
	case automated == nil:
		return `Nothing will sync it: add an automated block or sync_triggers, or set wait_for = "none". ` +
			"In YAML, the block is spec.syncPolicy.automated."
	case !automated.SelfHeal && len(sources) > 0 && len(synced) > 0 && app.Object["operation"] == nil && !reflect.DeepEqual(synced, compared):
		return "With a list of sources and no self-healing, Argo CD 2.14 syncs a new commit and not an edit of the Application. " +
			"Set self_heal = true, or change sync_triggers."
	}
	return ""
}

func onlyPruningIsLeft(app *kube.Object) bool {
	differing := slices.DeleteFunc(kube.Maps(app.Object, "status", "resources"), func(r kube.Fields) bool { return kube.String(r, "status") != "OutOfSync" })
	return len(differing) > 0 && !slices.ContainsFunc(differing, func(r kube.Fields) bool { return !kube.Bool(r, "requiresPruning") })
}
