package lifecycle_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// resource is one resource of a workspace. Its baseline goes from one operation to the next, as in private state.
type resource struct {
	fixture
	saved    lifecycle.Respellings
	warnings string
}

func (r *resource) operate(do func(ctx context.Context, m lifecycle.Manager)) {
	m := r.run("us")
	m.Baseline = &lifecycle.Baseline{}
	m.Baseline.Load(r.saved)
	m.OnWarning = func(summary, detail string) { r.warnings += summary + detail }
	do(r.Context(), m)
	r.saved = m.Baseline.Saved()
}

func (r *resource) write(desired lifecycle.Managed, prior *lifecycle.Managed, duringWait func()) lifecycle.Managed {
	r.Helper()
	r.operate(func(ctx context.Context, m lifecycle.Manager) {
		applied, err := m.Apply(ctx, lifecycle.Change{Desired: desired, Prior: prior})
		r.must(err)
		if duringWait != nil {
			duringWait()
		}
		r.must(m.Finish(ctx, lifecycle.Written{applied}))
		desired.UID = applied.Object.GetUID()
	})
	return desired
}

// expectDrift takes "" for none.
func (r *resource) expectDrift(what string, o lifecycle.Managed, data string) {
	r.Helper()
	var want *kube.Object
	if data != "" {
		want = r.declare("a", data).Declared
	}
	r.operate(func(ctx context.Context, m lifecycle.Manager) {
		found, err := m.Refresh(ctx, o)
		r.must(err)
		r.equal("drift "+what, found.Drift, want)
	})
}

// storesAs stands for a mutating webhook: it merges a patch into whatever is written.
func (f fixture) storesAs(patch string) {
	fields := kubetest.Parse(f.T, "{apiVersion: v1, kind: ConfigMap, "+patch+"}").Object
	delete(fields, "kind")
	f.Mutate = func(obj *kube.Object) { obj.Object = kube.MergePatch(obj.Object, fields) }
}

func TestWhatTheServerMadeOfAWriteIsNotDrift(t *testing.T) {
	for name, c := range map[string]struct{ declared, stored, outside, drift string }{
		"a rewritten value": {`{image: a}`, `{image: mirror/a}`, `{image: mirror/b}`, `{image: mirror/b}`},
		"beside a change":   {`{image: a, k: v}`, `{image: mirror/a}`, `{k: w}`, `{image: a, k: w}`},
		"a dropped field":   {`{a: x, k: v}`, `{a: null}`, `{a: z}`, `{a: z, k: v}`},
		"a dropped map":     {`{a: {b: false}, k: v}`, `{a: null}`, `{a: {b: true}}`, `{a: {b: true}, k: v}`},
		"sorted strings":    {`{l: [b, a]}`, `{l: [a, b]}`, `{l: [a, b, c]}`, `{l: [a, b, c]}`},
		"in a named item": {`{l: [{name: a, image: a, k: v}]}`, `{l: [{name: sidecar}, {name: a, image: mirror/a, k: v}]}`,
			`{l: [{name: a, image: mirror/a, k: w}]}`, `{l: [{name: a, image: a, k: w}]}`},
		"reordered items": {`{l: [{a: 1}, {b: 2, c: 3}]}`, `{l: [{b: 2, c: 3}, {a: 1}]}`, `{l: [{b: 2, c: 4}, {a: 1}]}`, `{l: [{a: 1}, {b: 2, c: 4}]}`},
		"an added item":   {`{l: [{a: 1}]}`, `{l: [{b: 2}, {a: 1}]}`, `{l: [{b: 2}, {a: 1}, {c: 3}]}`, `{l: [{a: 1}, {c: 3}]}`},
		"a dropped item":  {`{l: [{a: 1}, {b: 2}, {c: 3}]}`, `{l: [{a: 1}, {c: 3}]}`, `{l: [{a: 1}]}`, `{l: [{a: 1}, {b: 2}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutApply(t, func(f fixture) {
				r := &resource{fixture: f}
				f.storesAs("data: " + c.stored)
				o := r.write(f.declare("a", c.declared), nil, nil)
				r.expectDrift("after the create", o, "")
				r.equal("warned of a loss", strings.Contains(r.warnings, "did not keep"), name == "a dropped field" || name == "a dropped item")
				r.write(o, &o, nil)
				r.expectDrift("after an update", o, "")
				f.Mutate = nil
				f.Edit(ref, "data: "+c.outside)
				r.expectDrift("after an outside change", o, c.drift)
			})
		})
	}
}

func TestStateWithoutABaselineLearnsItFromOneUpdate(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		f.storesAs("data: {image: mirror/a}")
		r, o := &resource{fixture: f}, f.created("{image: a}")
		r.expectDrift("before", o, "{image: mirror/a}")
		r.write(o, new(f.declare("a", "{image: mirror/a}")), nil)
		r.expectDrift("after", o, "")
		r.operate(func(ctx context.Context, m lifecycle.Manager) { f.must(m.Remove(ctx, o, m.Delete)) })
		f.equal("objects remembered after the destroy", len(r.saved), 0)
	})
}

func TestAnItemAddedAfterThePlanIsStillDriftAfterTheApply(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		r := &resource{fixture: f}
		o := r.write(f.declare("a", "{l: [{a: 1}]}"), nil, nil)
		f.Edit(ref, "data: {l: [{a: 1}, {b: 2}]}")
		r.write(o, &o, nil)
		r.expectDrift("after the apply", o, "{l: [{a: 1}, {b: 2}]}")
	})
}

func TestARespelledFieldIsRemovedWithItsDeclaration(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		r := &resource{fixture: f}
		f.storesAs("data: {image: mirror/a}")
		o := r.write(f.declare("a", "{image: a, k: v}"), nil, nil)
		f.Mutate = nil
		r.write(f.declare("a", "{k: v}"), &o, nil)
		f.equal("data", f.data(), kube.Fields{"k": "v"})
		f.equal("objects remembered", len(r.saved), 0)
	})
}

func TestAChangeDuringTheWaitIsDriftUnlessTheControllerMadeIt(t *testing.T) {
	const declared = "{mode: fast, options: {debug: false}}"
	for name, c := range map[string]struct{ manager, patch, drift string }{
		"the controller respells":     {"operator", "data: {mode: Fast, options: null}", ""},
		"a person edits":              {"kubectl-edit", "data: {mode: slow}", "{mode: slow, options: {debug: false}}"},
		"another controller reverts":  {"argocd-controller", "data: {mode: slow}", "{mode: slow, options: {debug: false}}"},
		"nobody knows who removed it": {"kubectl-edit", "data: {mode: null}", "{options: {debug: false}}"},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutApply(t, func(f fixture) {
				r := &resource{fixture: f}
				wait := func() {
					f.EditAs("operator", ref, "status: {ready: true}")
					f.EditAs(c.manager, ref, c.patch)
				}
				o := r.write(f.declare("a", declared), nil, wait)
				r.expectDrift("after the create", o, c.drift)
				f.equal("warned", strings.Contains(r.warnings, "data.mode"), c.drift == "")
				r.saved = nil
				r.write(o, &o, wait)
				r.expectDrift("after an update", o, c.drift)
			})
		})
	}
}

func TestADurationInItsUsualFormIsNeverDrift(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		r, o := &resource{fixture: f}, f.created("{every: 90m}")
		f.Edit(ref, "data: {every: 1h30m0s}")
		r.expectDrift("of the same duration", o, "")
		f.Edit(ref, "data: {every: 1h31m0s}")
		r.expectDrift("of another", o, "{every: 1h31m0s}")
	})
}

func TestTheBaselineSaysNothingAboutASecretValue(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		r := &resource{fixture: f}
		f.storesAs("data: {password: Yg==}")
		secret := kubetest.Parse(f.T, "{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: s}, data: {password: YQ==}}")
		r.write(lifecycle.Managed{Cluster: clusters.Kubernetes, Declared: secret}, nil, nil)
		f.equal("objects remembered", len(r.saved), 0)

		// If both passwords pass, then the digest cannot confirm a guess at either.
		f.storesAs("data: {url: 'https://bot:first@example.com'}")
		o := r.write(f.declare("a", "{url: 'https://example.com'}"), nil, nil)
		f.equal("the baseline holds a value", strings.Contains(fmt.Sprint(r.saved), "example"), false)
		f.Mutate = nil
		f.Edit(ref, "data: {url: 'https://bot:second@example.com'}")
		r.expectDrift("of the password alone", o, "")
	})
}
