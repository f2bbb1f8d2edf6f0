package lifecycle

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func FuzzManifest(f *testing.F) {
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	for _, seed := range []string{head, "\ufeff---\r\n" + head, head + "data: {a: '1', b: null}\n", head + "spec: [1, 1.5, {a: []}]\n", "a: &a [*a]", "[]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		obj, err := ParseManifest(text)
		if err != nil {
			return
		}
		if _, drifted := Observe(obj, obj.DeepCopy()); drifted {
			t.Errorf("%q differs from itself", text)
		}
	})
}

func TestAbsentFields(t *testing.T) {
	for reason, c := range map[string]struct {
		declared, applied string
		want              []string
	}{
		"another value is Git's to choose":      {`{spec: {a: 1}}`, `{spec: {a: 2}}`, nil},
		"a zero value needs no line in Git":     {`{spec: {a: 1, b: false}}`, `{spec: {a: 1}}`, nil},
		"but a block of them says something":    {`{spec: {automated: {prune: false}}}`, `{spec: {}}`, []string{"spec.automated"}},
		"items are matched by name":             {`{l: [{name: a, x: 1}, {name: b, x: 1}]}`, `{l: [{name: b, x: 1}, {name: a}]}`, []string{"l[0].x"}},
		"an item that Git lacks is named":       {`{l: [a, b]}`, `{l: [b]}`, []string{"l[0]"}},
		"each missing label is named, in order": {`{metadata: {labels: {b: x, a: x}}}`, `{}`, []string{"metadata.labels.a", "metadata.labels.b"}},
	} {
		if diff := cmp.Diff(c.want, absentFields(object(t, c.declared), object(t, c.applied).Object)); diff != "" {
			t.Errorf("%s:\n%s", reason, diff)
		}
	}
}

func TestAManifestIsOneObject(t *testing.T) {
	const one = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}`
	for text, want := range map[string]string{
		"# first\n---\n" + one + "\n# last\n---\n{}": "",
		one + "\n---\n" + one:                        "holds 2 objects",
		one + "\n" + one + "\n" + one:                "holds 3 objects",
		one + one:                                    "holds 2 objects",
		one + "\n{kind: ConfigMap}":                  "more text follows",
		"# nothing":                                  "holds 0 objects",
	} {
		if _, err := ParseManifest(text); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
