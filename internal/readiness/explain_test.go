package readiness

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func node(cluster string, ref kube.Ref, verdict Verdict, children ...*Node) *Node {
	n := Read(clusters.Ref{Cluster: cluster}, ref.New(), nil)
	n.Verdict = verdict
	for _, child := range children {
		n.add(child)
	}
	return n
}

func TestExplanations(t *testing.T) {
	app := func(name string, verdict Verdict, children ...*Node) *Node {
		return node("argocd", kinds.Application.Named("argocd", name), verdict, children...)
	}
	provider := node("default/prod", kube.Type{APIVersion: "pkg.crossplane.io/v1", Kind: "Provider"}.Named("", "provider-aws"),
		Verdict{Reason: "Installed=False (UnpackingPackage)", Message: "cannot pull\n\axpkg.example.com/aws:v9", Since: noon.Add(-9 * time.Minute), Grace: LongGrace})
	provider.events = []string{"Warning UnpackPackage: manifest unknown"}

	pod := kube.Type{APIVersion: "v1", Kind: "Pod"}
	many := &Node{Title: `Pod matching "app=web"`, Ref: clusters.Ref{Cluster: "kubernetes"}, Verdict: Verdict{State: Ready, Reason: "0 of 12 ready, 12 needed"}}
	for i := 11; i > 0; i-- {
		many.add(node("kubernetes", pod.Named("web", fmt.Sprintf("web-%02d", i)), Waiting("Ready=False", "")))
	}
	many.add(node("kubernetes", pod.Named("web", "web-99"), Waiting("phase Failed (Evicted)", "").Terminal()))

	// The wait remembers what it last saw when the server then goes away.
	plane := clusters.PlaneID{Group: "team-a", Name: "prod"}.Ref()
	outage, seen := &Node{Ref: plane, Verdict: Verdict{Reason: "cannot be read", Message: "connection refused", unread: true}}, newHistory(Waiter{})
	seen.record(node("spaces", plane.Ref, Waiting("Ready=False (Creating)", "waiting for etcd")), noon.Add(-5*time.Minute))
	seen.record(outage, noon.Add(-90*time.Second))

	for name, failure := range map[string]*NotReadyError{
		"tree": {Cause: context.DeadlineExceeded, Tree: app("root", ReadyVerdict(),
			app("fine", ReadyVerdict()), app("addons", Waiting("Progressing", "")), app("bootstrap-default-prod", Waiting("Degraded", ""), provider))},
		"many":        {Tree: many},
		"outage":      {Cause: context.DeadlineExceeded, Tree: outage},
		"interrupted": {Cause: context.Canceled, Tree: node("spaces", plane.Ref, Judge(plane.New()))},
		"unstable":    {Cause: context.DeadlineExceeded, Tree: app("root", ReadyVerdict()), stableFor: 5 * time.Minute},
	} {
		failure.At, failure.Waited, failure.unmet = noon, 10*time.Minute, "is not ready"
		golden, got := filepath.Join("testdata", name+".txt"), failure.Error()+"\n"
		if *update {
			if err := os.WriteFile(golden, []byte(got), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(golden)
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", golden, err, diff)
		}
	}
}

func TestGraceRestartsWhenAnErrorClears(t *testing.T) {
	h := newHistory(Waiter{})
	suspect := Waiting("ProvisioningError", "").FailAfter(time.Minute)
	for _, step := range []struct {
		at      time.Duration
		verdict Verdict
		done    bool
	}{
		{0, suspect, false}, {59 * time.Second, Waiting("Creating", ""), false},
		{61 * time.Second, suspect, false}, {120 * time.Second, suspect, false}, {121 * time.Second, suspect, true},
	} {
		if done, _ := h.record(&Node{Title: "x", Verdict: step.verdict}, noon.Add(step.at)); done != step.done {
			t.Errorf("at %s: done is %t", step.at, done)
		}
	}
}

func TestGraceEndsOnlyOnAnAttemptThatFailsAgain(t *testing.T) {
	failing := Waiting("sync Running", "").FailAfter(time.Minute)
	for name, c := range map[string]struct {
		last Verdict
		done bool
	}{
		"the attempt still runs":    {Waiting("sync Running", "").Rechecking(), false},
		"it fails again":            {failing, true},
		"another error starts anew": {Waiting("Degraded", "").FailAfter(time.Minute), false},
	} {
		h := newHistory(Waiter{})
		h.record(&Node{Title: "x", Verdict: failing}, noon)
		h.record(&Node{Title: "x", Verdict: Waiting("sync Running", "").Rechecking()}, noon.Add(time.Second))
		if done, _ := h.record(&Node{Title: "x", Verdict: c.last}, noon.Add(time.Hour)); done != c.done {
			t.Errorf("%s: done is %t", name, done)
		}
	}
}

func TestTheCommandCanBePasted(t *testing.T) {
	role := kube.Type{APIVersion: "v1", Kind: "Role"}
	for name, want := range map[string]string{
		"ops team; echo $(id)": `kubectl -n a describe role 'ops team; echo $(id)'`,
		"--all":                `kubectl -n a describe role -- --all`,
		"two\nlines":           ``,
	} {
		_, got, _ := strings.Cut(node("hub", role.Named("a", name), Verdict{}).inspectCommand(), "\n  ")
		if got != want {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}

func TestControllerTextIsPrintedClean(t *testing.T) {
	const dirty = "a\x1b[31m\r\n\u202e\x1b]0;title\ab"
	child := node("hub", kube.ConfigMap.Named("", dirty), Waiting(dirty, dirty).WithHint(dirty))
	tree := node("hub", kube.ConfigMap.Named("", "top"), ReadyVerdict(), child)
	got := []string{tree.Why(), (&NotReadyError{Tree: tree}).Detail(), (&NotReadyError{Tree: child}).Summary(), Printable(dirty)}
	want := []string{"ConfigMap a b: a b: a b", "  ConfigMap top\n  └ ConfigMap a b: a b: a b\n\na b", "ConfigMap a b failed", "a\nb"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
