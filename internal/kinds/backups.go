package kinds

import "github.com/idp-bridge/terraform-provider-idp/internal/kube"

// Backup is the type of a control plane's backup, in the version that Spaces stores.
var Backup = kube.Type{APIVersion: "spaces.upbound.io/v1alpha1", Kind: "Backup"}

// The types that make Backups.
var (
	SharedBackup         = kube.Type{APIVersion: Backup.APIVersion, Kind: "SharedBackup"}
	BackupSchedule       = kube.Type{APIVersion: Backup.APIVersion, Kind: "BackupSchedule"}
	SharedBackupSchedule = kube.Type{APIVersion: Backup.APIVersion, Kind: "SharedBackupSchedule"}
)
