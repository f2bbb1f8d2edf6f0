package provider

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

func (e *estate) all() []*instance { return slices.Concat(e.planes, e.registrations) }

func (e *estate) expectUnchanged(r *instance) {
	e.Helper()
	resp := e.plan(r)
	e.quiet(resp.Diagnostics)
	if diffs, _ := e.decode(r, r.state).Diff(e.decode(r, resp.PlannedState)); len(diffs) > 0 {
		e.Errorf("the plan of a %s has changes: %v", r.typeName, diffs)
	}
}

func (e *estate) refreshAndPlan() {
	e.Helper()
	for _, r := range e.all() {
		e.quiet(e.refresh(r))
		e.expectUnchanged(r)
	}
}

func (e *estate) expectRequests(gets, lists int) {
	e.Helper()
	count := func(verb kubetest.Verb) int { return len(e.Requests(kubetest.Verbs(verb))) }
	if count(kubetest.Get) != gets || count(kubetest.List) != lists {
		e.Errorf("want %d gets and %d lists, got:\n%s", gets, lists, strings.Join(e.Store.Log(kubetest.Match{}), "\n"))
	}
	e.ClearLog()
}

func TestTheRequestsOfAnUnchangedPlan(t *testing.T) {
	for _, c := range []struct{ planes, gets, lists int }{
		{planes: 8, gets: 6 * 8},
		// Eight of each kind and namespace are read singly. The first registrations are planned before their list is made.
		{planes: 12, gets: 4 * 8, lists: 3},
		{planes: 30, gets: 4 * 8, lists: 3},
	} {
		t.Run(fmt.Sprint(c.planes, " planes"), func(t *testing.T) {
			e := newEstate(t, c.planes)
			e.refreshAndPlan()
			e.expectRequests(c.gets, c.lists)
		})
	}
}

func TestThePlansWithinAnApplyAskTheServers(t *testing.T) {
	e := newEstate(t, 12)
	for _, r := range e.all() {
		e.expectUnchanged(r)
	}
	e.expectRequests(3*12, 0)
}

func TestWhatIsNotUnchangedAsksTheServers(t *testing.T) {
	e := newEstate(t, 12)
	e.refreshAndPlan()
	e.ClearLog()
	r := e.registrations[11]
	expectRead := func(what, request string) {
		t.Helper()
		if log := e.Store.Log(kubetest.Match{}); !slices.Contains(log, request) {
			t.Errorf("%s sent only %q", what, log)
		}
		e.ClearLog()
	}

	edited := func(encoded *tfprotov6.DynamicValue) *tfprotov6.DynamicValue {
		return e.encode(tfschema.WithString(e.decode(r, encoded), "project", types.StringValue("other")))
	}
	e.quiet(e.planFor(r, edited(r.config), edited(r.state)).Diagnostics)
	expectRead("an update", "get Secret argocd/cluster-p11")

	null := e.encode(tftypes.NewValue(e.decode(r, r.state).Type(), nil))
	e.planFor(r, null, null)
	expectRead("a destroy", "get Secret argocd/cluster-p11")

	e.imported("idp_spaces_control_plane", "team/p11")
	expectRead("an import", "get ControlPlane team/p11")
}

func TestAChangeThatACopyShowsIsReadAgain(t *testing.T) {
	e := newEstate(t, 12)
	e.issueToken("p10", "second")
	e.issueToken("p11", "second")
	last := kinds.ControlPlane.Named("team", "p11")
	e.Edit(last, `{metadata: {labels: {tier: listed}}}`)
	for _, r := range e.planes[:10] {
		e.quiet(e.refresh(r))
	}

	e.Edit(last, `{metadata: {labels: {tier: latest}}}`)
	e.quiet(e.refresh(e.planes[11]))
	labels := tfschema.AttributesOf(e.decode(e.planes[11], e.planes[11].state))["labels"]
	if diff := cmp.Diff(map[string]any{"tier": "latest"}, plain(labels)); diff != "" {
		t.Errorf("the refreshed labels (-want +got):\n%s", diff)
	}

	e.issueToken("p10", "first")
	e.expectUnchanged(e.registrations[10])
	if got := e.plan(e.registrations[11]).Diagnostics; len(got) != 1 || !strings.Contains(got[0].Summary+got[0].Detail, "rotated") {
		t.Errorf("the plan of a rotated credential says %v", got)
	}
}

// BenchmarkUnchangedPlan measures the provider's share of the plan of one registered plane, without gRPC, logging and HTTP.
func BenchmarkUnchangedPlan(b *testing.B) {
	const planes = 100
	e := newEstate(b, planes)
	refresh := func(r *instance) { e.quiet(e.refresh(r)) }
	plan := func(r *instance) { e.quiet(e.plan(r).Diagnostics) }
	for _, c := range []struct {
		name  string
		calls []func(*instance)
	}{
		{"upgrade", []func(*instance){e.upgrade}},
		{"validate", []func(*instance){e.validate}},
		{"refresh", []func(*instance){refresh}},
		{"plan", []func(*instance){plan}},
		{"whole", []func(*instance){e.upgrade, refresh, e.validate, plan}},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i = (i + 1) % planes {
				if i == 0 {
					e.startRun()
				}
				for _, r := range []*instance{e.planes[i], e.registrations[i]} {
					for _, call := range c.calls {
						call(r)
					}
				}
			}
		})
	}
}
