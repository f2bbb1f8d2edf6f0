package acceptance

import (
	"fmt"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

func roleBinding(teams string) string {
	return "resource \"idp_spaces_role_binding\" \"this\" {\n group = \"GROUP\"\n name = \"teams\"\n teams = {" + teams + "}\n}\n"
}

func roleBindingYAML(name, team, role string) string {
	return fmt.Sprintf(`{apiVersion: authorization.spaces.upbound.io/v1alpha1, kind: ObjectRoleBinding, metadata: {name: %s, namespace: GROUP},
	  spec: {object: {apiGroup: core, resource: namespaces, name: GROUP}, subjects: [{kind: UpboundTeam, name: %s, role: %s}]}}`, name, team, role)
}

// A host merges the list of teams itself, and in Cloud each patch replaces it whole.
func TestRoleBinding(t *testing.T) {
	t.Parallel()
	const a, b, c = "aaaaaaaa-0000-4000-8000-000000000000", "bbbbbbbb-0000-4000-8000-000000000000", "cccccccc-0000-4000-8000-000000000000"
	for _, space := range []string{"self-hosted", "Cloud"} {
		t.Run(space, func(t *testing.T) {
			w := newWorld(t)
			ref := kinds.ObjectRoleBinding.Named(w.group, "teams")
			expectTeams := func(want map[string]string) {
				w.Helper()
				w.equal("the teams", spaces.ReadRoleBinding(w.get(platform.Host, ref)).Teams, want)
			}
			w.config(roleBinding(`"` + a + `" = "admin", "` + b + `" = "viewer"`))
			if space == "Cloud" {
				w.useCloud(time.Hour)
				w.config(roleBinding(`platform = "owner"`)).fails("validate", `"platform" is not a team's ID`, `"viewer" "editor" "admin"`)
				w.config(roleBinding(`"`+a+`" = "admin", "`+b+`" = "viewer"`)).fails("apply", "has a role binding already", `Import "GROUP/robots"`)
				w.remove(platform.Host, kinds.ObjectRoleBinding.Named(w.group, "robots"))
			}
			w.apply("1 added")

			const subject = "{kind: UpboundTeam, name: %s, role: %s},"
			w.edit(platform.Host, ref, fmt.Sprintf("{spec: {subjects: ["+subject+subject+subject+"]}}", c, "editor", b, "admin", a, "admin"))
			w.apply("1 changed")
			expectTeams(map[string]string{a: "admin", b: "viewer", c: "editor"})
			w.config(roleBinding(`"` + a + `" = "editor"`)).apply("1 changed")
			expectTeams(map[string]string{a: "editor", c: "editor"})
			w.planIsEmpty()

			w.importsWithGeneratedConfig(`idp_spaces_role_binding { group = "GROUP", name = "teams" }`)
			w.config("").apply("1 destroyed")
			w.expectExists(platform.Host, ref, false)
		})
	}
}
