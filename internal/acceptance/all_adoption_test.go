//go:build all

package acceptance

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

var startAdoption = sync.OnceValues(func() (*sandbox.Adoption, error) { return platform.StartAdoption(context.Background()) })

func TestAllAdoption(t *testing.T) {
	w := newWorld(t)
	var story strings.Builder
	if err := must(startAdoption())(t).Run(t.Context(), w.Workspace, w.group, &story); err != nil {
		t.Fatalf("%v\n%s", err, &story)
	}
	t.Log(&story)
	w.equal("whether a state was checked for credentials", w.noLeakOnDisk() > 0, true)
}

// Crossplane does not tag a mount, so the import changes nothing.
func TestAllAdoptionWayBackByForgetting(t *testing.T) {
	w := newVaultWorld(t).withMount()
	w.config(originalMount + adopted(vaultMount, "from = vault_mount.this")).apply("1 added")
	w.config(forget("vault_mount.this") + adopted(vaultMount, updating)).apply("1 changed")

	// Forgotten under update, the object would go on undoing Terraform's changes, so it has to be deleted too.
	w.config(forget("idp_managed_resource.this")).apply("0 destroyed")
	w.deleteByHand(vaultMount.Named(w.group, w.group))
	w.config(originalMount + "import {\n to = vault_mount.this\n id = \"GROUP\"\n}").apply("1 imported, 0 added, 0 changed, 0 destroyed")
	w.planIsEmpty()
	w.expectWrites()
}

// A KV secret runs on the CLI engine, has a sensitive argument, and has switches that only Terraform knows.
func TestAllAdoptionOfAKVSecret(t *testing.T) {
	const (
		original = `
		resource "vault_mount" "kv" {
		  path    = "GROUP"
		  type    = "kv"
		  options = { version = "2" }
		}
		variable "data" { sensitive = true }
		resource "vault_kv_secret_v2" "this" {
		  mount     = vault_mount.kv.path
		  name      = "db"
		  data_json = var.data
		}
		`
		data   = `{"password":"` + sandbox.Marker + `"}`
		refs   = "secret_refs = { data_json = \"db/json\" }\n"
		ignore = `ignore = ["delete_all_versions", "disable_read"]`
	)
	w := newVaultWorld(t)
	w.Env = append(w.Env, "TF_VAR_data="+data)
	w.create(original)
	w.putSecret(plane, "db", fmt.Sprintf("json: %q", data))
	rehearse := func(more string) *world {
		return w.config(original + adopted(vaultKVSecret, "from = vault_kv_secret_v2.this\n"+more))
	}
	rehearse("").fails("plan", "data_json", "secret_refs")
	rehearse(refs).fails("apply", "disable_read false (absent)", ignore, "only Terraform knows")
	rehearse(refs + ignore).apply("1 added")
	w.equal("the check of the Secret", w.proof("same_secrets"), "held")
	w.equal("whether the CLI engine has confirmed that there is no diff", w.proof("no_diff") == "held", false)
	w.expectWrites()

	w.config(forget("vault_mount.kv")+forget("vault_kv_secret_v2.this")+adopted(vaultKVSecret, updating+refs+ignore)).
		apply("1 changed", "may write the resource once", "delete_all_versions, disable_read")
	// Upjet's import lacks the switches' defaults, which is a diff whether the spec has them or not.
	// Under Update the CLI engine plans, so its verdict shows that its one update is over.
	ref := vaultKVSecret.Named(w.group, w.group)
	w.edit(plane, ref, `{metadata: {annotations: {upjet.upbound.io/test: "true"}}}`)
	w.awaitCondition(ref, "Test", "True")
	w.expectWrites("update GROUP/data/db", "update GROUP/metadata/db")
	stored := w.read("GROUP/data/db")
	w.equal("the version", kube.Value(stored, "metadata", "version"), 2.0)
	w.equal("the password", kube.String(stored, "data", "password"), sandbox.Marker)
}
