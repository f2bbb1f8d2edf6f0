package acceptance

import (
	"fmt"
	"strings"
	"testing"
)

// importsWithGeneratedConfig forgets the state, and imports each "<type> <id>" with a configuration that Terraform writes.
func (w *world) importsWithGeneratedConfig(resources ...string) {
	w.Helper()
	w.discardState()
	config := ""
	for _, resource := range resources {
		typeName, id, _ := strings.Cut(resource, " ")
		if !strings.HasPrefix(id, "{") {
			id = fmt.Sprintf("id = %q", id)
		} else {
			id = "identity = " + id
		}
		if !strings.HasPrefix(typeName, "idp_") {
			id += "\nprovider = idp"
		}
		config += fmt.Sprintf("import {\n to = %s.this\n %s\n}\n", typeName, id)
	}
	w.config(config).run("plan", "-generate-config-out=generated.tf")
	w.apply(fmt.Sprintf("%d imported, 0 added, 0 changed, 0 destroyed", len(resources)))
	w.file("generated.tf", "")
}

func TestGeneratedConfigurationPlansEmpty(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	const noWait = `wait_for = "none"` + "\n"
	w.config(controlPlane("labels = { a = \"1\" }\ncrossplane { channel = \"Rapid\" }") + bootstrap(application("")) + applicationSet("", "retry {}") +
		hubApplication(noWait+automated, `path = "."`+"\nhelm { release_name = \"x\" }", `ref = "values"`) + `
		resource "idp_argocd_repository" "this" {
		  name = "GROUP"
		  url  = "https://GROUP.example.com/x.git"
		}`).apply()
	w.importsWithGeneratedConfig("spaces_control_plane GROUP/prod", "argocd_bootstrap GROUP/prod", "idp_argocd_application_set GROUP", "idp_argocd_application GROUP", "idp_argocd_repository GROUP")
	const named = ` { name = "GROUP" }`
	w.importsWithGeneratedConfig(`idp_spaces_control_plane { group = "GROUP", name = "prod" }`, `idp_argocd_bootstrap { cluster = "GROUP/prod" }`,
		"idp_argocd_application_set"+named, "idp_argocd_application"+named, "idp_argocd_repository"+named)
}

func TestListControlPlanes(t *testing.T) {
	w := newWorld(t)
	w.put(platform.Host, planeYAML+"\n---\n"+strings.NewReplacer("prod", "dev", `"1"`, `"2"`).Replace(planeYAML))
	w.config(`data "idp_spaces_control_planes" "all" { group = "GROUP" }
	output "planes" { value = [for p in data.idp_spaces_control_planes.all.control_planes : "${p.id} ${p.labels.a}"] }`).apply()
	w.equal("the planes", w.output("planes"), []any{"GROUP/dev 2", "GROUP/prod 1"})

	w.file("planes.tfquery.hcl", w.expand(`list "spaces_control_plane" "found" {
	  provider = idp
	  config {
	    group    = "GROUP"
	    selector = "a=1"
	  }
	}`))
	w.start("query", "-generate-config-out=generated.tf").exits(0, "GROUP/prod")
	w.apply("1 imported, 0 added, 0 changed, 0 destroyed")
}
