package lifecycle

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func object(t *testing.T, text string) *kube.Object {
	t.Helper()
	obj := &kube.Object{}
	if err := yaml.Unmarshal([]byte(text), &obj.Object); err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestObserve(t *testing.T) {
	for reason, c := range map[string]struct{ declared, live, drift string }{
		"what others add is not drift":         {`{a: {b: 1}}`, `{a: {b: 1, c: 2}, d: 3}`, ""},
		"nor are defaults inside a list":       {`{a: [{b: 1}]}`, `{a: [{b: 1, c: 2}]}`, ""},
		"nor are zero values that it drops":    {`{a: {b: false, c: "", d: []}}`, `{a: {}}`, ""},
		"nor is an injected sidecar":           {`{a: [{name: b}]}`, `{a: [{name: injected}, {name: b}]}`, ""},
		"nor is a quantity in its usual form":  {`{cpu: 0.5, memory: 1024Mi}`, `{cpu: 500m, memory: 1Gi}`, ""},
		"a changed value is":                   {`{a: {b: false}}`, `{a: {b: true, c: 2}}`, `{a: {b: true}}`},
		"so is a missing one":                  {`{a: 1, b: 2}`, `{a: 1}`, `{a: 1}`},
		"so is an empty object that is gone":   {`{apiVersion: a.io/v1, automated: {}}`, `{apiVersion: a.io/v1}`, `{apiVersion: a.io/v1}`},
		"unless Kubernetes' own types drop it": {`{apiVersion: v1, data: {}}`, `{apiVersion: v1}`, ""},
		"null declares nothing":                {`{a: [{b: null}]}`, `{a: [{b: 1}]}`, ""},
		"another's finalizer is not drift":     {`{metadata: {finalizers: [a]}}`, `{metadata: {finalizers: [b, a]}}`, ""},
		"so is a list of another length":       {`{a: [1]}`, `{a: [1, 2]}`, `{a: [1, 2]}`},
	} {
		observed, drifted := Observe(object(t, c.declared), object(t, c.live))
		if drifted != (c.drift != "") {
			t.Errorf("%s: drifted is %t", reason, drifted)
		} else if diff := cmp.Diff(object(t, c.drift), observed); drifted && diff != "" {
			t.Errorf("%s:\n%s", reason, diff)
		}
	}
}

func TestPreview(t *testing.T) {
	for reason, c := range map[string]struct{ previous, desired, live, want string }{
		"a dropped field goes and another's stays":       {`{l: {a: 1, b: 1}}`, `{l: {a: 2}}`, `{l: {a: 1, b: 1, c: 1}}`, `{l: {a: 2, c: 1}}`},
		"dropping a whole map spares another's keys":     {`{l: {a: 1}}`, `{}`, `{l: {a: 1, c: 1}}`, `{l: {c: 1}}`},
		"a field that someone has since set is not ours": {`{a: 1}`, `{}`, `{a: 2}`, `{a: 2}`},
	} {
		if diff := cmp.Diff(object(t, c.want), Preview(object(t, c.previous), object(t, c.desired), object(t, c.live))); diff != "" {
			t.Errorf("%s:\n%s", reason, diff)
		}
	}
}
