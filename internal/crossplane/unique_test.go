package crossplane

import (
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestDuplicates(t *testing.T) {
	for name, c := range map[string]struct {
		ref kube.Ref
		// patch is how the other object differs from ours, and arn is ours.
		patch, arn string
		want       sameness
	}{
		"in another namespace": {ref: disk.Named("team", "logs"), patch: `spec: {}`, want: same},
		"in the twin group":    {ref: clusterDisk.Named("", "logs"), patch: `spec: {}`, want: same},
		"under another name for one id": {
			patch: `{metadata: {annotations: {crossplane.io/external-name: alias}}, status: {atProvider: {id: logs}}}`, want: same,
		},
		"another name":            {patch: `metadata: {annotations: {crossplane.io/external-name: other}}`},
		"another region":          {patch: `spec: {forProvider: {region: south}}`},
		"another parent":          {patch: `status: {atProvider: {id: b/logs}}`},
		"another account":         {patch: `status: {atProvider: {arn: "arn:2"}}`, arn: "arn:1"},
		"perhaps another account": {patch: `spec: {providerConfigRef: {name: prod}}`, want: perhapsSame},
		"two ways to one account": {patch: `{spec: {providerConfigRef: {name: prod}}, status: {atProvider: {arn: "arn:1"}}}`, arn: "arn:1", want: same},
	} {
		inWorld(t, name, func(w *world) {
			r := w.plain(Observe)
			other := r.Declaration
			if other.Ref = c.ref; c.ref.Name == "" {
				other.Ref = disk.Named("default", "second")
			}
			obj := &kube.Object{Object: kube.MergePatch(other.Object().Object, kubetest.Parse(w.t, c.patch).Object)}
			obj.SetLabels(map[string]string{"ignored": "true"})
			w.store.PutAs(kubetest.OtherManager, obj)
			if c.arn != "" {
				w.set(func() { r.From["arn"], w.cloud["logs"]["arn"] = c.arn, c.arn })
			}
			planned := w.run.PlanUnique(w.t.Context(), w.m, r, true)
			_, applied := w.apply(r, nil)
			for _, err := range []error{planned, applied} {
				if c.want == same {
					w.fails(err, other.String(), "already stands for")
				} else {
					w.must(err)
				}
			}
			if warned := len(w.warnings) > 0; warned != (c.want == perhapsSame) {
				w.t.Errorf("got the warnings %q", w.warnings)
			}
		})
	}
	inWorld(t, "twice in one plan", func(w *world) {
		r := w.plain(Observe)
		w.must(w.run.PlanUnique(w.t.Context(), w.m, r, false))
		w.must(w.run.PlanUnique(w.t.Context(), w.m, r, false))
		r.Name = "second"
		w.fails(w.run.PlanUnique(w.t.Context(), w.m, r, false), "Disk default/logs", "already stands for")
	})
	inWorld(t, "a rename plans, and applies once the old object is gone", func(w *world) {
		old, r := w.applied(w.plain(Observe), nil), w.plain(Observe)
		r.Name = "renamed"
		w.newRun()
		w.must(w.run.PlanUnique(w.t.Context(), w.m, r, true))
		w.has(strings.Join(w.warnings, "\n"), "unless it deletes that object first")
		_, err := w.apply(r, nil)
		w.fails(err, "already stands for")
		w.store.Remove(old.Ref)
		time.Sleep(time.Second)
		w.applied(r, nil)
	})
	inWorld(t, "only its CRD shows that the twin kind is not installed", func(w *world) {
		r := w.plain(Update)
		w.store.StopServing(clusterDisk)
		_, err := w.apply(r, nil)
		w.fails(err, "cannot tell whether")
		w.store.Remove(kube.DefinitionOf(clusterDisk))
		w.applied(r, nil)
	})
	inWorld(t, "without the right to list, it may observe and not take over", func(w *world) {
		w.store.Before(kubetest.Verbs(kubetest.List), func(request kubetest.Request) error {
			if request.Namespace == "" && request.Labels == "" {
				return kubetest.ErrForbidden
			}
			return nil
		})
		prior := w.applied(w.plain(Observe), nil)
		w.has(strings.Join(w.warnings, "\n"), "Cannot tell whether")
		_, err := w.apply(w.plain(Update), prior)
		w.fails(err, "cannot tell whether")
	})
}
