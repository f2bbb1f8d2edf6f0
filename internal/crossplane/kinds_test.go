package crossplane

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestParseKind(t *testing.T) {
	if got, err := ParseKind("Disk.storage.aws.m.example.com"); err != nil || got != disk.GroupKind() {
		t.Errorf("got %v and %v", got, err)
	}
	for _, text := range []string{"", "Disk", "Disk.storage", "disks.storage.example.com", "Disk.example.com/v1", "Disk.../x", "aws_s3_bucket"} {
		if _, err := ParseKind(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestFindKind(t *testing.T) {
	key := kube.Type{APIVersion: "kms.aws.m.example.com/v1", Kind: "Key"}
	readsOfCRDs := kubetest.Verbs(kubetest.Get, kubetest.List, kubetest.Watch).Of(kube.CustomResourceDefinition.Kind)
	inWorld(t, "a CRD is read once", func(w *world) {
		kind := w.plain(Observe).Kind
		w.plain(Observe)
		if log := w.store.Log(readsOfCRDs); len(log) != 1 {
			w.t.Errorf("got %q", log)
		}
		w.must(CheckScope(kind, "a", ProviderConfig))
		w.fails(CheckScope(kind, "", ""), "Set namespace")
	})
	inWorld(t, "missing, unknown and wrong are three answers", func(w *world) {
		check := func(kind kube.Type, version string, notInstalled, unknown bool) {
			w.t.Helper()
			_, err := w.run.FindKind(w.t.Context(), w.m, cluster, kind.GroupKind(), version)
			if err == nil || IsNotInstalled(err) != notInstalled || IsUnknown(err) != unknown {
				w.t.Errorf("%v: got %v", kind, err)
			}
		}
		check(key, "", true, false)
		check(disk, "v9", false, false)
		for _, failure := range []error{kubetest.ErrUnavailable, kubetest.ErrForbidden, kubetest.ErrUnauthorized} {
			w.store.Fail(readsOfCRDs, failure).Once()
			check(clusterDisk, "", false, true)
		}
	})
	inWorld(t, "an apply waits for a kind, whose plural need not be the usual guess", func(w *world) {
		time.AfterFunc(time.Minute+time.Millisecond, func() { install(w.store, key, "keys", diskFields) })
		kind, err := w.run.AwaitKind(w.t.Context(), w.m, cluster, key.GroupKind(), "")
		if w.must(err); kind.Type != key {
			w.t.Errorf("got %v", kind)
		}
	})
	inWorld(t, "suggestions read few CRDs", func(w *world) {
		for i := range 60 {
			name := fmt.Sprint("thing", i)
			install(w.store, kube.Type{APIVersion: "net.aws.m.example.com/v1", Kind: fmt.Sprint("Thing", i)}, name+"s", name+": {type: string}")
		}
		typo := disk.GroupKind()
		typo.Kind = "Disks"
		for _, from := range []kube.Fields{terraformDisk(), nil} {
			if got := w.run.Suggest(w.t.Context(), w.m, cluster, typo, from); !slices.Contains(got, disk.GroupKind().String()) || len(got) > 2 {
				w.t.Errorf("got %q", got)
			}
		}
		if reads := len(w.store.Log(readsOfCRDs)); reads > 20 {
			w.t.Errorf("%d CRDs were read", reads)
		}
	})
}
