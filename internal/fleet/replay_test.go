package fleet_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/fleet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// tracesVariable names a folder of recordings of real Fleet, with one watch event or note on each line.
const tracesVariable = "IDP_FLEET_TRACES"

// expectation is what is right for one recording.
type expectation struct {
	// verdicts has a "line:letters" for each line from which other verdicts are right. P is pending, E is an error that
	// may heal, and R is ready. H looks ready, but a wait that follows the write must hold on. X is not judged.
	verdicts string
	// says is part of the error or the warnings of the last wait. Without it there must be no warning.
	says string
	// registered stands for a Cluster's wait_for = "registered".
	registered bool
}

var expectations = map[string][]expectation{
	"create":                     {{verdicts: "4:P 46:PR 51:R"}},
	"create.v0.15.6":             {{verdicts: "4:P 36:PR 41:R"}},
	"create-path-missing":        {{verdicts: "4:P 21:E", says: "no resource found"}},
	"create-revision-misspelled": {{verdicts: "5:P 8:E 9:P 16:E", says: "commit not found for revision"}},
	"create-with-credentials":    {{verdicts: "4:P 8:E 13:P 35:PR 40:R"}},
	"new-commit":                 {{verdicts: "5:R 7:PR 9:P 27:PR 31:R"}},
	"new-commit.v0.15.6":         {{verdicts: "5:R 7:PR 9:P 31:PR 36:R"}},
	"new-commit-broken":          {{verdicts: "5:R 7:PR 9:P 20:PE 22:E", says: "ErrApplied"}},
	"new-commit-broken.v0.15.6":  {{verdicts: "5:R 7:PR 9:P 21:PE 22:E", says: "ErrApplied"}},
	"paths-changed":              {{verdicts: "5:R 7:P 36:PR 42:R"}},
	"paths-missing":              {{verdicts: "5:R 7:P 22:E", says: "no resource found"}},
	"paths-one-missing":          {{verdicts: "7:R 9:P 23:PR 25:R"}},
	"paths-repaired":             {{verdicts: "7:P 46:PR 51:R"}},
	"revision-changed":           {{verdicts: "5:R 7:P 41:PR 45:R"}},
	"revision-misspelled":        {{verdicts: "5:R 8:P 17:E", says: "commit not found for revision"}},
	"target-matches-nothing":     {{verdicts: "5:R 7:P", says: "Nothing is deployed"}},
	"do-not-deploy":              {{verdicts: "4:P 32:PR 38:R"}},
	"paused-create":              {{verdicts: "4:P 23:PR 24:R", says: "paused"}},
	"paused-update":              {{verdicts: "5:R 8:P 19:PR 23:R 26:PR 28:P 32:PR 37:R", says: "paused"}},
	"unpause":                    {{verdicts: "7:P 21:PR 24:R"}},
	"git-outage":                 {{verdicts: "5:R 7:E 12:R"}},

	"paths-missing-keep-resources-off":         {{verdicts: "5:R 7:P 25:E", says: "no resource found"}},
	"paths-missing-keep-resources-off.v0.15.6": {{verdicts: "8:P 23:E", says: "no resource found"}},
	"keep-resources-on-settled-then-destroy":   {{verdicts: "5:R 8:P 24:PR 26:R 35:X"}},
	"keep-resources-on-then-destroy-lost":      {{verdicts: "8:P 15:X", says: "was deleted"}},
	"keep-resources-on-then-destroy-survived":  {{verdicts: "5:R 7:P 23:X", says: "was deleted"}},
	"keep-resources-off-then-destroy":          {{verdicts: "5:R 9:P 29:X", says: "was deleted"}},

	"handover-with-take-ownership":    {{verdicts: "5:P 30:PR 35:R"}},
	"handover-into-existing-folder":   {{verdicts: "5:R 7:PR 9:P 27:PR 33:R"}},
	"handover-without-take-ownership": {{verdicts: "4:P 30:E", says: "helm.takeOwnership"}},

	"cluster-register":        {{verdicts: "2:PE 51:R", registered: true}},
	"cluster-register-ready":  {{verdicts: "2:P 47:R"}},
	"cluster-relabel-ready":   {{verdicts: "4:R 6:H 9:P", says: "not ready after 20m"}},
	"cluster-paused-ready":    {{verdicts: "2:P 43:R", registered: true}, {verdicts: "2:P 43:R", says: "paused"}},
	"cluster-agent-namespace": {{verdicts: "4:R 7:P 53:R", registered: true}, {verdicts: "4:R 7:P 53:R"}},
	"cluster-redeploy":        {{verdicts: "4:R 6:P 12:R", registered: true}, {verdicts: "4:R 6:P 12:R"}},
	"cluster-import-refused":  {{verdicts: "2:P 19:E", registered: true, says: "is forbidden"}, {verdicts: "2:P 19:E", says: "is forbidden"}},
	"cluster-destroy":         {{verdicts: "4:R 6:P 9:X", says: "was deleted"}},
	"cluster-replace":         {{verdicts: "16:P 19:PE 35:P 55:R", registered: true}},
	"cluster-replace-stuck":   {{verdicts: "15:P", registered: true, says: "has not checked in"}},
	"cluster-register-ready-broken-bundle": {
		{verdicts: "2:PE 50:R", registered: true}, {verdicts: "2:PE 50:P", says: "not ready after 20m"},
	},
}

func TestRecordingsOfRealFleet(t *testing.T) {
	folder := os.Getenv(tracesVariable)
	if folder == "" {
		t.Skip(tracesVariable + " names no recordings")
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if name, isTrace := strings.CutSuffix(entry.Name(), ".jsonl"); isTrace && expectations[name] == nil {
			t.Errorf("%s has no expected verdicts", entry.Name())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(expectations)) {
		for _, want := range expectations[name] {
			t.Run(name, func(t *testing.T) {
				r := readRecording(t, filepath.Join(folder, name+".jsonl"), want)
				t.Run("each line", func(t *testing.T) { kubetest.Run(t, r.judgeEachLine) })
				for _, start := range r.waitStarts() {
					for _, late := range []string{"no", r.kind.Kind, "Job", "Bundle", "BundleDeployment"} {
						t.Run("wait from "+strconv.Itoa(start)+" with "+late+" watch late", func(t *testing.T) {
							kubetest.Run(t, func(t *testing.T) { r.wait(t, start, late) })
						})
					}
				}
			})
		}
	}
}

type line struct {
	at    time.Duration
	event watch.EventType
	// object is nil for a note.
	object *kube.Object
	// right holds the letters of the verdicts that are right after this line.
	right string
}

type recording struct {
	expectation
	kind kube.Type
	// lines counts from 1.
	lines []line
}

func readRecording(t *testing.T, file string, want expectation) recording {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	r := recording{expectation: want, kind: kinds.GitRepo, lines: []line{{right: "X"}}}
	if strings.HasPrefix(filepath.Base(file), "cluster-") {
		r.kind = kinds.FleetCluster
	}
	from := map[string]string{}
	for span := range strings.FieldsSeq(want.verdicts) {
		number, letters, _ := strings.Cut(span, ":")
		from[number] = letters
	}
	right := "X"
	for raw := range strings.Lines(string(text)) {
		var fields kube.Fields
		if err := json.Unmarshal([]byte(raw), &fields); err != nil {
			t.Fatal(err)
		}
		number := strconv.Itoa(len(r.lines))
		if letters, changes := from[number]; changes {
			right = letters
			delete(from, number)
		}
		l := line{at: time.Duration(kube.Int(fields, "ms")) * time.Millisecond, event: watch.EventType(kube.String(fields, "type")), right: right}
		if object := kube.Map(fields, "object"); object != nil {
			l.object = &kube.Object{Object: object}
		}
		r.lines = append(r.lines, l)
	}
	if len(from) > 0 || len(r.waitStarts()) == 0 {
		t.Fatalf("the verdicts %q do not fit its %d lines", want.verdicts, len(r.lines)-1)
	}
	r.restoreManagedFields()
	return r
}

// restoreManagedFields gives back the time of the last write of a GitRepo's spec, which the recordings leave out.
func (r recording) restoreManagedFields() {
	var began, written time.Time
	for _, l := range r.lines {
		if l.event == watch.Added && l.at > 0 {
			if estimate := l.object.GetCreationTimestamp().Add(-l.at); estimate.After(began) {
				began = estimate
			}
		}
	}
	var generation int64
	for _, l := range r.lines {
		if l.object == nil || l.object.GetKind() != kinds.GitRepo.Kind {
			continue
		}
		if l.event == watch.Added {
			written = l.object.GetCreationTimestamp().Time
		} else if l.object.GetGeneration() > max(generation, 2) { // Fleet itself raises a new GitRepo to generation 2.
			written = began.Add(l.at)
		}
		generation = l.object.GetGeneration()
		owned := kube.Fields{}
		for field := range kube.Map(l.object.Object, "spec") {
			owned["f:"+field] = kube.Fields{}
		}
		entry := kube.Fields{"manager": kube.FieldManager, "time": written.UTC().Format(time.RFC3339), "fieldsV1": kube.Fields{"f:spec": owned}}
		kube.Set(l.object.Object, []any{entry}, "metadata", "managedFields")
	}
}

// waitStarts returns each line at which there is newly something to wait for.
func (r recording) waitStarts() []int {
	var starts []int
	for n := 1; n < len(r.lines); n++ {
		if !strings.ContainsAny(r.lines[n].right, "RX") && strings.ContainsAny(r.lines[n-1].right, "RX") {
			starts = append(starts, n)
		}
	}
	return starts
}

// player is a Fleet manager that shows a recording.
type player struct {
	recording
	store    *kubetest.Store
	registry *clusters.Registry
	played   int
	// applied holds the last two states of the GitRepo or the Cluster.
	applied lifecycle.Applied
}

func (r recording) newPlayer(t *testing.T) *player {
	t.Helper()
	registry, store := clusterstest.New(t)
	return &player{recording: r, store: store, registry: registry}
}

func (p *player) playTo(last int) {
	for p.played < last {
		p.played++
		l := p.lines[p.played]
		if l.object == nil {
			continue
		}
		p.store.Mirror(l.event, l.object)
		if l.object.GetKind() == p.kind.Kind {
			p.applied = lifecycle.Applied{Cluster: clusters.Fleet, Before: p.applied.Object, Object: l.object}
		}
	}
}

// judgeEachLine stands for a gate or a second run, which may start at any moment and knows nothing of what came before.
func (r recording) judgeEachLine(t *testing.T) {
	p := r.newPlayer(t)
	for n, l := range r.lines {
		if p.playTo(n); l.right == "X" {
			continue
		}
		check := p.applied.Target(readiness.Target{}).Check
		if r.registered {
			check = fleet.Registered(p.applied.Object)
		}
		tree := check(t.Context(), p.registry.Snapshot())
		if got := letterOf(tree); !strings.Contains(strings.ReplaceAll(l.right, "H", "R"), got) {
			t.Errorf("line %d: got %s (%s), want %s", n, got, tree.Why(), l.right)
		}
	}
}

func letterOf(tree *readiness.Node) string {
	switch tree.Outcome() {
	case readiness.Ready:
		return "R"
	case readiness.Failed:
		return "F"
	case readiness.Pending:
	}
	for node := range tree.All() {
		if node.Grace > 0 {
			return "E"
		}
	}
	return "P"
}

// wait runs a resource's wait from one line on, at the recorded pace. The watch of one kind is late.
func (r recording) wait(t *testing.T, start int, lateKind string) {
	const lag, timeout = 2 * time.Second, 20 * time.Minute
	p := r.newPlayer(t)
	p.store.WatchLagOf = map[string]time.Duration{lateKind: lag}
	p.playTo(start)
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	var said string
	waiter := readiness.Waiter{Clusters: p.registry, Warn: func(summary, detail string) { said += summary + "\n" + detail }}
	ended := make(chan error, 1)
	go func(applied lifecycle.Applied) { ended <- r.await(ctx, waiter, applied) }(p.applied)

	var due time.Time
	for synctest.Wait(); len(ended) == 0 && p.played+1 < len(r.lines); synctest.Wait() {
		time.Sleep(r.lines[p.played+1].at - r.lines[p.played].at)
		if synctest.Wait(); len(ended) > 0 {
			break
		}
		if p.playTo(p.played + 1); due.IsZero() && r.lines[p.played].right == "R" {
			due = time.Now().Add(lag + time.Second)
		}
		if !due.IsZero() && time.Now().After(due) {
			t.Errorf("still waiting at line %d", p.played)
			due = due.Add(timeout)
		}
	}
	err := <-ended
	right := r.lines[p.played].right
	if (err == nil) != strings.Contains(right, "R") || (right == "E" && errors.Is(err, context.DeadlineExceeded)) {
		t.Fatalf("ended at line %d, where %s is right, with the error: %v", p.played, right, err)
	}
	if err != nil {
		said = err.Error()
	}
	if start == slices.Max(r.waitStarts()) && (!strings.Contains(said, r.says) || (r.says == "" && said != "")) {
		t.Errorf("want %q, got:\n%s", r.says, said)
	}
}

func (r recording) await(ctx context.Context, waiter readiness.Waiter, applied lifecycle.Applied) error {
	if r.registered {
		_, err := fleet.AwaitRegistered(ctx, waiter, applied)
		return err
	}
	_, err := lifecycle.Manager{Clusters: waiter.Clusters, Waiter: waiter, Guards: fleet.Guards()}.AwaitReady(ctx, applied, readiness.Target{})
	return err
}
