package kinds

import "github.com/idp-bridge/terraform-provider-idp/internal/kube"

// ControlPlane is the type of an Upbound Spaces control plane.
var ControlPlane = kube.Type{APIVersion: "spaces.upbound.io/v1beta1", Kind: "ControlPlane"}

// ObjectRoleBinding is the type that gives Upbound teams their roles in a group.
var ObjectRoleBinding = kube.Type{APIVersion: "authorization.spaces.upbound.io/v1alpha1", Kind: "ObjectRoleBinding"}

// Backup is the type of a control plane's backup, in the version that Spaces stores.
var Backup = kube.Type{APIVersion: "spaces.upbound.io/v1alpha1", Kind: "Backup"}

// The types that make Backups.
var (
	SharedBackup         = kube.Type{APIVersion: Backup.APIVersion, Kind: "SharedBackup"}
	BackupSchedule       = kube.Type{APIVersion: Backup.APIVersion, Kind: "BackupSchedule"}
	SharedBackupSchedule = kube.Type{APIVersion: Backup.APIVersion, Kind: "SharedBackupSchedule"}
)
