package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// as changes the provider's owner, from the next run on.
func (w *world) as(owner string) *world {
	w.Env = append(w.Env, "TFC_WORKSPACE_SLUG="+owner)
	return w
}

func (w *world) planWarnsOfNoOwner(exitCode int) {
	w.Helper()
	run := w.start("plan", "-detailed-exitcode")
	run.exits(exitCode)
	if strings.Contains(run.printed(), "last written by") {
		w.Errorf("the plan warns:\n%s", run.printed())
	}
}

func TestInventory(t *testing.T) {
	overBothTransports(t, func(w *world) {
		const labels = "labels = { hub = \"GROUP\" }\n"
		w.commit(bootstrapFiles("one"))
		others := controlPlane(labels) + bootstrap(`labels = { hub = "GROUP", world = "GROUP" }`+"\n"+`wait_for = "registered"`) +
			applicationSet(labels+noWaiting, `project = "default"`)
		w.as("first").config(others + hubApplication(labels+noWaiting, `path = "bootstrap"`)).apply("4 added")
		w.eventually("the set has generated its Application", func() bool { return w.exists(platform.Hub, w.app(generatedApp)) })
		w.foreignObjects(foreignApplication("argocd", "GROUP-by-hand", "REPO", ""))
		w.commit(map[string]string{"in-git/a.yaml": configMapYAML("in-git", "1")})
		inGit := childApplicationYAML("GROUP-in-git", "in-git") + "---\n" + childApplicationYAML("GROUP", "bootstrap")
		w.gitSyncs(strings.ReplaceAll(inGit, "namespace: argocd", "namespace: argocd, labels: {hub: GROUP}"), "")

		first := w.stateText()
		w.discardState()
		w.as("").config(strings.Replace(hubApplication(labels+automated+`failure_grace = "0s"`, `path = "missing"`),
			`name = "GROUP"`, `name = "GROUP-failed"`, 1)).fails("apply", "unfinished create")

		example := must(os.ReadFile(filepath.Join(programs.Root(), "examples/data-sources/idp_inventory/data-source.tf")))(w)
		w.as("reporter").config(strings.Replace(string(example), "{}", `{ selector = "hub=GROUP" }`, 1) + `
		output "lines" {
		  value = [for o in local.inventory.objects : "${o.import_type} ${o.import_id} ${o.managed_by} ${jsonencode(o.owner)} ${o.unfinished}"]
		}
		data "idp_inventory" "generated" {
		  kinds             = ["application"]
		  include_generated = true
		}
		output "generated" {
		  value = [for o in data.idp_inventory.generated.objects : "${o.managed_by} ${o.owner}" if o.generated_by == "ApplicationSet argocd/GROUP"]
		}`).apply()
		w.equal("the objects", w.output("lines"), []any{
			`idp_spaces_control_plane GROUP/prod terraform "first" false`,
			`idp_argocd_bootstrap GROUP/prod terraform "first" false`,
			`idp_argocd_application_set GROUP terraform "first" false`,
			`idp_argocd_application GROUP both "first" false`,
			`idp_argocd_application GROUP-by-hand other null false`,
			`idp_argocd_application GROUP-failed terraform "" true`,
			`idp_argocd_application GROUP-in-git gitops null false`,
		})
		w.equal("the set's Application", w.output("generated"), []any{"terraform first"})
		w.contains(fmt.Sprint(w.output("progress")), "In Git: 1 of 7", "first: 4", "(no owner): 1",
			"application GROUP is in Terraform, and Argo CD Application GROUP-git applies it too",
			"application GROUP-failed has an unfinished create by (no owner)")
		w.noLeakOnDisk()
		if w.rest {
			return // Argo CD's API cannot hand an object over.
		}

		w.file("terraform.tfstate", first)
		w.as("first").config(others + hubApplication(labels+noWaiting+`managed_by = "gitops"`, `path = "bootstrap"`) + `
		data "idp_inventory" "moved" {
		  selector   = "hub=GROUP"
		  managed_by = ["gitops"]
		  depends_on = [idp_argocd_application.this]
		}
		output "moved" { value = [for o in data.idp_inventory.moved.objects : "${o.id} ${jsonencode(o.owner)}"] }`).apply("1 changed")
		w.equal("what is in Git after a hand-over", w.output("moved"), []any{"GROUP null", "GROUP-in-git null"})
	})
}

func TestInventorySaysWhatItCannotList(t *testing.T) {
	w := newWorld(t)
	_, hubBlock, _ := strings.Cut(w.provider, "argocd {")
	w.provider = "argocd {" + hubBlock
	const config = "data \"idp_inventory\" \"this\" {\n%s\n}\noutput \"gaps\" { value = keys(data.idp_inventory.this.gaps) }"
	w.config(config, `selector = "hub=GROUP"`).apply("The inventory is incomplete", `group, control_plane: the provider has no connection for "spaces"`)
	w.equal("the gaps", w.output("gaps"), []any{"control_plane", "group"})
	w.config(config, `kinds = ["control_plane"]`).fails("plan", "Cannot take the inventory", `no connection for "spaces"`)
	w.config(config, `kinds = ["plane"]`).fails("plan", `"plane" is not one of group, control_plane`)
}

func TestAnotherOwnersObject(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(bootstrapFiles("one"))
		declare := func(revision string) string {
			return hubApplication(noWaiting+fmt.Sprintf(`labels = { hub = "GROUP", revision = %q }`, revision), `path = "bootstrap"`)
		}
		w.as("first").config(declare("1")).apply()
		w.as("renamed").planWarnsOfNoOwner(0)
		first := w.stateText()

		w.discardState()
		w.as("second").fails("apply", "already exists", `last written by owner "first"`)
		output, found := w.query(listBlock("idp_argocd_application", `selector = "hub=GROUP"`))
		w.equal("what the query offers", len(found), 1)
		w.equal("the warnings of single objects", strings.Count(output, "belongs to another owner"), 0)
		w.contains(output, `has objects of owner "first"`)
		const imported = "import {\n to = idp_argocd_application.this\n %s\n}\n"
		w.config(declare("2")+imported, `identity = { name = "GROUP" }`).planHas("belongs to another owner", `by owner "first"`)
		w.config(declare("2")+imported, `id = "GROUP"`).apply("belongs to another owner", `by owner "first"`)
		w.equal("the owner", kube.Annotation(w.get(platform.Hub, w.app("GROUP")), lifecycle.OwnerMark), "second")

		w.file("terraform.tfstate", first)
		w.as("first").config(declare("2")).apply("Another owner has written the Application GROUP", `by owner "second"`, "0 changed")
		w.planWarnsOfNoOwner(0)
	})
}

func TestAFailedUpdateUnderANewNameIsNotAnotherOwners(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	w.as("first").config(hubApplication(noWaiting, `path = "bootstrap"`)).apply()
	w.as("renamed").config(hubApplication(automated+`failure_grace = "0s"`, `path = "missing"`)).fails("apply", "plans this update again")
	w.planWarnsOfNoOwner(2)
}

func TestAnotherOwnersRegistration(t *testing.T) {
	w := newWorld(t)
	w.as("first").config(controlPlane("") + bootstrap(`wait_for = "registered"`)).apply()
	w.as("renamed").planWarnsOfNoOwner(0)
	w.edit(platform.Hub, kube.RefOf(w.registration("GROUP/prod")), `{metadata: {annotations: {idp-bridge.io/owner: second}}}`)
	w.start("plan").exits(0, "Another owner has written the cluster registration GROUP/prod", `by owner "second"`)
	w.discardState()
	w.config(strings.Replace(bootstrap(""), "spaces_control_plane.prod.id", `"GROUP/prod"`, 1))
	w.start("import", "argocd_bootstrap.prod", w.expand("GROUP/prod")).exits(0, "belongs to another owner", `by owner "second"`)
}

func TestAnotherOwnersObjectsInABundle(t *testing.T) {
	w := newWorld(t)
	w.as("first").config(w.objects("this", "", entry("a", "1", 0), entry("b", "1", 0))).apply()
	w.as("renamed").config(w.objects("this", "", entry("a", "1", 0), entry("b", "2", 0))).apply()
	w.planWarnsOfNoOwner(0)
	first := w.stateText()

	w.discardState()
	w.as("second").config(w.objects("this", "adopt_existing = true", entry("a", "1", 0))).
		apply("takes over objects that exist already", `ConfigMap GROUP/a, last written by owner "first"`)

	w.file("terraform.tfstate", first)
	w.as("renamed").config(w.objects("this", "", entry("a", "1", 0), entry("b", "2", 0))).
		start("plan").exits(0, "Another owner has written", `ConfigMap GROUP/a was last written by owner "second"`)
}

func TestAMoveOfAnotherOwnersObjectWarns(t *testing.T) {
	w := newWorld(t)
	w.put(plane, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: GROUP, annotations: {idp-bridge.io/owner: first}}}`)
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: GROUP}}"
	w.as("second").config("resource \"idp_object\" \"this\" { yaml = %q }\nmoved {\n from = kubectl_manifest.old\n to = idp_object.this\n}", manifest)
	w.foreignState("kubectl_manifest", kube.Fields{
		"api_version": "v1", "kind": "ConfigMap", "name": "a", "namespace": "GROUP", "yaml_body": manifest,
	})
	w.planHas("The moved object belongs to another owner", `by owner "first"`)
}
