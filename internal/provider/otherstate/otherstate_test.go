package otherstate

import (
	"strings"
	"testing"
)

func FuzzRead(f *testing.F) {
	const secret = "hunter2"
	for _, seed := range []string{
		`{"metadata": [{"name": "a", "labels": {"argocd.argoproj.io/secret-type": "cluster"}}], "data": {"server": "s", "config": "` + secret + `"}}`,
		`{"yaml_body": "kind: Secret\nstringData: {a: ` + secret + `, a: b}"}`, `{"manifest": {"value": {"kind": 1}}}`, `{"server": "s", "config": [{"bearer_token": "` + secret + `"}]}`, `null`, `[`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, state []byte) {
		for typeName := range readers {
			r, err := Read(typeName, state)
			if err != nil && strings.Contains(err.Error(), secret) {
				t.Errorf("%s: the error quotes the state: %v", typeName, err)
			}
			if err == nil && (r.Kind == "" || r.Name+r.Server == "" || len(r.Managers) == 0) {
				t.Errorf("%s: %+v names no object", typeName, r)
			}
		}
	})
}
