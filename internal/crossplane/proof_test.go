package crossplane

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestProofHolds(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(w *world)
		noDiff  Outcome
	}{
		"Synced comes before Ready and atProvider":         {func(*world) {}, Held},
		"the first pass raises no generation":              {(*world).keepGeneration, Held},
		"the tagger's tags are a diff":                     {func(w *world) { w.tagger = true }, Unconfirmed},
		"the engine makes no plan unless it may write":     {func(w *world) { w.neverPlans = true }, Unconfirmed},
		"the provider lacks LateInitialize without Create": {func(w *world) { w.unsupported = mayLateInitialize }, Unconfirmed},
		// Observe alone would give a false Test=True here.
		"a diff that atProvider does not show": {func(w *world) { w.cloud["logs"]["hidden"] = "x" }, Unconfirmed},
	} {
		inWorld(t, name, func(w *world) {
			w.set(func() { c.arrange(w) })
			defer w.within(5 * time.Second)()
			proof, err := w.apply(w.plain(Observe), nil)
			w.must(err)
			if want := (Proof{Held, Held, NotNeeded, c.noDiff}); *proof != want {
				w.t.Errorf("got %v, want %v", *proof, want)
			}
			w.leaves(onlyLogs)
			if kube.Annotation(w.store.Object(disk.Named("default", "logs")), pokeMark) != "" {
				w.t.Error("the annotation that asked for a reconcile is left")
			}
		})
	}
	inWorld(t, "the empty diff is that of a spec with a zero added", func(w *world) {
		w.set(func() { w.cloud["logs"]["size"], w.lateOnly = int64(0), kube.Fields{"size": int64(0)} })
		from := terraformDisk()
		delete(from, "size")
		proof, err := w.apply(w.resource(Observe, from, upjet.Overrides{}), nil)
		w.must(err)
		if proof.NoDiff != Unconfirmed {
			w.t.Errorf("got %v", *proof)
		}
	})
	inWorld(t, "without from there is no id to compare", func(w *world) {
		r := w.plain(Update)
		r.Mapping = upjet.Mapping{}
		proof, err := w.apply(r, nil)
		w.must(err)
		if want := (Proof{Unconfirmed, Held, NotNeeded, Held}); *proof != want {
			w.t.Errorf("got %v, want %v", *proof, want)
		}
	})
}

func TestAdviceNeedsNoFromOnceThatIsGone(t *testing.T) {
	inWorld(t, "drift before the take-over", func(w *world) {
		w.set(func() { w.cloud["logs"]["size"] = int64(20) })
		r := w.plain(Update)
		r.From = nil
		_, err := w.apply(r, nil)
		w.fails(err, "put it in for_provider", `ignore = ["size"]`)
		if strings.Contains(err.Error(), "with from set") {
			w.t.Errorf("the advice needs from: %v", err)
		}
	})
}

func TestProofFailsAndLeavesNothing(t *testing.T) {
	cloud := func(patch kube.Fields) func(*world) {
		return func(w *world) { w.cloud["logs"] = kube.MergePatch(w.cloud["logs"], patch) }
	}
	mutate := func(policies ...string) func(*world) {
		return func(w *world) {
			w.store.Mutate = func(obj *kube.Object) { kube.SetList(obj.Object, policies, "spec", "managementPolicies") }
		}
	}
	for name, c := range map[string]struct {
		arrange      func(w *world)
		externalName string
		want         []string
	}{
		"a wrong value is Ready and Synced":     {arrange: cloud(kube.Fields{"size": int64(20)}), want: []string{"size", "10", "20", `ignore = ["size"]`}},
		"a ForceNew difference":                 {arrange: cloud(kube.Fields{"format": "xfs"}), want: []string{"format", `"ext4"`, `"xfs"`}},
		"a field that an update would erase":    {arrange: cloud(kube.Fields{"note": "keep"}), want: []string{"(absent)", `note = "keep"`}},
		"a field that late initialisation adds": {arrange: func(w *world) { w.lateOnly = kube.Fields{"note": "late"} }, want: []string{`note = "late"`}},
		"a name that leads nowhere":             {externalName: "typo", want: []string{`nothing under the external name "typo"`, `external_name = "logs"`}},
		"a name that leads to a lookalike":      {externalName: "other", want: []string{`finds the id "other"`, `external_name = "logs"`}},
		"another account":                       {arrange: func(w *world) { clear(w.cloud) }, want: []string{`ProviderConfig "default"`}},
		"a name that the provider cannot parse": {arrange: func(w *world) { w.failure = "observe failed: bad id" }, want: []string{"bad id", "external_name"}},
		"a missing ProviderConfig":              {arrange: func(w *world) { w.failure = "connect failed: not found" }, want: []string{"not found", "provider_config"}},
		"management policies are off":           {arrange: func(w *world) { w.unsupported = mayObserve }, want: []string{"--enable-management-policies"}},
		"a webhook grants everything":           {arrange: mutate("*"), want: []string{"managementPolicies", `["*"]`}},
		"a webhook pauses everything": {
			arrange: func(w *world) {
				w.store.Mutate = func(obj *kube.Object) { kube.Annotate(obj, "crossplane.io/paused", "true") }
			},
			want: []string{"paused"},
		},
	} {
		for _, control := range Controls {
			inWorld(t, name+" under "+string(control), func(w *world) {
				r := w.resource(control, terraformDisk(), upjet.Overrides{ExternalName: c.externalName})
				if c.arrange != nil {
					w.set(func() { c.arrange(w) })
				}
				defer w.within(35 * time.Second)()
				_, err := w.apply(r, nil)
				w.fails(err, c.want...)
				w.leaves(nil)
			})
		}
	}
	inWorld(t, "no controller", func(w *world) {
		w.set(func() { w.stopped = true })
		_, err := w.apply(w.plain(Observe), nil)
		w.fails(err, "No controller has looked at it")
		if strings.Contains(err.Error(), "kubectl") {
			w.t.Errorf("the error points to a probe that is gone:\n%v", err)
		}
		w.leaves(nil)
	})
	inWorld(t, "no namespace", func(w *world) {
		r := w.plain(Observe)
		r.Namespace = "nowhere"
		_, err := w.apply(r, nil)
		w.fails(err, `no namespace "nowhere"`)
	})
	inWorld(t, "sensitive values stay out of the error", func(w *world) {
		w.set(func() { w.cloud["logs"]["note"] = "hunter2" })
		r := w.plain(Observe)
		r.Sensitive = true
		_, err := w.apply(r, nil)
		if w.fails(err, "note"); strings.Contains(err.Error(), "hunter2") {
			w.t.Error(err)
		}
	})
}

func TestProofIsRepeatedBeforeUpdateIsGranted(t *testing.T) {
	inWorld(t, "the cloud has changed since the rehearsal", func(w *world) {
		prior := w.applied(w.plain(Observe), nil)
		w.set(func() { w.cloud["logs"]["size"] = int64(20) })
		_, err := w.apply(w.plain(Update), prior)
		w.fails(err, "size", "20")
		if control, _ := ControlOf(w.store.Object(prior.Ref)); control != Observe {
			w.t.Errorf("the object has the control %s", control)
		}
		w.leaves(onlyLogs)
	})
	inWorld(t, "an earlier Test=True does not count", func(w *world) {
		prior := w.applied(w.plain(Observe), nil)
		w.set(func() { w.neverPlans = true })
		proof, err := w.apply(w.plain(Update), prior)
		if w.must(err); proof.NoDiff != Unconfirmed {
			w.t.Errorf("no_diff is %s", proof.NoDiff)
		}
	})
	another := kube.MergePatch(terraformDisk(), kube.Fields{"id": "other"})
	inWorld(t, "an object keeps its first id", func(w *world) {
		prior := w.applied(w.plain(Observe), nil)
		_, err := w.apply(w.resource(Update, another, upjet.Overrides{}), prior)
		w.fails(err, `has observed the id "logs"`)
		w.leaves(onlyLogs)
	})
	inWorld(t, "an unfinished create for another resource is abandoned", func(w *world) {
		_, err := w.apply(w.patched(Full, kube.Fields{"format": "xfs"}), nil)
		w.fails(err, "format")
		r := w.applied(w.resource(Full, another, upjet.Overrides{}), nil)
		if id := observedID(w.store.Object(r.Ref)); id != "other" {
			w.t.Errorf("the object observes %q", id)
		}
		w.leaves(onlyLogs)
	})
}

func TestProbesAreRemoved(t *testing.T) {
	inWorld(t, "on an interrupt", func(w *world) {
		ctx, cancel := context.WithCancel(w.t.Context())
		time.AfterFunc(150*time.Millisecond, cancel)
		if _, err := w.run.Prepare(ctx, w.m, w.plain(Observe), nil); !errors.Is(err, context.Canceled) {
			w.t.Errorf("got %v", err)
		}
		w.leaves(nil)
	})
	inWorld(t, "after a create that landed and failed", func(w *world) {
		w.store.After(kubetest.Verbs(kubetest.Create), func(kubetest.Request) error { return kubetest.ErrUnavailable })
		_, err := w.apply(w.plain(Observe), nil)
		w.fails(err, "restarting")
		w.leaves(nil)
	})
	inWorld(t, "by the run after a kill, and by a destroy", func(w *world) {
		r := w.plain(Observe)
		w.store.PutAs(kube.FieldManager, r.probe("other"))
		time.Sleep(time.Second)
		w.applied(r, nil)
		w.leaves(onlyLogs)
		w.store.PutAs(kube.FieldManager, r.probe("logs"))
		w.must(Delete(w.t.Context(), w.m, cluster, Observe, w.store.Object(r.Ref)))
		w.leaves(nil)
	})
	inWorld(t, "but not a stranger's object of that name", func(w *world) {
		stranger := w.plain(Observe).Declaration
		stranger.Name, stranger.Spec.ExternalName = "logs-idp-probe", "other"
		w.store.PutAs(kubetest.OtherManager, stranger.Object())
		_, err := w.apply(w.plain(Observe), nil)
		w.fails(err, "another object of that name")
		w.leaves([]string{stranger.Name})
	})
	inWorld(t, "and long names keep apart", func(w *world) {
		a, b := w.plain(Observe), w.plain(Observe)
		a.Name, b.Name = strings.Repeat("a.", 120)+"a", strings.Repeat("a.", 120)+"b"
		if name := a.probe("x").GetName(); len(name) > 63 || name == b.probe("x").GetName() {
			w.t.Errorf("the probe is called %s", name)
		}
		w.applied(a, nil)
	})
}

func TestSecrets(t *testing.T) {
	const password = "hunter2"
	for name, c := range map[string]struct {
		control       Control
		key, value    string
		want          Outcome
		wantInFailure string
	}{
		"the same value":           {control: Observe, key: "password", value: password, want: Held},
		"another value":            {control: Observe, key: "password", value: password + "\n", wantInFailure: "another value"},
		"no Secret":                {control: Observe, wantInFailure: "has no Secret default/db"},
		"nothing left to compare":  {control: Update, key: "password", value: "x", want: Unconfirmed},
		"no Secret at a take-over": {control: Update, wantInFailure: "has no Secret default/db"},
		"no such key":              {control: Update, key: "pass", value: password, wantInFailure: `no value for the key "password"`},
	} {
		inWorld(t, name, func(w *world) {
			if c.key != "" {
				secret := kube.Secret.Named("default", "db").New()
				kube.SetSecretValue(secret, c.key, c.value)
				w.store.PutAs(kubetest.OtherManager, secret)
			}
			from := kube.MergePatch(terraformDisk(), kube.Fields{"password": password})
			proof, err := w.apply(w.resource(c.control, from, upjet.Overrides{SecretRefs: map[string]string{"password": "db/password"}}), nil)
			if c.wantInFailure == "" {
				if w.must(err); proof.SameSecrets != c.want {
					w.t.Errorf("got %s, want %s", proof.SameSecrets, c.want)
				}
				return
			}
			if w.fails(err, c.wantInFailure); strings.Contains(err.Error(), password) {
				w.t.Error(err)
			}
			w.leaves(nil)
		})
	}
}
