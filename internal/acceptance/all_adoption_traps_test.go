//go:build all

package acceptance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// TestAllAdoptionTraps has the ways in which Upjet misleads. Each case first walks into the trap with a managed
// resource made by hand, so that it fails if Upjet changes, and then shows that idp_managed_resource does not.
func TestAllAdoptionTraps(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*vaultWorld){
		"Synced comes before anything is observed":       trapSyncedComesFirst,
		"Observe calls a wrong spec up to date":          trapObserveAcceptsAnySpec,
		"only LateInitialize gives a true verdict":       trapVerdictNeedsLateInitialize,
		"a verdict outlives its spec":                    trapVerdictOutlivesItsSpec,
		"the tagger withholds the verdict":               trapTaggerWithholdsTheVerdict,
		"the CLI engine gives no verdict":                trapCLIEngineGivesNoVerdict,
		"late initialisation hides a missing field":      trapLateInitialisationFillsTheSpec,
		"a wrong external name makes a second resource":  trapWrongExternalName,
		"a changed external name keeps the old id":       trapChangedExternalName,
		"a refused ForceNew change stays Ready":          trapForceNewStaysReady,
		"the CLI engine refuses a ForceNew change too":   trapCLIEngineRefusesForceNew,
		"Update erases a field that is left out":         trapUpdateErases,
		"a wrong password looks right":                   trapPasswordLooksEqual,
		"deleting the object deletes the resource":       trapNamespacedDefaultDeletes,
		"an explicit Delete wins over the Orphan policy": trapDeleteWinsOverOrphan,
	} {
		t.Run(name, func(t *testing.T) { test(newVaultWorld(t)) })
	}
}

const (
	onlyObserve     = "Observe"
	lateInitialize  = "Observe, LateInitialize"
	observeAndWrite = "Observe, Update"

	rightDescription = "description: real"
	wrongDescription = "description: wrong"

	fromTheMount = "from = vault_mount.this\n"
)

// staleMount gives the resource a state that Vault disagrees with, which the Vault provider's own refresh would heal.
func staleMount(attributes string) string {
	return originalMount + adopted(vaultMount, "from = merge(vault_mount.this, {"+attributes+"})")
}

func (w *vaultWorld) rehearseMount(kind kube.Type) {
	w.Helper()
	w.withMount().config(originalMount + adopted(kind, fromTheMount)).apply("1 added")
}

func (w *vaultWorld) takingOverMount(kind kube.Type, more string) *world {
	w.Helper()
	return w.config(forget("vault_mount.this") + adopted(kind, updating+more))
}

func trapSyncedComesFirst(w *vaultWorld) {
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	defer cancel()
	events := must(plane.Watch(ctx, kube.Query{Type: vaultMount, Namespace: w.group}, ""))(w)
	defer events.Stop()
	w.mountByHand("raw", w.mount("raw"), onlyObserve, rightDescription)
	var first *kube.Object
	for event := range events.ResultChan() {
		if obj, ok := event.Object.(*kube.Object); ok && kube.String(reported(obj, "Synced"), "status") == "True" {
			first = obj
			break
		}
	}
	if first == nil {
		w.Fatal("the object was never Synced")
	}
	w.equal("the generation that is Synced", kube.Int(reported(first, "Synced"), "observedGeneration"), first.GetGeneration())
	w.equal("Ready at that time", reported(first, "Ready"), kube.Fields{})
	w.equal("atProvider at that time", kube.Map(first.Object, "status", "atProvider"), kube.Fields{})

	w.rehearseMount(vaultMount)
	w.equal("the check of the id", w.proof("same_id"), "held")
	w.equal("the accessor", w.attribute("accessor"), kube.String(w.read("sys/mounts/GROUP"), "accessor"))
	w.expectWrites()
}

func trapObserveAcceptsAnySpec(w *vaultWorld) {
	w.expectVerdict(w.observed(w.mountByHand("raw", w.mount("raw"), onlyObserve, wrongDescription)), true)

	w.withMount().config(staleMount(`description = "wrong"`)).fails("apply", `description "wrong" "real"`)
	w.expectObjects(vaultMount, "GROUP-raw")
	w.expectWrites()
}

func trapVerdictNeedsLateInitialize(w *vaultWorld) {
	w.expectVerdict(w.observed(w.mountByHand("right", w.mount("right"), lateInitialize, rightDescription)), true)
	w.expectVerdict(w.observed(w.mountByHand("wrong", w.mount("wrong"), lateInitialize, wrongDescription)), false)
	w.expectWrites()

	w.rehearseMount(vaultMount)
	w.equal("the check for a diff", w.proof("no_diff"), "held")
	w.expectObjects(vaultMount, "GROUP", "GROUP-right", "GROUP-wrong")
	w.equal("the policies", kube.Strings(w.get(plane, vaultMount.Named(w.group, w.group)).Object, "spec", "managementPolicies"), []string{"Observe"})
	w.expectWrites()
}

func trapVerdictOutlivesItsSpec(w *vaultWorld) {
	raw := w.mountByHand("raw", w.mount("raw"), lateInitialize, rightDescription)
	w.expectVerdict(w.observed(raw), true)
	w.edit(plane, raw, `{spec: {forProvider: {description: wrong}}}`)
	stale := w.observed(raw)
	w.expectVerdict(stale, true)
	w.equal("the verdict's generation", reported(stale, "Test")["observedGeneration"], nil)

	w.rehearseMount(vaultMount)
	w.equal("the check for a diff", w.proof("no_diff"), "held")
	w.config(originalMount + adopted(vaultMount, fromTheMount+`for_provider = "description: other"`)).apply("1 changed")
	w.equal("whether there is still no diff", w.proof("no_diff") == "held", false)

	// The object's status is as old as its verdict, and will not show this for ten minutes.
	w.write("sys/mounts/GROUP/tune", kube.Fields{"listing_visibility": "unauth"})
	w.takingOverMount(vaultMount, "").fails("apply", "listing_visibility", `"unauth"`)
	w.expectWrites()
}

func trapTaggerWithholdsTheVerdict(w *vaultWorld) {
	const original = `
	resource "vault_identity_group" "this" { name = "GROUP" }
	output "id" { value = vault_identity_group.this.id }`
	w.create(original)
	id := w.ours[1]
	raw := w.byHand(vaultGroup, "raw", id, "managementPolicies: ["+lateInitialize+"], forProvider: {name: GROUP, type: internal}")
	tagged := w.observed(raw)
	w.expectVerdict(tagged, false)
	w.equal("a tag in the spec", kube.String(tagged.Object, "spec", "forProvider", "metadata", "crossplane-name"), "GROUP-raw")
	w.deleteByHand(raw)

	w.config(original + adopted(vaultGroup, "from = vault_identity_group.this")).apply("1 added")
	w.equal("the check of the values", w.proof("same_values"), "held")
	w.equal("the check for a diff", w.proof("no_diff"), "unconfirmed")
	w.expectWrites()
}

const (
	originalBackend = `
	resource "vault_auth_backend" "this" {
	  path = "GROUP"
	  type = "approle"
	}`
	ignoreItsSwitch = "ignore = [\"disable_remount\"]\n"
	fromTheBackend  = ignoreItsSwitch + "from = vault_auth_backend.this"
)

func trapCLIEngineGivesNoVerdict(w *vaultWorld) {
	w.create(originalBackend)
	raw := w.byHand(vaultBackend, "raw", w.group, "managementPolicies: ["+lateInitialize+"], forProvider: {path: GROUP, type: approle}")
	w.expectVerdict(w.observed(raw), false)
	w.deleteByHand(raw)

	w.config(originalBackend + adopted(vaultBackend, fromTheBackend)).apply("1 added")
	w.equal("the check of the values", w.proof("same_values"), "held")
	w.equal("the check for a diff", w.proof("no_diff"), "unconfirmed")
	w.expectWrites()
}

func trapLateInitialisationFillsTheSpec(w *vaultWorld) {
	filled := w.observed(w.mountByHand("raw", w.mount("raw"), lateInitialize, ""))
	w.expectVerdict(filled, true)
	w.equal("the description in the spec", kube.String(filled.Object, "spec", "forProvider", "description"), "real")
	w.equal("whether Upjet manages the description", slices.ContainsFunc(filled.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(e.Manager, "upjet") && e.Subresource == "" && strings.Contains(e.FieldsV1.String(), "f:description")
	}), true)

	w.withMount().config(staleMount("description = null")).fails("apply", `description (absent) "real"`, "for_provider")
	w.expectObjects(vaultMount, "GROUP-raw")
	w.expectWrites()
}

func trapWrongExternalName(w *vaultWorld) {
	w.create(originalMount)
	missing := func(name, policies string) kube.Ref {
		return w.byHand(vaultMount, name, "GROUP-missing", fmt.Sprintf("managementPolicies: [%s], forProvider: {path: GROUP-%s, type: transit}", policies, name))
	}
	failure := func(ref kube.Ref) string {
		defer w.deleteByHand(ref)
		return kube.String(reported(w.awaitCondition(ref, "Synced", "False"), "Synced"), "message")
	}
	w.contains(failure(missing("observe", onlyObserve)), "does not exist")
	quiet := missing("late", lateInitialize)
	w.equal("Ready beside Synced", reported(w.awaitCondition(quiet, "Synced", "True"), "Ready"), kube.Fields{})
	w.deleteByHand(quiet)
	w.contains(failure(missing("update", observeAndWrite)), "refuse to update")
	w.expectWrites()
	w.equal("the external name", kube.Annotation(w.observed(missing("second", `"*"`)), "crossplane.io/external-name"), "GROUP-second")
	w.expectWrites("update sys/mounts/GROUP-second", "update sys/mounts/GROUP-second/tune")

	w.config(originalMount+adopted(vaultMount, fromTheMount+`external_name = "GROUP-missing"`)).fails("apply", `external_name = "GROUP"`)
	w.config(originalMount+adopted(vaultMount, "control = \"full\"\nexternal_name = \"GROUP-missing\"\n"+
		`for_provider = "{path: GROUP-third, type: transit}"`)).fails("apply", "GROUP-missing")
	w.expectObjects(vaultMount, "GROUP-second")
	w.expectWrites()
}

func trapChangedExternalName(w *vaultWorld) {
	raw := w.mountByHand("raw", w.mount("old"), onlyObserve, "")
	w.observed(raw)
	other := w.mount("new")
	w.edit(plane, raw, fmt.Sprintf(`{metadata: {annotations: {crossplane.io/external-name: %s}}, spec: {forProvider: {path: %[1]s}}}`, other))
	w.equal("the observed id", kube.String(w.observed(raw).Object, "status", "atProvider", "id"), "GROUP-old")
	w.deleteByHand(raw)

	w.rehearseMount(vaultMount)
	w.config(staleMount(`id = "GROUP-new", path = "GROUP-new"`)).apply()
	w.equal("the id", w.attribute("id"), "GROUP-new")
	w.equal("the accessor", w.attribute("accessor"), kube.String(w.read("sys/mounts/GROUP-new"), "accessor"))
	w.expectWrites()
}

func trapForceNewStaysReady(w *vaultWorld) {
	raw := w.mountByHand("raw", w.mount("raw"), lateInitialize, rightDescription+", local: true")
	w.expectVerdict(w.observed(raw), false)
	w.edit(plane, raw, "{spec: {managementPolicies: ["+observeAndWrite+"]}}")
	refused := w.awaitCondition(raw, "Synced", "False")
	w.contains(kube.String(reported(refused, "Synced"), "message"), "refuse to update", `"local"`)
	w.equal("Ready", kube.String(reported(refused, "Ready"), "status"), "True")
	w.deleteByHand(raw)

	w.rehearseMount(vaultMount)
	w.takingOverMount(vaultMount, "").apply("1 changed")
	w.takingOverMount(vaultMount, `for_provider = "local: true"`).fails("apply", "refuse to update", `"local"`)
	w.takingOverMount(vaultMount, "").apply("1 changed")
	w.expectWrites()
}

func trapCLIEngineRefusesForceNew(w *vaultWorld) {
	w.write("sys/auth/GROUP-raw", kube.Fields{"type": "approle"})
	raw := w.byHand(vaultBackend, "raw", "GROUP-raw", "managementPolicies: ["+observeAndWrite+"], forProvider: {path: GROUP-raw, type: userpass}")
	refused := w.awaitCondition(raw, "Synced", "False")
	w.contains(kube.String(reported(refused, "Synced"), "message"), "prevent_destroy")
	w.equal("Ready", kube.String(reported(refused, "Ready"), "status"), "True")
	w.edit(plane, raw, "{spec: {managementPolicies: [Observe]}}")
	w.deleteByHand(raw)
	w.expectWrites()

	w.create(originalBackend)
	w.config(originalBackend + adopted(vaultBackend, fromTheBackend)).apply("1 added")
	takeOver := func(more string) *world {
		return w.config(forget("vault_auth_backend.this") + adopted(vaultBackend, updating+ignoreItsSwitch+more))
	}
	takeOver(`for_provider = "type: userpass"`).fails("apply", "the change of type is refused")
	takeOver("").apply("1 changed")
	w.expectWrites()
}

func trapUpdateErases(w *vaultWorld) {
	w.mountByHand("raw", w.mount("raw"), observeAndWrite, "")
	w.eventually("the description is erased", func() bool { return kube.String(w.read("sys/mounts/GROUP-raw"), "description") == "" })
	w.expectWrites("update sys/mounts/GROUP-raw/tune")

	const withoutFrom = updating + "external_name = \"GROUP\"\nfor_provider = \"{path: GROUP, type: transit}\""
	w.withMount().config(forget("vault_mount.this")+adopted(vaultMount, withoutFrom)).fails("apply", `description (absent) "real"`)
	w.expectObjects(vaultMount, "GROUP-raw")
	w.expectWrites()
}

func trapPasswordLooksEqual(w *vaultWorld) {
	// Vault would call this host only for a login that needs the method, and none does.
	const original = `
	variable "key" { sensitive = true }
	resource "vault_identity_mfa_duo" "this" {
	  api_hostname    = "localhost"
	  integration_key = var.key
	  secret_key      = var.key
	}
	output "id" { value = vault_identity_mfa_duo.this.id }`
	w.Env = append(w.Env, "TF_VAR_key="+sandbox.Marker)
	w.create(original)
	w.putSecret(plane, "duo", "right: "+sandbox.Marker+", wrong: guess")
	raw := w.byHand(vaultDuo, "raw", w.ours[1], "managementPolicies: ["+lateInitialize+`], forProvider: {apiHostname: localhost,
	  integrationKeySecretRef: {name: duo, key: wrong}, secretKeySecretRef: {name: missing, key: any}}`)
	w.expectVerdict(w.observed(raw), true)
	w.deleteByHand(raw)

	rehearse := func(secretKey string) *world {
		return w.config(original + adopted(vaultDuo, fmt.Sprintf(`from = vault_identity_mfa_duo.this
		secret_refs = { integration_key = "duo/right", secret_key = %q }`, secretKey)))
	}
	rehearse("duo/wrong").fails("apply", "secret_key", "duo")
	rehearse("missing/any").fails("apply", "secret_key", "missing")
	rehearse("duo/right").apply("1 added")
	w.equal("the check of the Secrets", w.proof("same_secrets"), "held")
	w.expectWrites()
}

// survives deletes an object that has observed its mount, and reports whether the mount is still there.
func (w *vaultWorld) survives(kind kube.Type, name, policies string) bool {
	w.Helper()
	path := w.mount(name)
	ref := w.byHand(kind, name, path, fmt.Sprintf("forProvider: {path: %s, type: transit, description: real}, %s", path, policies))
	w.observed(ref)
	w.deleteByHand(ref)
	return w.read("sys/mounts/"+path) != nil
}

func trapNamespacedDefaultDeletes(w *vaultWorld) {
	w.equal("whether it survives Update", w.survives(vaultMount, "update", "managementPolicies: ["+observeAndWrite+"]"), true)
	w.equal("whether it survives the default", w.survives(vaultMount, "default", ""), false)
	w.expectWrites("delete sys/mounts/GROUP-default")

	w.rehearseMount(vaultMount)
	w.config(forget("vault_mount.this") + adopted(vaultMount, `control = "full"`)).apply("1 changed")
	w.fails("destroy", "deletion_protection")
	w.takingOverMount(vaultMount, "").apply("1 changed")
	w.start("destroy").exits(0, "1 destroyed")
	w.expectObjects(vaultMount)
	w.expectWrites()
}

func trapDeleteWinsOverOrphan(w *vaultWorld) {
	const orphan = "deletionPolicy: Orphan, managementPolicies: "
	w.equal("whether it survives every policy", w.survives(vaultClusterMount, "all", orphan+`["*"]`), true)
	w.equal("whether it survives Delete", w.survives(vaultClusterMount, "delete", orphan+"[Observe, Delete]"), false)
	w.expectWrites("delete sys/mounts/GROUP-delete")

	w.rehearseMount(vaultClusterMount)
	ref := vaultClusterMount.Named("", w.group)
	w.equal("the deletion policy", kube.String(w.get(plane, ref).Object, "spec", "deletionPolicy"), "Orphan")
	w.edit(plane, ref, "{spec: {managementPolicies: [Observe, Delete]}}")
	const onlyOurs = "-target=idp_managed_resource.this"
	w.start("destroy", onlyOurs).exits(1, "Delete")
	w.apply("1 changed")
	w.start("destroy", onlyOurs).exits(0, "1 destroyed")
	w.expectExists(plane, ref, false)
	w.expectWrites()
}
