package kubetest_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

var ref = kube.Type{APIVersion: "example.com/v1", Kind: "Widget"}.Named("default", "w")

func widget(t *testing.T, metadata, spec string) *kube.Object {
	return kubetest.Parse(t, `{apiVersion: example.com/v1, kind: Widget, metadata: {namespace: default, name: w, `+metadata+`}, spec: `+spec+`}`)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestApplyKeepsFieldOwnership(t *testing.T) {
	s := kubetest.New(t, ref.Type)
	s.PutAs(kube.FieldManager, widget(t, "finalizers: [example.com/ours]", "{dropped: 1, shared: 1, list: [a]}"))
	s.PutAs("other", widget(t, "finalizers: [example.com/theirs]", "{shared: 1, list: [a, b]}"))
	got, err := s.Apply(t.Context(), widget(t, "", "{list: [c]}"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "spec", kube.Map(got.Object, "spec"), kube.Fields{"shared": int64(1), "list": []any{"c"}})
	equal(t, "finalizers", got.GetFinalizers(), []string{"example.com/theirs"})
	equal(t, "generation", got.GetGeneration(), 3)
}

func TestRefusals(t *testing.T) {
	for _, noApply := range []bool{false, true} {
		s := kubetest.New(t, ref.Type)
		s.NoApply = noApply
		ctx := t.Context()
		class := func(_ *kube.Object, err error) kube.Class { return kube.Classify(err) }
		equal(t, "first create", class(s.Create(ctx, widget(t, "", "{a: 1}"))), kube.OK)
		equal(t, "field ownership", len(s.Object(ref).GetManagedFields()), 1)
		equal(t, "second create", class(s.Create(ctx, widget(t, "", "{a: 2}"))), kube.Conflict)
		equal(t, "stale version", class(s.Patch(ctx, ref, widget(t, `resourceVersion: "7"`, "{}").Object)), kube.Conflict)
		equal(t, "another UID", class(s.Patch(ctx, ref, widget(t, "uid: other", "{}").Object)), kube.Fatal)
		equal(t, "delete of another UID", kube.Classify(s.Delete(ctx, ref, "other")), kube.Conflict)
		equal(t, "missing namespace", class(s.Create(ctx, ref.Named("nowhere", "w").New())), kube.Gone)
		equal(t, "dry run refused", kube.Classify(s.DryRun(ctx, widget(t, "", "{a: 3}"))) == kube.Unsupported, noApply)
		equal(t, "spec.a", kube.Int(s.Object(ref).Object, "spec", "a"), 1)
		s.StopServing(ref.Type)
		equal(t, "kind not served", class(s.Get(ctx, ref)), kube.NotYet)
	}
}

func TestWatchResumesAndFinalizersDelayRemoval(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := kubetest.New(t)
		first := s.PutAs("other", widget(t, "labels: {a: b}, finalizers: [example.com/f]", "{}"))
		s.Edit(ref, "metadata: {labels: {a: c}}")
		s.Edit(ref, "metadata: {labels: {a: b}}")
		s.Edit(ref, "metadata: {labels: {a: b}}")
		s.Remove(ref)
		s.Edit(ref, "metadata: {finalizers: null}")
		stream, err := s.Watch(t.Context(), kube.Query{Type: ref.Type, Labels: "a=b"}, first.GetResourceVersion())
		if err != nil {
			t.Fatal(err)
		}
		defer stream.Stop()
		for _, want := range []watch.EventType{watch.Deleted, watch.Added, watch.Modified, watch.Deleted} {
			equal(t, "event", (<-stream.ResultChan()).Type, want)
		}
	})
}
