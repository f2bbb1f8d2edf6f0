package spaces

import "github.com/idp-bridge/terraform-provider-idp/internal/kube"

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
