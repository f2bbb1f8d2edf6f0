//go:build all

package acceptance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// Kinds of the provider that Upjet generates. Only the last two run on the CLI engine.
var (
	vaultMount        = kube.Type{APIVersion: "vault.vault.m.example.com/v1alpha1", Kind: "Mount"}
	vaultClusterMount = kube.Type{APIVersion: "vault.vault.example.com/v1alpha1", Kind: "Mount"}
	vaultGroup        = kube.Type{APIVersion: "identity.vault.m.example.com/v1alpha1", Kind: "Group"}
	vaultDuo          = kube.Type{APIVersion: "identity.vault.m.example.com/v1alpha1", Kind: "MfaDuo"}
	vaultBackend      = kube.Type{APIVersion: "auth.vault.m.example.com/v1alpha1", Kind: "Backend"}
	vaultKVSecret     = kube.Type{APIVersion: "kv.vault.m.example.com/v1alpha1", Kind: "SecretV2"}
)

// vaultBehindPlane is apart from the Vault of TestAllAdoption, which accounts for every write in its own.
var vaultBehindPlane = sync.OnceValues(func() (*sandbox.Vault, error) {
	vault, err := platform.StartVault(context.Background())
	if err != nil {
		return nil, err
	}
	return vault, plane.StartVaultProvider(context.Background(), vault)
})

// vaultWorld is a world whose workspace has the Vault provider, and whose shared plane runs real Upjet.
type vaultWorld struct {
	*world
	vault *sandbox.Vault
	// ours are the parts of a path that tell this world's writes from those of other tests.
	ours []string
	// writesSeen counts those that expectWrites has accounted for.
	writesSeen int
}

func newVaultWorld(t *testing.T) *vaultWorld {
	t.Helper()
	w := &vaultWorld{world: newWorld(t), vault: must(vaultBehindPlane())(t)}
	w.ours, w.Env = []string{w.group}, append(w.Env, w.vault.Variables()...)
	w.ok(w.AlsoInstall(t.Context(), platform.Mirror(), programs.VaultProvider))
	w.file("vault.tf", `provider "vault" { skip_child_token = true }`)
	return w
}

const originalMount = `
resource "vault_mount" "this" {
  path        = "GROUP"
  type        = "transit"
  description = "real"
}
`

const updating = "control = \"update\"\n"

// adopted declares idp_managed_resource.this, whose name is the world's.
func adopted(kind kube.Type, body string) string {
	group, _, _ := strings.Cut(kind.APIVersion, "/")
	if kind != vaultClusterMount {
		body += "\nnamespace = \"GROUP\""
	}
	return fmt.Sprintf(`
	resource "idp_managed_resource" "this" {
	  cluster = "kubernetes"
	  kind    = "%s.%s"
	  name    = "GROUP"
	  %s
	}
	output "proof" { value = idp_managed_resource.this.proof }
	output "attributes" { value = idp_managed_resource.this.attributes }
	`, kind.Kind, group, body)
}

func forget(address string) string {
	return fmt.Sprintf("removed {\n from = %s\n lifecycle { destroy = false }\n}\n", address)
}

// create has the Vault provider make what config declares. An output named id adds to the paths that are ours.
func (w *vaultWorld) create(config string) {
	w.Helper()
	before := len(must(w.vault.Writes())(w))
	w.config(config).apply()
	if id, ok := w.output("id").(string); ok {
		w.ours = append(w.ours, id)
	}
	if len(must(w.vault.Writes())(w)) == before {
		w.Fatal("the audit log has missed the Vault provider's writes, so it would miss others")
	}
	w.writesSeen = len(w.writes())
}

func (w *vaultWorld) withMount() *vaultWorld {
	w.Helper()
	w.create(originalMount)
	return w
}

func (w *vaultWorld) writes() []string {
	w.Helper()
	return slices.DeleteFunc(must(w.vault.Writes())(w), func(write string) bool {
		return !slices.ContainsFunc(w.ours, func(part string) bool { return strings.Contains(write, part) })
	})
}

// expectWrites checks the writes since its last call, other than those that the test has made itself.
func (w *vaultWorld) expectWrites(want ...string) {
	w.Helper()
	writes := w.writes()
	w.equal("the writes to Vault", writes[w.writesSeen:], kube.MapSlice(want, w.expand))
	w.writesSeen = len(writes)
}

func (w *vaultWorld) read(path string) kube.Fields {
	w.Helper()
	return must(w.vault.Read(w.Context(), w.expand(path)))(w)
}

func (w *vaultWorld) write(path string, data kube.Fields) {
	w.Helper()
	w.expectWrites()
	w.ok(w.vault.Write(w.Context(), w.expand(path), data))
	w.writesSeen = len(w.writes())
}

// mount makes a mount like originalMount that Terraform does not know, and returns its path.
func (w *vaultWorld) mount(name string) string {
	w.Helper()
	w.write("sys/mounts/GROUP-"+name, kube.Fields{"type": "transit", "description": "real"})
	return w.group + "-" + name
}

// byHand makes a managed resource as a user would without this provider, and asks for Upjet's verdict on it.
func (w *vaultWorld) byHand(kind kube.Type, name, externalName, spec string) kube.Ref {
	w.Helper()
	ref := kind.Named(w.group, w.group+"-"+name)
	if kind == vaultClusterMount {
		ref.Namespace = ""
	}
	manifest := fmt.Sprintf(`{apiVersion: %s, kind: %s, spec: {%s}, metadata: {name: %s, namespace: %q,
	  annotations: {crossplane.io/external-name: %q, upjet.upbound.io/test: "true"}}}`, kind.APIVersion, kind.Kind, spec, ref.Name, ref.Namespace, externalName)
	// Unlike put and remove, Create and Delete look the plural up, and that of MfaDuo cannot be guessed.
	must(plane.Create(w.Context(), must(kube.ParseDocuments(w.expand(manifest)))(w)[0]))(w)
	return ref
}

// deleteByHand deletes a managed resource, and waits until Upjet has let go of it.
func (w *vaultWorld) deleteByHand(ref kube.Ref) {
	w.Helper()
	w.ok(plane.Delete(w.Context(), ref, w.get(plane, ref).GetUID()))
	w.eventually(ref.String()+" is gone", func() bool { return !w.exists(plane, ref) })
}

// mountByHand is byHand for the mount at path. more is for its forProvider.
func (w *vaultWorld) mountByHand(name, path, policies, more string) kube.Ref {
	w.Helper()
	return w.byHand(vaultMount, name, path, fmt.Sprintf("managementPolicies: [%s], forProvider: {path: %s, type: transit, %s}", policies, path, more))
}

// reported returns a condition of a managed resource, which is nil if it is absent.
func reported(obj *kube.Object, conditionType string) kube.Fields {
	for _, condition := range kube.Maps(obj.Object, "status", "conditions") {
		if kube.String(condition, "type") == conditionType {
			return condition
		}
	}
	return nil
}

// awaitCondition returns the first state of the object in which the condition has that status, and is not known to be stale.
func (w *vaultWorld) awaitCondition(ref kube.Ref, conditionType, status string) (obj *kube.Object) {
	w.Helper()
	defer func() {
		if w.Failed() && obj != nil {
			w.Logf("%s has the status %v", ref, obj.Object["status"])
		}
	}()
	w.eventually(fmt.Sprintf("%s has %s=%s", ref, conditionType, status), func() bool {
		obj = w.get(plane, ref)
		condition := reported(obj, conditionType)
		generation := kube.Int(condition, "observedGeneration")
		return kube.String(condition, "status") == status && (generation == 0 || generation == obj.GetGeneration())
	})
	return obj
}

// observed waits for Ready and Synced. The SDK engine stores its verdict in the same write as Ready.
func (w *vaultWorld) observed(ref kube.Ref) *kube.Object {
	w.Helper()
	w.awaitCondition(ref, "Ready", "True")
	return w.awaitCondition(ref, "Synced", "True")
}

func (w *vaultWorld) expectVerdict(obj *kube.Object, upToDate bool) {
	w.Helper()
	w.equal("whether "+obj.GetName()+" has Test=True", kube.String(reported(obj, "Test"), "status") == "True", upToDate)
}

func (w *vaultWorld) proof(check string) string {
	w.Helper()
	proof, _ := w.output("proof").(kube.Fields)
	if proof[check] == nil {
		w.Fatalf("the proof has no %s: %v", check, proof)
	}
	return kube.String(proof, check)
}

func (w *vaultWorld) attribute(name string) string {
	attributes, _ := w.output("attributes").(kube.Fields)
	return kube.String(attributes, name)
}

// expectObjects checks the names of the world's managed resources, among which a probe would be.
func (w *vaultWorld) expectObjects(kind kube.Type, names ...string) {
	w.Helper()
	objects, _, err := plane.List(w.Context(), kube.Query{Type: kind, Namespace: w.group})
	w.ok(err)
	w.equal("the managed resources", kube.MapSlice(objects, (*kube.Object).GetName), kube.MapSlice(names, w.expand))
}
