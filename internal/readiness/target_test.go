package readiness

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
)

func compiled(t *testing.T, source string) *Expression {
	t.Helper()
	expression, err := CompileValue(source)
	if err != nil {
		t.Fatal(err)
	}
	return expression
}

func judged(t *testing.T, target Target, kind, fields string) *Node {
	t.Helper()
	node := Read(clusters.Ref{}, object(t, kind, fields), nil)
	target.judge(t.Context(), clusters.NewRegistry(clusters.Config{}).Snapshot(), node)
	return node
}

func TestTargetArguments(t *testing.T) {
	running, broken := compiled(t, `self.status.phase == "Running"`), compiled(t, `self.status.phase == "Broken"`)
	const costly = `self.status.l.all(a, self.status.l.all(b, self.status.l.all(c, self.status.l.all(d, a + b + c + d > 0))))`
	for reason, c := range map[string]struct {
		target       Target
		fields, want string
	}{
		"ready_when replaces the rule":           {Target{ReadyWhen: running}, `status: {phase: Running, ` + conditions("Ready=False") + `}`, "ready"},
		"a field that is not there yet":          {Target{ReadyWhen: running}, ``, "pending"},
		"an item that is not there yet":          {Target{ReadyWhen: compiled(t, `self.status.l[0] == 1`)}, `status: {l: []}`, "pending"},
		"a stale status":                         {Target{ReadyWhen: running}, `status: {phase: Running, observedGeneration: 1}`, "pending"},
		"unless the expression sees to that":     {Target{ReadyWhen: compiled(t, `self.status.observedGeneration == "abc"`)}, `status: {observedGeneration: abc}`, "ready"},
		"a wrong type may be passing":            {Target{ReadyWhen: compiled(t, `self.status.n > 1`)}, `status: {"n": x}`, "suspect"},
		"a result that is no boolean":            {Target{ReadyWhen: compiled(t, `self.status.phase`)}, `status: {phase: x}`, "failed"},
		"the cost limit":                         {Target{ReadyWhen: compiled(t, costly)}, `status: {l: [` + strings.Repeat("1,", 60) + `]}`, "failed"},
		"failed_when outranks ready":             {Target{FailedWhen: broken}, `status: {phase: Broken, ` + conditions("Ready=True") + `}`, "failed"},
		"failed_when on a missing field":         {Target{FailedWhen: broken}, status("Ready=True"), "ready"},
		"failed_when on a stale status":          {Target{FailedWhen: broken}, `status: {phase: Broken, observedGeneration: 1}`, "pending"},
		"conditions add to the rule":             {Target{Conditions: map[string]string{"Backed": "True"}}, status("Ready=True"), "pending"},
		"and do not replace it":                  {Target{Conditions: map[string]string{"Backed": "True"}}, status("Ready=False", "Backed=True"), "pending"},
		"they are evidence where there is none":  {Target{Conditions: map[string]string{"Backed": "True"}}, status("Backed=True"), "ready"},
		"but not for an older generation":        {Target{Conditions: map[string]string{"Backed": "True"}}, status("Backed=True@1"), "pending"},
		"an output with no value holds the gate": {Target{Outputs: map[string]*Expression{"ip": compiled(t, `self.status.ip`)}}, status("Ready=True"), "pending"},
	} {
		if node := judged(t, c.target, "example.com/v1 Widget", c.fields); outcome(node.Verdict) != c.want {
			t.Errorf("%s: got %s (%s), want %s", reason, outcome(node.Verdict), node.Text(), c.want)
		}
	}
}

func TestOutputs(t *testing.T) {
	target := Target{Outputs: map[string]*Expression{}}
	for _, name := range []string{"text", "count", "flag", "nested"} {
		target.Outputs[name] = compiled(t, "self.data."+name)
	}
	const data = `data: {text: "a \"b\"", count: 5432, flag: true, nested: {b: [1], a: x}}`
	want := map[string]string{"text": `a "b"`, "count": "5432", "flag": "true", "nested": `{"a":"x","b":[1]}`}
	if diff := cmp.Diff(want, judged(t, target, "v1 ConfigMap", data).Values); diff != "" {
		t.Error(diff)
	}
	if node := judged(t, target, "v1 Secret", data); node.State != Failed || node.Values != nil {
		t.Errorf("outputs read a Secret: %v", node.Values)
	}
	leaky := Target{ReadyWhen: compiled(t, `self.metadata[self.data.password] == 1`)}
	if text := judged(t, leaky, "v1 Secret", `data: {password: hunter2}`).Text(); strings.Contains(text, "hunter2") {
		t.Errorf("an error quotes a Secret: %s", text)
	}
}
