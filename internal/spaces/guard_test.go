package spaces

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func TestThePlanSaysWhatElseADeletionTakes(t *testing.T) {
	binding := func(teams map[string]string) *kube.Object {
		return RoleBinding{Group: "a", Name: "teams", Teams: teams}.Object()
	}
	maker := func(kind, spec string) *kube.Object {
		return kubetest.Parse(t, "{apiVersion: spaces.upbound.io/v1beta1, kind: "+kind+", metadata: {namespace: a, name: b}, spec: {"+spec+"}}")
	}
	ours := binding(map[string]string{"ours": "admin"})
	failed := maker("Backup", "deletionPolicy: Delete")
	kube.Set(failed.Object, "Failed", "status", "phase")
	const owns = "useOwnerReferencesInBackup: true"
	for name, c := range map[string]struct {
		live *kube.Object
		want string
	}{
		"a binding with our teams only":    {ours, ""},
		"one with another's team":          {binding(map[string]string{"ours": "viewer", "theirs": "editor"}), ": theirs (editor)."},
		"a schedule":                       {maker("BackupSchedule", ""), ""},
		"a schedule that owns its Backups": {maker("BackupSchedule", owns), "every Backup"},
		"a shared one":                     {maker("SharedBackupSchedule", owns), "every Backup"},
		"a Backup":                         {maker("Backup", "deletionPolicy: Orphan"), ""},
		"a Backup that takes its data":     {maker("Backup", "deletionPolicy: Delete"), "from the bucket"},
		"one that has none to take":        {failed, ""},
		"a SharedBackup":                   {maker("SharedBackup", owns), "every Backup"},
	} {
		var said string
		m := lifecycle.Manager{OnWarning: func(_, detail string) { said += detail }}
		if preview := Guards().Of(c.live).Preview; preview != nil {
			preview(t.Context(), m, lifecycle.Deletion{Managed: lifecycle.Managed{Declared: ours}, Live: c.live})
		}
		if !strings.Contains(said, c.want) || (c.want == "" && said != "") {
			t.Errorf("%s: got %q, want %q", name, said, c.want)
		}
	}
}
