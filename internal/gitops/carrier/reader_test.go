package carrier

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
)

func TestWhoReadsAFolder(t *testing.T) {
	app := func(name, spec string) string {
		return `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: ` + name + `}, spec: {` + spec + `}}`
	}
	source := func(fields string) string { return app("a", "source: {repoURL: URL, "+fields+"}") }
	set := func(generator, path string) string {
		return `{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {namespace: argocd, name: s},
  spec: {generators: [` + generator + `], template: {spec: {source: {path: "` + path + `"}}}}}`
	}
	const git = "{git: {repoURL: URL, revision: main, directories: [{path: 'clusters/*'}]}}"
	mirror := app("mirror", "source: {repoURL: 'https://mirror.invalid/p', path: clusters/argocd}")
	for name, c := range map[string]struct {
		objects []string
		want    string
	}{
		"an unclean path":        {[]string{source("path: ./clusters/argocd/, targetRevision: refs/heads/main")}, "Application a"},
		"the SSH address":        {[]string{mirror, app("a", "source: {repoURL: 'git@git.invalid:platform', path: clusters/argocd}")}, "Application a"},
		"one of several sources": {[]string{app("a", "sources: [{repoURL: URL, ref: values}, {repoURL: URL, path: clusters/argocd}]")}, "Application a"},
		"a parent that recurses": {[]string{source("path: clusters, directory: {recurse: true, include: '{argocd,x}/*'}")}, "Application a"},
		"a parent that does not": {[]string{source("path: clusters")}, ""},
		"a sibling":              {[]string{source("path: clusters/argo, directory: {recurse: true}")}, ""},
		"an excluded file":       {[]string{source("path: clusters/argocd, directory: {exclude: 'configmap*'}")}, ""},
		"another branch":         {[]string{source("path: clusters/argocd, targetRevision: v1")}, ""},
		"a mirror":               {[]string{mirror}, "Application mirror"},
		"another repository":     {[]string{app("a", "source: {repoURL: 'https://other.invalid/p', path: ., directory: {recurse: true}}")}, ""},
		"a set":                  {[]string{set(git, "{{path}}"), mirror}, "ApplicationSet s"},
		"a set's Application":    {[]string{set(git, "{{.path.path}}"), source("path: clusters/argocd")}, "Application a"},
		"a matrix":               {[]string{set("{matrix: {generators: [{list: {}}, "+git+"]}}", "{{ .path.path }}")}, "ApplicationSet s"},
		"a set for a subfolder":  {[]string{set(git, "{{path}}/apps")}, ""},
		"a set that excludes it": {[]string{set(strings.Replace(git, "[", "[{path: '*/argocd', exclude: true}, ", 1), "{{path}}")}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(f *fixture) {
				f.Remove(appRef)
				for _, object := range c.objects {
					f.Put(strings.ReplaceAll(object, "repoURL: URL", "repoURL: '"+repoURL+"'"))
				}
				carrier := &Carrier{URL: repoURL, Branch: "main"}
				found, err := carrier.findReader(f.Context(), argocd.NewHub(f.manager), f.manager.Clusters.Snapshot(), "clusters/argocd", []string{objectFile})
				if c.want == "" || err != nil {
					f.failsWith(err, "no Application or ApplicationSet")
					f.equal("the reader", "", c.want)
					return
				}
				f.equal("the reader", found.String(), c.want)
			})
		})
	}
}
