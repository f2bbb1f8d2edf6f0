package spaces

import (
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Guards returns those of the kinds of Spaces, which serve a Space under any cluster name.
func Guards() lifecycle.Guards {
	return lifecycle.Guards{
		kinds.Backup.GroupKind():               {Harm: backupHarm, Preview: warnOfBackupData},
		kinds.SharedBackup.GroupKind():         {Preview: warnOfOwnedBackups},
		kinds.BackupSchedule.GroupKind():       {Preview: warnOfOwnedBackups},
		kinds.SharedBackupSchedule.GroupKind(): {Preview: warnOfOwnedBackups},
		kinds.ObjectRoleBinding.GroupKind():    {Preview: warnOfOtherTeams},
		kinds.ControlPlane.GroupKind(): {
			Adjust:        keepServerChoices,
			IgnoreDrift:   ignoreServerChoices,
			Await:         awaitControlPlane,
			Harm:          func(*kube.Object) string { return "would go with everything in it" },
			Preview:       previewPlaneDeletion,
			Check:         refuseToAbandon,
			PreviewUpdate: warnOfVersionStep,
		},
	}
}

func keepServerChoices(desired, previous, live *kube.Object) {
	KeepUpgradedVersion(desired, previous, live)
	KeepRestore(desired, live)
}

func ignoreServerChoices(declared, live *kube.Object) {
	if sameRestoreSource(declared, live) {
		kube.Set(live.Object, restoreSource(declared), "spec", "restore", "source")
	}
	// In state, an automatic upgrade would make the next apply a downgrade.
	if Version(declared) != "" && !ReadControlPlane(declared).Pinned() {
		kube.Set(live.Object, Version(declared), "spec", "crossplane", "version")
	}
}
