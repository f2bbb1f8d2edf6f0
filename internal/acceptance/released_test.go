package acceptance

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// Each folder under testdata/released holds a configuration, and the state and the marks that a
// release wrote for it. None is ever edited. They change the hub's settings, so they run alone.

var record = flag.Bool("record", false, "write the state and the marks of a folder under testdata/released that has none")

func TestReleasedStateOpensAndPlansEmpty(t *testing.T) {
	var states string
	for _, folder := range must(filepath.Glob("testdata/released/*"))(t) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			w := newNamedWorld(t, "release-"+strings.ReplaceAll(filepath.Base(folder), ".", "-"))
			read := func(name string) string { return string(must(os.ReadFile(filepath.Join(folder, name)))(t)) }
			// The configuration gives a service account in a plane every right, which its administrator cannot.
			w.behave(sandbox.Behaviour{ClusterAdmin: true})
			w.commit(bootstrapFiles("one"))
			w.file("password", sandbox.Marker)
			// A managed resource's spec comes from an earlier apply, and then lives in state alone.
			if rehearsal, err := os.ReadFile(filepath.Join(folder, "rehearsal.tf")); err == nil {
				w.withUpjet(plane, databaseKind).inCloud(databaseID("db-1"), "{engine: pg, size: small, storageGb: 20, port: 5432, password: "+sandbox.Marker+"}")
				w.putSecret(plane, "database", "password: "+sandbox.Marker)
				w.config(string(rehearsal)).apply()
			}
			w.config(read("main.tf")).apply()
			toNames, toValues := w.valuesOfThisRun()
			if _, err := os.Stat(filepath.Join(folder, "state.json")); err != nil && *record {
				w.ok(sandbox.WriteFiles(folder, map[string]string{"state.json": toNames.Replace(w.stateText()), "marks.json": toNames.Replace(w.marks(nil))}))
			}

			states += read("state.json")
			w.file("terraform.tfstate", toValues.Replace(read("state.json")))
			var marks map[string]kube.Fields
			w.ok(json.Unmarshal([]byte(toValues.Replace(read("marks.json"))), &marks))
			w.marks(marks)
			w.planIsEmpty()
			if unprotected := strings.ReplaceAll(read("main.tf"), "deletion_protection = true", ""); unprotected != read("main.tf") {
				w.fails("destroy", "deletion protection is on")
				w.config(unprotected).apply("1 changed")
				w.equal("the sync options", kube.Annotation(w.get(plane, w.configMap("protected")), kinds.SyncOptionsAnnotation), "")
			}
			w.run("destroy")
			w.expectExists(plane, w.configMap("one-of-many"), false)
			w.expectExists(plane, kube.Secret.Named("kube-system", w.group+"-long-lived-token"), false)
			w.equal("the entry of argocd-cm", kube.String(w.get(platform.Hub, kube.ConfigMap.Named("argocd", "argocd-cm")).Object, "data", "ui.bannercontent"), "")
		})
	}
	for typeName := range providerSchema(t).ResourceSchemas {
		if !strings.Contains(states, fmt.Sprintf(`"type": %q`, typeName)) {
			t.Errorf("no released state holds a %s", typeName)
		}
	}
}

// valuesOfThisRun translates between the values that differ in each sandbox and names for them.
func (w *world) valuesOfThisRun() (toNames, toValues *strings.Replacer) {
	values := map[string]string{"@router@": platform.Spaces.RouterURL, "@hub@": w.toHub.URL, "@repository@": w.repo().URL}
	for _, r := range w.state().Resources {
		for _, attribute := range []string{"uid", "secret_uid", "application_uid", "credentials_digest", "holder"} {
			if value := kube.String(r.Instances[0], "attributes", attribute); value != "" {
				values["@"+r.Type+" "+attribute+"@"] = value
			}
		}
		for key := range kube.Map(r.Instances[0], "attributes", "objects") {
			values["@"+r.Type+" "+key+"@"] = kube.String(r.Instances[0], "attributes", "objects", key, "uid")
		}
	}
	var forth, back []string
	for name, value := range values {
		forth, back = append(forth, value, name), append(back, name, value)
	}
	return strings.NewReplacer(forth...), strings.NewReplacer(back...)
}

// marks returns, as JSON, the marks and the sync options on the objects that keep any. It then replaces them with released, if that is set.
func (w *world) marks(released map[string]kube.Fields) string {
	found := map[string]kube.Fields{}
	marked := map[kube.Ref]*sandbox.Cluster{
		w.app(bootstrapApp): platform.Hub, kube.ConfigMap.Named("argocd", "argocd-cm"): platform.Hub,
		w.configMap("one-of-many"): plane, kube.Secret.Named(w.group, "own"): plane,
		kube.Secret.Named(w.group, "copy"): plane, kube.Secret.Named("kube-system", w.group+"-long-lived-token"): plane,
		w.configMap("protected"): plane, kinds.ObjectRoleBinding.Named(w.group, "teams"): platform.Host,
	}
	for _, secret := range w.registrations("GROUP/prod") {
		marked[kube.RefOf(secret)] = platform.Hub
	}
	maps.DeleteFunc(marked, func(ref kube.Ref, cluster *sandbox.Cluster) bool { return !w.exists(cluster, ref) })
	if released != nil {
		w.equal("the number of marked objects", len(marked), len(released))
	}
	for ref, cluster := range marked {
		marks, patch := kube.Fields{}, kube.Fields{}
		for key, value := range w.get(cluster, ref).GetAnnotations() {
			if strings.HasPrefix(key, lifecycle.MarkPrefix) || key == kinds.SyncOptionsAnnotation {
				marks[key], patch[key] = value, nil
			}
		}
		if found[ref.String()] = marks; released != nil {
			maps.Copy(patch, released[ref.String()])
			w.edit(cluster, ref, string(must(json.Marshal(kube.Fields{"metadata": kube.Fields{"annotations": patch}}))(w)))
		}
	}
	return string(must(json.MarshalIndent(found, "", "  "))(w)) + "\n"
}
