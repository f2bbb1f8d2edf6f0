package acceptance

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// A history is a random series of things that happen to a ConfigMap and an Application. After each
// apply, whatever has changed on the server must have been in that plan.

const (
	historyApp    = "idp_argocd_application.this"
	historyObject = "idp_object.this"
)

// declaration is the part of the configuration that a history varies.
type declaration struct {
	labels, data, parameters map[string]string
	revision                 string
	twoSources               bool
}

type history struct {
	*world
	random   *rand.Rand
	declared declaration
	inGit    bool
	// writes makes each value that another manager writes a new one.
	writes int
}

func TestFaultsThePlanIsTheTruth(t *testing.T) {
	t.Parallel()
	const histories, steps = 24, 10
	numbers := make([]int, histories)
	for i := range numbers {
		numbers[i] = i
	}
	for _, number := range draw(t, numbers, 2) {
		t.Run(strconv.Itoa(number), func(t *testing.T) {
			h := &history{world: newWorld(t), random: seeded(t)}
			if number%3 == 0 {
				h.useREST("")
			}
			h.declared = h.randomDeclaration()
			h.applyTruthfully(false)
			events := map[string]func(){
				"edit": h.editConfiguration, "import": h.importAgain, "another's write": h.writeAsAnother, "kill": h.killAnApply,
				"hand-over or take-back": h.switchOwner, "destroy": func() { h.applyTruthfully(false, "-destroy") },
			}
			names := slices.Sorted(maps.Keys(events))
			for range steps {
				name := names[h.random.IntN(len(names))]
				t.Log(name)
				events[name]()
			}
			h.applyTruthfully(false)
			h.planIsEmpty()
		})
	}
}

func (h *history) randomDeclaration() declaration {
	entries := func() map[string]string {
		picked := map[string]string{"always": "1"}
		for _, key := range []string{"a", "b", "c"} {
			if value := h.random.IntN(3); value > 0 {
				picked[key] = strconv.Itoa(value)
			}
		}
		return picked
	}
	return declaration{
		labels: entries(), data: entries(), parameters: entries(),
		revision: "v" + strconv.Itoa(h.random.IntN(2)), twoSources: h.declared.twoSources || (h.declared.labels == nil && h.random.IntN(2) == 0),
	}
}

func (h *history) asJSON(value any) string { return string(must(json.Marshal(value))(h)) }

func (h *history) configMapManifest() string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "GROUP", "labels": %s}, "data": %s}`,
		h.asJSON(h.declared.labels), h.asJSON(h.declared.data))
}

// objects maps each resource to its object on the hub. Argo CD's API cannot reach a ConfigMap.
func (h *history) objects() map[string]kube.Ref {
	if h.rest {
		return map[string]kube.Ref{historyApp: h.app("GROUP")}
	}
	return map[string]kube.Ref{historyApp: h.app("GROUP"), historyObject: h.configMap("a")}
}

func (h *history) writeConfig() {
	d := h.declared
	sources := []string{fmt.Sprintf("path = \"one\"\nrevision = %q\nhelm { parameters = %s }", d.revision, h.asJSON(d.parameters))}
	if d.twoSources {
		sources = append(sources, `path = "two"`)
	}
	config := hubApplication("wait_for = \"none\"\nlabels = "+h.asJSON(d.labels), sources...)
	if !h.rest {
		managedBy := map[bool]string{false: "terraform", true: "gitops"}[h.inGit]
		config += anyObject("this", h.configMapManifest(), fmt.Sprintf("cluster = \"argocd\"\nmanaged_by = %q", managedBy))
	}
	h.config(config)
}

func (h *history) editConfiguration() {
	h.declared = h.randomDeclaration()
	h.applyTruthfully(false)
}

// killAnApply kills the provider just after a write, and half of the time reverts the edit that led to it.
func (h *history) killAnApply() {
	before := h.declared
	h.declared = h.randomDeclaration()
	h.applyTruthfully(true)
	if h.random.IntN(2) == 0 {
		h.declared = before
	}
}

func (h *history) importAgain() {
	ids := map[string]string{historyApp: "GROUP", historyObject: "argocd,v1,ConfigMap,GROUP,a"}
	for _, address := range h.addresses() {
		if address == historyObject && h.inGit {
			continue // An import says that Terraform manages the object.
		}
		h.ok(h.Command(h.Context(), "state", "rm", address).Run())
		h.run("import", address, ids[address])
	}
}

func (h *history) writeAsAnother() {
	h.writes++
	value := "theirs-" + strconv.Itoa(h.writes)
	// "a" may be declared, in which case the write is drift.
	key := []string{"a", "theirs"}[h.random.IntN(2)]
	if !h.rest && h.exists(platform.Hub, h.configMap("a")) {
		h.edit(platform.Hub, h.configMap("a"), fmt.Sprintf("{data: {%s: %s}}", key, value))
	}
	if !h.exists(platform.Hub, h.app("GROUP")) {
		return
	}
	spec := kube.Map(h.get(platform.Hub, h.app("GROUP")).Object, "spec")
	source := append(kube.Maps(spec, "sources"), kube.Map(spec, "source"))[0]
	kube.Set(source, value, "helm", "valuesObject", "tier")
	kube.SetList(source, append(kube.Maps(source, "helm", "parameters"), kube.Fields{"name": value, "value": "1"}), "helm", "parameters")
	h.edit(platform.Hub, h.app("GROUP"), h.asJSON(kube.Fields{"metadata": kube.Fields{"labels": kube.Fields{key: value}}, "spec": spec}))
}

func (h *history) switchOwner() {
	if h.rest {
		return
	}
	if !h.inGit {
		h.applyTruthfully(false)
		h.gitSyncs(h.configMapManifest(), "")
		h.syncByHand()
		// Git's Application has done its part, and must not write between a plan and its check.
		h.remove(platform.Hub, h.app("GROUP-git"))
	}
	if h.inGit && !slices.Contains(h.addresses(), historyObject) {
		h.applyTruthfully(false) // Only an object in state can be taken back.
	}
	h.inGit = !h.inGit
	h.applyTruthfully(false)
}

// shownChange is one resource's part of a plan.
type shownChange struct {
	Actions       []string
	Before, After struct{ Manifest string }
}

// applyTruthfully plans, applies that plan, and compares what has happened with what the plan showed.
func (h *history) applyTruthfully(kill bool, planArgs ...string) {
	h.writeConfig()
	before := h.onServer()
	plan := h.start("plan", append(planArgs, "-out="+planFile)...)
	plan.exits(0)
	var shown struct {
		ResourceChanges []struct {
			Address string
			Change  shownChange
		} `json:"resource_changes"`
	}
	h.ok(json.Unmarshal(must(h.Command(h.Context(), "show", "-json", planFile).Output())(h), &shown))
	if kill {
		h.applyAndKill()
	} else {
		h.run("apply", planFile)
	}
	changes := map[string]shownChange{}
	for _, c := range shown.ResourceChanges {
		changes[c.Address] = c.Change
	}
	for address, after := range h.onServer() {
		for _, problem := range h.unshown(before[address], after, changes[address], plan.printed()) {
			h.Errorf("%s: %s, which this plan did not show:\n%s", address, problem, plan.printed())
		}
	}
}

// applyAndKill runs one resource at a time, so that the kill cannot fall between another's last write and its save.
func (h *history) applyAndKill() {
	var cli atomic.Pointer[os.Process]
	defer h.toHub.Intercept(nil)
	h.toHub.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if verb := sandbox.Verb(req); verb == "DRYRUN" || req.Method == http.MethodGet || strings.HasSuffix(req.URL.Path, "/session") {
			next.ServeHTTP(rw, req)
			return
		}
		takeEffect(req, next)
		killProvider(cli.Load())
	})
	run := h.start("apply", "-parallelism=1", planFile)
	cli.Store(run.cmd.Process)
	run.wait()
}

func (h *history) onServer() map[string]*kube.Object {
	objects := map[string]*kube.Object{}
	for address, ref := range h.objects() {
		objects[address] = nil
		if h.exists(platform.Hub, ref) {
			objects[address] = h.get(platform.Hub, ref)
		}
	}
	return objects
}

func (h *history) unshown(before, after *kube.Object, shown shownChange, printed string) (problems []string) {
	switch {
	case before == nil && after == nil:
		return nil
	case after == nil && (!slices.Contains(shown.Actions, "delete") || strings.Contains(printed, kube.RefOf(before).String()+" has managed_by")):
		return []string{"it was deleted"}
	case before == nil && !slices.Contains(shown.Actions, "create"):
		return []string{"it was created"}
	case before == nil || after == nil:
		return nil
	}
	was, is := leaves(before.Object), leaves(after.Object)
	planned := func(manifest string) map[string]string {
		var fields kube.Fields
		h.ok(yaml.Unmarshal([]byte(manifest), &fields))
		return leaves(fields)
	}
	from, to := planned(shown.Before.Manifest), planned(shown.After.Manifest)
	either := maps.Clone(was)
	maps.Copy(either, is)
	for path := range either {
		inDiff := from[path] != to[path] && is[path] == to[path]
		// The plan of a create shows the whole result, so what our own killed create had set may go.
		ownLeftover := slices.Contains(shown.Actions, "create") && is[path] == "" && !strings.Contains(path+was[path], "theirs")
		inWarning := is[path] == to[path] && slices.Contains(strings.Fields(printed), path)
		if was[path] != is[path] && !inDiff && !ownLeftover && !inWarning {
			problems = append(problems, fmt.Sprintf("%s went from %q to %q", path, was[path], is[path]))
		}
	}
	return problems
}

// leaves maps the path of each value in an object's labels, data and spec to that value. A list's items
// go by name where they have one.
func leaves(obj kube.Fields) map[string]string {
	found := map[string]string{}
	var visit func(path string, value any)
	visit = func(path string, value any) {
		switch typed := value.(type) {
		case nil:
		case kube.Fields:
			for key, below := range typed {
				visit(path+"."+key, below)
			}
		case []any:
			for i, item := range typed {
				fields, _ := item.(kube.Fields)
				name := kube.String(fields, "name")
				if name == "" {
					name = strconv.Itoa(i)
				}
				visit(path+"."+name, item)
			}
		default:
			found[path] = fmt.Sprint(value)
		}
	}
	for _, path := range [][]string{{"metadata", "labels"}, {"data"}, {"spec"}} {
		visit(strings.Join(path, "."), kube.Value(obj, path...))
	}
	return found
}
