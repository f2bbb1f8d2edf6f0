package readiness

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// upboundRule is for Upbound's kinds beside the ControlPlane. None of these rules reads a CRD, which a Cloud Space may not serve.
func upboundRule(group, kind string, _ *kube.Object) rule {
	found := rule{yieldsToConditions: true}
	switch kind + "." + group {
	case "SharedBackupConfig.spaces.upbound.io", "SpaceBackupConfig.admin.spaces.upbound.io", "BackupConfig.admin.uxp.upbound.io",
		"ControllerRuntimeConfig.pkg.upbound.io", "AddOnRuntimeConfig.pkg.upbound.io", "UpboundRuntimeConfig.pkg.upbound.io":
		found.judge = exists
	case "Backup.spaces.upbound.io", "SpaceBackup.admin.spaces.upbound.io", "Backup.admin.uxp.upbound.io", "Restore.admin.uxp.upbound.io":
		found.judge = judgeBackup
	case "SharedBackup.spaces.upbound.io":
		found.judge, found.children = judgeSharedBackup, noteFailedPlanes
	case "BackupSchedule.spaces.upbound.io", "SharedBackupSchedule.spaces.upbound.io",
		"SpaceBackupSchedule.admin.spaces.upbound.io", "BackupSchedule.admin.uxp.upbound.io":
		found.judge = judgeBackupSchedule
	case "SharedSecretStore.spaces.upbound.io", "SharedExternalSecret.spaces.upbound.io",
		"SharedTelemetryConfig.observability.spaces.upbound.io":
		found.judge, found.children = judgeShared, awaitSelectedPlanes
	case "Simulation.spaces.upbound.io":
		found.judge = judgeSimulation
	}
	return found
}

// judgeBackup goes by the phase, because the Failed condition also tells of an attempt that Spaces will repeat.
func judgeBackup(backup *kube.Object) Verdict {
	verdict := inPhase(backup)
	verdict.Message = cmp.Or(conditionOf(backup, "Failed").message, verdict.Message)
	switch kube.String(backup.Object, "status", "phase") {
	case "Completed":
		return exists(backup) // It runs once, so no later change of its spec has to be waited for.
	case "Failed", "Deleted":
		return verdict.Terminal().WithHint("It does not run again. Fix the cause, then delete it or give it a new name, and apply again.")
	}
	return verdict
}

func judgeSharedBackup(backup *kube.Object) Verdict {
	verdict := judgeBackup(backup)
	if verdict.State == Ready && len(kube.Strings(backup.Object, "status", "completed")) == 0 {
		return waitingf("it has backed up no control plane").FailAfter(ShortGrace).WithHint("Check spec.controlPlaneSelector.")
	}
	return verdict
}

// noteFailedPlanes is for a SharedBackup that has completed with as many failures as its spec allows.
func noteFailedPlanes(_ *walk, backup *Node) {
	if failed := kube.Strings(backup.Object.Object, "status", "failed"); backup.State == Ready && len(failed) > 0 {
		backup.caveat = "It has no backup of these control planes, which spec.failures allows: " + strings.Join(kube.Capped(failed, maxSiblings), ", ")
	}
}

// judgeBackupSchedule does not wait for a first backup, which may be days away. Spaces defines no condition for a schedule.
func judgeBackupSchedule(schedule *kube.Object) Verdict {
	if verdict := judgeCurrentConditions(schedule); !verdict.noEvidence {
		return verdict
	}
	return exists(schedule)
}

func judgeSimulation(simulation *kube.Object) Verdict {
	accepting := conditionOf(simulation, "AcceptingChanges")
	// A simulation passes through these states in order, and its completion criteria may take it past the desired one.
	desired := slices.Index([]string{"AcceptingChanges", "Complete", "Terminated"}, kube.String(simulation.Object, "spec", "desiredState"))
	reached := slices.Index([]string{"SimulationRunning", "SimulationComplete", "SimulationTerminated"}, accepting.reason)
	if accepting.stale || reached < max(desired, 0) {
		return accepting.verdict()
	}
	return ReadyVerdict()
}
