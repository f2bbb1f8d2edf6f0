package acceptance

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/gitserver"
)

func TestMigration(t *testing.T) {
	w := newWorld(t)
	var story strings.Builder
	if err := platform.RunMigration(t.Context(), w.Workspace, w.group, &story); err != nil {
		t.Fatalf("%v\n%s", err, &story)
	}
	t.Log(&story)
	w.equal("whether a state was checked for credentials", w.noLeakOnDisk() > 0, true)
}

func TestFlipWaitsForTheMerge(t *testing.T) {
	w := newWorld(t)
	w.carryThroughProxy(`review_branch = "for-review"`)
	declare := func(managedBy, timeout string) *world {
		return w.config(anyObject("this", configMapYAML("a", "1"), onTheHub+"managed_by = %q\ntimeouts { update = %q }"), managedBy, timeout)
	}
	declare("terraform", "2m").apply()
	w.timesOut(func(timeout string) *running { return declare("gitops", timeout).start("apply") }, `Merge branch "for-review" into "main"`)
	w.expectManager(platform.Hub, w.configMap("a"), kube.FieldManager, true)

	w.ok(w.repo().Merge(t.Context(), "for-review", gitserver.Rebase))
	declare("gitops", "2m").apply("1 changed")
	w.expectManager(platform.Hub, w.configMap("a"), kube.FieldManager, false)
	w.equal("the commits for review, with the one that they start from", len(must(w.repo().Log(t.Context(), "for-review"))(t)), 2)
}

// gitSyncs has an Application outside Terraform sync the folder git to the hub, and waits until it has.
func (w *world) gitSyncs(manifest, syncOptions string) {
	w.Helper()
	commit := w.commit(map[string]string{"git/object.yaml": manifest})
	w.put(platform.Hub, strings.Replace(childApplicationYAML("GROUP-git", "git"), "automated: {}", "automated: {}, syncOptions: ["+syncOptions+"]", 1))
	w.ok(platform.Refresh(w.Context(), w.app("GROUP-git")))
	w.eventually("Argo CD has synced the commit", func() bool {
		app := w.get(platform.Hub, w.app("GROUP-git"))
		return kube.String(app.Object, "status", "sync", "revision") == commit && readiness.Judge(app).State == readiness.Ready
	})
}

// syncByHand has the Application of gitSyncs apply its commit, which it does by itself only if the object differs.
func (w *world) syncByHand() {
	w.Helper()
	w.syncAs("{}")
}

func (w *world) syncWithPrune() {
	w.Helper()
	w.syncAs("{prune: true}")
}

func (w *world) syncAs(sync string) {
	w.Helper()
	w.ok(platform.SyncByHand(w.Context(), w.app("GROUP-git"), sync))
}

// userAnnotations leaves out only the provider's own marks, so any that a GitOps tool has left behind show.
func (w *world) userAnnotations(cluster *sandbox.Cluster, ref kube.Ref) map[string]string {
	w.Helper()
	annotations := w.get(cluster, ref).GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, lifecycle.MarkPrefix) })
	return annotations
}

func (w *world) managers(cluster *sandbox.Cluster, ref kube.Ref) string {
	w.Helper()
	var names []string
	for _, entry := range w.get(cluster, ref).GetManagedFields() {
		names = append(names, entry.Manager)
	}
	return strings.Join(names, " ")
}

func (w *world) expectManager(cluster *sandbox.Cluster, ref kube.Ref, manager string, want bool) {
	w.Helper()
	w.equal("whether "+manager+" manages fields of "+ref.String(), strings.Contains(w.managers(cluster, ref), manager), want)
}

func testHandOver(w *world, syncOptions string) {
	w.commit(bootstrapFiles("one"))
	ref := w.app("GROUP")
	// Only a run that must fail is given no grace: any other could meet an error of Argo CD's that soon passes.
	declare := func(managedBy string, more ...string) *world {
		return w.config(hubApplication(automated+`labels = { a = "1", b = "2" }`+"\nmanaged_by = %q\n%s", `path = "bootstrap"`)+
			`output "manifest" { value = idp_argocd_application.this.manifest }`, managedBy, strings.Join(more, "\n"))
	}
	declare("terraform").apply()
	manifest, uid := fmt.Sprint(w.output("manifest")), w.get(platform.Hub, ref).GetUID()
	declare("gitops", `failure_grace = "0s"`).fails("apply",
		"The hand-over of Application argocd/GROUP failed", "is not tracked by Argo CD or Fleet")

	withoutB := strings.Replace(manifest, "    b: \"2\"\n", "", 1)
	w.gitSyncs(withoutB, syncOptions)
	w.fails("apply", "these fields are absent from Git", "metadata.labels.b")
	w.expectManager(platform.Hub, ref, kube.FieldManager, true)

	w.gitSyncs(manifest+"  revisionHistoryLimit: 5\n", syncOptions)
	declare("terraform").start("plan").exits(0, "Application argocd/GROUP has two owners")
	spec := w.get(platform.Hub, ref).Object["spec"]
	declare("gitops").apply("1 changed")
	w.expectManager(platform.Hub, ref, kube.FieldManager, false)
	w.equal("the spec", w.get(platform.Hub, ref).Object["spec"], spec)

	writes := len(w.toHub.Requests("PATCH"))
	w.gitSyncs(withoutB, syncOptions)
	w.equal("a label that Git has dropped", w.get(platform.Hub, ref).GetLabels()["b"], "")
	w.planIsEmpty()
	w.run("destroy")
	w.apply("1 added")
	w.equal("the writes since the hand-over", len(w.toHub.Requests("PATCH")), writes)

	declare("terraform", `failure_grace = "0s"`).fails("apply", "Git still has it", "Remove it from Git")
	w.commit(map[string]string{"git/object.yaml": "", "git/.gitkeep": "\n"})
	declare("terraform").apply("1 changed")
	w.syncWithPrune()
	w.expectManager(platform.Hub, ref, kinds.ArgoCDFieldManager, false)
	w.equal("the annotations", w.userAnnotations(platform.Hub, ref), map[string]string{})
	w.equal("the label after it is taken back", w.get(platform.Hub, ref).GetLabels()["b"], "2")
	w.equal("the UID", w.get(platform.Hub, ref).GetUID(), uid)
	w.noRequest(w.toHub, "DELETE")
}

func TestHandOverOfAFieldThatGitGainedLast(t *testing.T) {
	w := newWorld(t)
	manifest := configMapYAML("a", "1") + "  other: x\n"
	w.config(anyObject("this", manifest, onTheHub)).apply()
	w.gitSyncs(configMapYAML("a", "1"), "")
	w.gitSyncs(manifest, "")
	w.config(anyObject("this", manifest, onTheHub+`managed_by = "gitops"`+"\n"+`failure_grace = "0s"`)).
		fails("apply", "data.other", "sync its Application once by hand")
	w.syncByHand()
	w.apply("1 changed")
}

func TestHandOverWithClientSideApply(t *testing.T) { testHandOver(newWorld(t), "") }

func TestHandOverWithServerSideApply(t *testing.T) { testHandOver(newWorld(t), "ServerSideApply=true") }

// TestHandOverWithLabelTracking changes a setting of the whole hub, so it runs alone, before the others.
func TestHandOverWithLabelTracking(t *testing.T) {
	w := newSerialWorld(t)
	settings := kube.ConfigMap.Named("argocd", "argocd-cm")
	w.edit(platform.Hub, settings, `{data: {application.resourceTrackingMethod: label}}`)
	defer w.edit(platform.Hub, settings, `{data: {application.resourceTrackingMethod: annotation}}`)
	const set = `output "manifest" { value = idp_argocd_application_set.this.manifest }`
	w.config(applicationSet("", "") + set).apply()
	gitops := applicationSet(`managed_by = "gitops"`+"\n"+`failure_grace = "0s"`, "")

	// A Helm chart sets the same label, and that proves nothing.
	w.edit(platform.Hub, w.set(), `{metadata: {labels: {app.kubernetes.io/instance: GROUP-git}}}`)
	w.config(gitops+set).fails("apply", "is not tracked")
	w.edit(platform.Hub, w.set(), `{metadata: {labels: null, annotations: {argocd.argoproj.io/tracking-id: "GROUP-git:argoproj.io/ApplicationSet:argocd/original"}}}`)
	w.fails("apply", "has another object's tracking annotation")
	w.edit(platform.Hub, w.set(), `{metadata: {annotations: null}}`)

	w.gitSyncs(fmt.Sprint(w.output("manifest")), "")
	w.equal("the tracking annotation", kube.Annotation(w.get(platform.Hub, w.set()), "argocd.argoproj.io/tracking-id"), "")
	w.apply("1 changed")
	w.expectManager(platform.Hub, w.set(), kube.FieldManager, false)
	w.remove(platform.Hub, w.app("GROUP-git"))
}

func TestBootstrapApplicationIsHandedOver(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	declare := func(managedBy string) *world {
		return w.config(controlPlane("")+bootstrap(application("managed_by = %q"))+`output "manifest" { value = argocd_bootstrap.prod.application_manifest }`, managedBy)
	}
	declare("terraform").apply()
	manifest := fmt.Sprint(w.output("manifest"))
	w.gitSyncs(manifest, "")
	declare("gitops").apply("1 changed")
	w.expectManager(platform.Hub, w.app(bootstrapApp), kube.FieldManager, false)

	w.gitSyncs(strings.Replace(manifest, "HEAD", "main", 1), "")
	w.planIsEmpty()
	w.run("destroy")
	w.expectExists(platform.Hub, w.app(bootstrapApp), true)
}

// releaseByFleet leaves the marks and the Helm release that Fleet's agent would, having deployed manifest.
func (w *world) releaseByFleet(ref kube.Ref, manifest string) {
	w.Helper()
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	w.ok(json.NewEncoder(writer).Encode(map[string]string{"manifest": "---\n# Source: apps/a.yaml\n" + w.expand(manifest)}))
	w.ok(writer.Close())
	w.put(plane, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.apps.v1, namespace: GROUP, labels: {owner: helm, name: apps, status: deployed}},
  stringData: {release: %q}}`, base64.StdEncoding.EncodeToString(zipped.Bytes())))
	w.edit(plane, ref, `{metadata: {annotations: {objectset.rio.cattle.io/id: default-apps, meta.helm.sh/release-name: apps, meta.helm.sh/release-namespace: GROUP}}}`)
}

func TestHandOverToFleet(t *testing.T) {
	w := newWorld(t)
	manifest := configMapYAML("a", "1") + "  other: x\n"
	w.config(anyObject("this", manifest, "deletion_protection = true")).apply()
	w.releaseByFleet(w.configMap("a"), configMapYAML("a", "1"))
	w.config(anyObject("this", manifest, "deletion_protection = true\nmanaged_by = \"gitops\"\nfailure_grace = \"0s\"")).fails("apply", "absent from Git", "data.other")

	w.releaseByFleet(w.configMap("a"), manifest)
	w.apply("1 changed")
	w.expectManager(plane, w.configMap("a"), kube.FieldManager, false)
	w.config(anyObject("this", configMapYAML("a", "2"), `managed_by = "gitops"`)).apply("This edit will not reach ConfigMap GROUP/a")
	w.run("destroy")
	w.equal("the data", w.get(plane, w.configMap("a")).Object["data"], kube.Fields{"other": "x", "value": "1"})
}

func TestHandOverHoldsIfTheWaitAfterItFails(t *testing.T) {
	w := newWorld(t)
	manifest := configMapYAML("a", "1")
	w.config(anyObject("this", manifest, "")).apply()
	w.releaseByFleet(w.configMap("a"), manifest)
	w.config(anyObject("this", manifest, "managed_by = \"gitops\"\nfailed_when = \"true\"")).fails("apply", "ConfigMap GROUP/a failed")
	w.planHas("settled = false -> true")
	w.run("destroy")
	w.expectExists(plane, w.configMap("a"), true)
}
