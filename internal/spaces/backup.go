package spaces

import (
	"context"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// backupHarm says why a Backup must not go along with its group. One that has failed or lost its data restores nothing.
func backupHarm(backup *kube.Object) string {
	switch phase := kube.String(backup.Object, "status", "phase"); {
	case phase == "Failed", phase == "Deleted":
		return ""
	case kube.String(backup.Object, "spec", "deletionPolicy") == "Delete":
		return "its data would be deleted from the bucket"
	}
	return "a restore needs it"
}

// warnOfOwnedBackups does not refuse, because the object's own spec asks for this.
func warnOfOwnedBackups(_ context.Context, m lifecycle.Manager, d lifecycle.Deletion) {
	if kube.Bool(d.Live.Object, "spec", "useOwnerReferencesInBackup") {
		m.Warn(fmt.Sprintf("This plan deletes the Backups of %s", kube.RefOf(d.Live)),
			"It has useOwnerReferencesInBackup, so every Backup that it has made goes with it, and under the deletionPolicy Delete "+
				"so does their data. To keep a Backup, remove its metadata.ownerReferences first.")
	}
}
