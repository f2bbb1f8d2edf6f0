package crossplane

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestATakeOverNeedsTheSecretThatWasCompared(t *testing.T) {
	const changed = "has changed since the rehearsal"
	put := func(w *world, name, value string) {
		secret := kube.Secret.Named("default", name).New()
		kube.SetSecretValue(secret, "password", value)
		w.store.PutAs(kubetest.OtherManager, secret)
	}
	declare := func(w *world, control Control, secret, password string) Resource {
		from := kube.MergePatch(terraformDisk(), kube.Fields{"password": password})
		return w.resource(control, from, upjet.Overrides{SecretRefs: map[string]string{"password": secret + "/password"}})
	}
	rehearse := func(w *world) *Resource {
		put(w, "db", "real")
		return w.applied(declare(w, Observe, "db", "real"), nil)
	}

	inWorld(t, "another value, until the user accepts it", func(w *world) {
		rehearsed := rehearse(w)
		put(w, "db", "other")
		withoutFrom := *rehearsed
		withoutFrom.From = nil
		w.applied(withoutFrom, rehearsed)
		_, err := w.apply(declare(w, Update, "db", "real"), rehearsed)
		w.fails(err, changed, "kubectl annotate disk.storage.aws.m.example.com logs -n default idp-bridge.io/compared-secrets-")
		w.leaves(onlyLogs)
		w.store.Edit(rehearsed.Ref, "metadata: {annotations: {"+comparedMark+": null}}")
		w.applied(declare(w, Update, "db", "real"), rehearsed)
	})
	inWorld(t, "another Secret", func(w *world) {
		rehearsed := rehearse(w)
		put(w, "spare", "other")
		_, err := w.apply(declare(w, Update, "spare", "real"), rehearsed)
		w.fails(err, changed)
	})
	inWorld(t, "a rotation that is rehearsed, and one after the take-over", func(w *world) {
		rehearsed := rehearse(w)
		put(w, "db", "rotated")
		rehearsed = w.applied(declare(w, Observe, "db", "rotated"), rehearsed)
		taken := w.applied(declare(w, Update, "db", "rotated"), rehearsed)
		put(w, "db", "again")
		w.applied(*taken, taken)
	})
}
