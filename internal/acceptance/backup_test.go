package acceptance

import (
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// nightlyBackup has no status, and completedBackup is the same once it can be restored.
const (
	nightlyBackup = `
apiVersion: spaces.upbound.io/v1beta1
kind: Backup
metadata: {name: nightly, namespace: GROUP}
spec: {controlPlane: old, configRef: {kind: SharedBackupConfig, name: default}}
`
	completedBackup = nightlyBackup + "status: {phase: Completed}\n"
)

func TestExampleBackupAndRestore(t *testing.T) {
	w := newWorld(t)
	platform.Spaces.Behave(w.group, sandbox.Behaviour{API: sandbox.OwnAPI})
	go platform.Spaces.RunBackups(t.Context(), w.group)
	w.example("backup-and-restore", "group=GROUP", "bucket=backups", "region=eu-west-1", "bucket_credentials="+sandbox.Marker).exits(0, "3 added")
	prod, settings := platform.Spaces.API(w.group+"/prod"), kube.ConfigMap.Named("default", "settings")
	w.put(prod, `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: settings}, data: {state: good}}`)

	w.Env = append(w.Env, `TF_VAR_backups=["first"]`)
	w.apply("1 added")
	w.edit(prod, settings, `{data: {state: spoiled}}`)

	w.Env = append(w.Env, "TF_VAR_restore_from=first")
	w.apply("1 added, 1 changed")
	restored := w.get(platform.Spaces.API(w.group+"/prod-restored"), settings)
	w.equal("what was restored", kube.String(restored.Object, "data", "state"), "good")
	w.equal("the original", kube.String(w.get(platform.Host, w.prod()).Object, "spec", "crossplane", "state"), "Paused")
	w.planIsEmpty()
}

func TestBackupsThatCannotBeRestored(t *testing.T) {
	w := newWorld(t)
	restore := controlPlane(`restore_from { name = "nightly" }`)
	w.config(restore).fails("apply", "there is no Backup nightly")
	w.remove(platform.Host, w.prod())
	w.put(platform.Host, nightlyBackup)
	w.fails("apply", "Backup nightly has not completed")

	go platform.Spaces.RunBackups(t.Context(), w.group)
	w.config(gate(target("spaces.upbound.io/v1beta1", "Backup", "cluster = \"spaces\"\nname = \"nightly\""), "2m")).
		fails("apply", "phase Failed", `"default" not found`, "It does not run again")
}

func TestBackupsKeepTheirGroup(t *testing.T) {
	t.Parallel()
	for _, space := range []string{"self-hosted", "Cloud"} {
		t.Run(space, func(t *testing.T) {
			w := newWorld(t)
			if space == "Cloud" {
				w.useCloud(time.Hour)
			}
			w.group += "-backed-up"
			w.config(`resource "idp_spaces_group" "this" {
			  name                = "GROUP"
			  deletion_protection = false
			  failure_grace       = "1s"
			}`).apply()
			w.put(platform.Host, completedBackup)
			w.fails("destroy", "still holds objects", "Backup GROUP/nightly (a restore needs it)")
			w.remove(platform.Host, kinds.Backup.Named(w.group, "nightly"))
			w.run("destroy")
		})
	}
}
