package spaces

import (
	"context"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// backupHarm says why a Backup must not go along with its group.
func backupHarm(backup *kube.Object) string {
	switch {
	case restoresNothing(backup):
		return ""
	case takesItsData(backup):
		return "its data would be deleted from the bucket"
	}
	return "a restore needs it"
}

// restoresNothing is true of a Backup that has failed or lost its data.
func restoresNothing(backup *kube.Object) bool {
	phase := kube.String(backup.Object, "status", "phase")
	return phase == "Failed" || phase == "Deleted"
}

func takesItsData(backup *kube.Object) bool {
	return kube.String(backup.Object, "spec", "deletionPolicy") == "Delete"
}

// warnOfBackupData goes by the live policy, which someone else may have set.
func warnOfBackupData(_ context.Context, m lifecycle.Manager, d lifecycle.Deletion) {
	if takesItsData(d.Live) && !restoresNothing(d.Live) {
		m.Warn(fmt.Sprintf("This plan deletes the data of %s", kube.RefOf(d.Live)),
			"Its deletionPolicy is Delete, so Spaces removes its data from the bucket. To keep the data, set the policy to Orphan "+
				"and apply that alone first.")
	}
}

// warnOfOwnedBackups does not refuse, because the object's own spec asks for this.
func warnOfOwnedBackups(_ context.Context, m lifecycle.Manager, d lifecycle.Deletion) {
	if kube.Bool(d.Live.Object, "spec", "useOwnerReferencesInBackup") {
		m.Warn(fmt.Sprintf("This plan deletes the Backups of %s", kube.RefOf(d.Live)),
			"It has useOwnerReferencesInBackup, so every Backup that it has made goes with it, and under the deletionPolicy Delete "+
				"so does their data. To keep a Backup, remove its metadata.ownerReferences first.")
	}
}
