package crossplane

import (
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestAwait(t *testing.T) {
	bigger := kube.Fields{"size": int64(20)}
	shows := func(w *world, r *Resource, want any, path ...string) {
		w.t.Helper()
		if got := kube.Value(AtProvider(w.store.Object(r.Ref)), path...); got != want {
			w.t.Errorf("the wait has passed with %v at %v, want %v", got, path, want)
		}
	}
	inWorld(t, "an update that is still running is not ready", func(w *world) {
		w.set(func() { w.updateTime = 7 * time.Minute })
		r := w.applied(w.patched(Update, bigger), w.applied(w.plain(Update), nil))
		shows(w, r, int64(20), "size")
		r = w.applied(w.plain(Update), r)
		shows(w, r, int64(10), "size")
	})
	inWorld(t, "nor is it to the run after one that timed out", func(w *world) {
		w.set(func() { w.updateTime = 15 * time.Minute })
		prior, r := w.applied(w.plain(Update), nil), w.patched(Update, bigger)
		_, err := w.apply(r, prior)
		w.fails(err, "does not show the change yet", "size")
		shows(w, w.applied(r, &r), int64(20), "size")
	})
	inWorld(t, "a take-over writes what it said", func(w *world) {
		w.set(func() { w.updateTime, w.tagger = time.Minute, true })
		prior := w.applied(w.patched(Observe, bigger), nil)
		w.leaves(onlyLogs)
		r := w.patched(Update, bigger)
		w.has(r.TakeOverWrites(AtProvider(w.store.Object(r.Ref))), "size", "20", "10", "crossplane-name")
		w.has(r.TakeOverWrites(nil), "size")
		shows(w, w.applied(r, prior), int64(20), "size")
		if text := r.TakeOverWrites(AtProvider(w.store.Object(r.Ref))); text != "" {
			w.t.Errorf("nothing is left to write, but got: %s", text)
		}
	})
	inWorld(t, "a take-over warns of an ignored field that is not observed", func(w *world) {
		r := w.plain(Update)
		r.Spec.InitProvider = kube.Fields{"note": "set", "size": int64(10)}
		w.has(r.TakeOverWrites(kube.Fields{"size": int64(20)}), "may write the resource once", "does not observe note.")
	})
	inWorld(t, "a take-over waits for the tags", func(w *world) {
		w.set(func() { w.updateTime, w.tagger = time.Minute, true })
		shows(w, w.applied(w.plain(Update), nil), "logs", "tags", "crossplane-name")
	})
	inWorld(t, "a removal that does not show ends in a warning", func(w *world) {
		prior := w.applied(w.patched(Update, kube.Fields{"note": "x"}), nil)
		w.set(func() { w.updateTime = time.Hour })
		w.applied(w.plain(Update), prior)
		w.has(strings.Join(w.warnings, "\n"), "note was removed")
	})
	inWorld(t, "a ForceNew change fails by name, again, and not once it is undone", func(w *world) {
		prior, r := w.applied(w.plain(Update), nil), w.patched(Update, kube.Fields{"format": "xfs"})
		quick := w.within(15 * time.Second)
		for _, before := range []*Resource{prior, &r} {
			_, err := w.apply(r, before)
			w.fails(err, "the change of format is refused", "never replaces")
		}
		quick()
		w.set(func() { w.stopped = true })
		time.AfterFunc(time.Minute, func() { w.set(func() { w.stopped = false }) })
		w.applied(w.plain(Update), &r)
		w.leaves(onlyLogs)
	})
	inWorld(t, "a provider that lacks Update without Create", func(w *world) {
		prior := w.applied(w.plain(Observe), nil)
		w.set(func() { w.unsupported = mayUpdate })
		defer w.within(35 * time.Second)()
		_, err := w.apply(w.plain(Update), prior)
		w.fails(err, "not supported", "Upgrade the Crossplane provider")
	})
}

func TestAwaitOfANewSecretReference(t *testing.T) {
	withSecret := func(w *world, name string) Resource {
		secret := kube.Secret.Named("default", name).New()
		kube.SetSecretValue(secret, "password", name)
		w.store.PutAs(kubetest.OtherManager, secret)
		from := kube.MergePatch(terraformDisk(), kube.Fields{"password": "old"})
		return w.resource(Update, from, upjet.Overrides{SecretRefs: map[string]string{"password": name + "/password"}})
	}
	inWorld(t, "a failure that comes soon is seen", func(w *world) {
		prior := w.applied(withSecret(w, "old"), nil)
		time.AfterFunc(10*time.Second, func() { w.failAsync(prior.Ref, "the password is too short") })
		_, err := w.apply(withSecret(w, "new"), prior)
		w.fails(err, "too short")
	})
	inWorld(t, "silence ends in a warning", func(w *world) {
		prior := w.applied(withSecret(w, "old"), nil)
		if len(w.warnings) > 0 {
			w.t.Errorf("the first write has the warnings %q", w.warnings)
		}
		w.applied(withSecret(w, "new"), prior)
		w.has(strings.Join(w.warnings, "\n"), "Cannot confirm", "password")
	})
}

func TestAwaitAfterAFailedAsynchronousUpdate(t *testing.T) {
	const refusal = `refuse to update the external resource because the following update requires replacing it: the argument "format"`
	bigger := kube.Fields{"size": int64(20)}
	inWorld(t, "the CLI engine never withdraws the failure of a change that is undone", func(w *world) {
		prior := w.applied(w.plain(Update), nil)
		w.set(func() { w.updateTime = time.Hour })
		r := w.patched(Update, bigger)
		time.AfterFunc(10*time.Second, func() { w.failAsync(r.Ref, "over quota", [3]string{"AsyncOperation", "True"}) })
		for _, before := range []*Resource{prior, &r} {
			_, err := w.apply(r, before)
			w.fails(err, "over quota")
		}
		w.applied(w.plain(Update), &r)
	})
	inWorld(t, "the SDK engine repeats a refusal while it writes the corrected spec", func(w *world) {
		prior := w.applied(w.plain(Update), nil)
		w.failAsync(prior.Ref, refusal)
		w.set(func() { w.updateTime = time.Minute })
		time.AfterFunc(time.Second, func() { w.failAsync(prior.Ref, refusal, [3]string{"Synced", "False", "update failed: " + refusal}) })
		time.AfterFunc(time.Minute, func() { w.report(w.store.Object(prior.Ref), true, nil, [3]string{"LastAsyncOperation", "True"}) })
		w.applied(w.patched(Update, bigger), prior)
	})
	inWorld(t, "a refusal of what still differs stands", func(w *world) {
		prior, r := w.applied(w.plain(Update), nil), w.patched(Update, kube.Fields{"format": "xfs"})
		_, _ = w.apply(r, prior)
		w.failAsync(r.Ref, refusal, [3]string{"Synced", "True"})
		w.set(func() { w.stopped = true })
		defer w.within(15 * time.Second)()
		_, err := w.apply(r, &r)
		w.fails(err, "the change of format is refused")
	})
}

// failAsync reports as Upjet does when an asynchronous update has failed.
func (w *world) failAsync(ref kube.Ref, message string, more ...[3]string) {
	w.set(func() {
		w.report(w.store.Object(ref), true, nil, append(more, [3]string{"LastAsyncOperation", "False", message})...)
	})
}
