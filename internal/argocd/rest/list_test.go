package rest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const listApps = "GET /applications?appNamespace=argocd"

var oneApp = ok(`{"items":[` + appJSON + `]}`)

func TestAWaitPollsAnApplicationByName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := script{listApp: oneApp}.client(t)
		subscription := new(kube.Watches).Subscribe()
		if app, err := subscription.Get(t.Context(), client, appRef); err != nil || kube.RefOf(app) != appRef {
			t.Errorf("got %v, %v", app, err)
		}
		subscription.Close()
		synctest.Wait()
	})
}

func TestAWaitForManyApplicationsPollsOneList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var items []string
		requests := script{}
		for i := range 100 {
			items = append(items, strings.Replace(appJSON, "web", fmt.Sprint("web", i), 1))
			if i < 8 {
				requests[fmt.Sprint(listApp, i)] = ok(`{"items":[` + items[i] + `]}`)
			}
		}
		requests[listApps] = ok(`{"items":[` + strings.Join(items, ",") + `]}`)
		client, counts := requests.client(t)
		subscription := new(kube.Watches).Subscribe()
		for i := range items {
			if _, err := subscription.Get(t.Context(), client, kinds.Application.Named("argocd", fmt.Sprint("web", i))); err != nil {
				t.Error(err)
			}
		}
		if len(counts) != len(requests) || counts[listApps] != 1 {
			t.Errorf("got the requests %v", counts)
		}
		subscription.Close()
		time.Sleep(time.Minute) // A shared list outlasts its wait.
	})
}

func TestASelectorThatMatchesNothing(t *testing.T) {
	const names = listApps + "&fields=metadata.resourceVersion%2Citems.metadata.name"
	for name, c := range map[string]struct {
		script script
		want   kube.Class
	}{
		"is an answer if we may read all": {script{canGetAll: yes}, kube.OK},
		"or may read a few":               {script{canGetAll: no, "GET /projects": noItems, names: oneApp}, kube.OK},
		"and none if we may read nothing": {script{canGetAll: no, "GET /projects": noItems, names: noItems}, kube.Forbidden},
	} {
		t.Run(name, func(t *testing.T) {
			c.script[listApps+"&selector=tier+in+%28a%2Cb%29"] = noItems
			client, _ := c.script.client(t)
			apps, _, err := client.List(t.Context(), kube.Query{Type: kinds.Application, Namespace: "argocd", Labels: "tier in (a,b)"})
			if len(apps) > 0 || kube.Classify(err) != c.want {
				t.Errorf("got %v, %v, want class %d", apps, err, c.want)
			}
		})
	}
}

func TestAWaitListsWhatTheTemplateOfASetFixes(t *testing.T) {
	const (
		template  = `template: {metadata: {labels: {tier: web, env: "{{env}}"}}, spec: {project: team}}`
		recorded  = `status: {resources: [{name: web}]}`
		byProject = listApps + "&projects=team"
		byBoth    = byProject + "&selector=tier%3Dweb"
	)
	matching := ok(`{"items":[{"metadata":{"name":"web","namespace":"argocd","labels":{"tier":"web"}},"spec":{"project":"team"}}]}`)
	for name, c := range map[string]struct {
		set    string
		script script
	}{
		"project and labels":        {`spec: {` + template + `}, ` + recorded, script{byBoth: matching}},
		"a patch may change labels": {`spec: {templatePatch: x, ` + template + `}`, script{byProject: matching}},
		"a generator's project": {
			`spec: {generators: [{list: {template: {spec: {project: other}}}}], ` + template + `}`, script{listApps + "&selector=tier%3Dweb": matching},
		},
		"a generator's labels": {
			`spec: {generators: [{list: {template: {metadata: {labels: {tier: db}}}}}], ` + template + `}`, script{byProject: matching},
		},
		"nothing is fixed":         {`spec: {template: {spec: {project: "{{team}}"}}}`, script{listApps: oneApp}},
		"the status is cut short":  {`spec: {` + template + `}, status: {resourcesCount: 2, resources: [{name: web}]}`, script{listApps: oneApp}},
		"one from an old template": {`spec: {` + template + `}, ` + recorded, script{byBoth: noItems, canGetAll: yes, getApp: ok(appJSON), listApps: oneApp}},
	} {
		t.Run(name, func(t *testing.T) {
			client, counts := c.script.client(t)
			view := clusterstest.Registry(map[string]kube.Store{clusters.ArgoCD: client}).Snapshot()
			set := kubetest.Parse(t, `{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: a, namespace: argocd}, `+c.set+`}`)
			apps, err := view.List(t.Context(), clusters.ArgoCD, readiness.QueryOfSet(t.Context(), view, clusters.ArgoCD, set))
			if err != nil || len(apps) != 1 {
				t.Errorf("got %v, %v, want the set's Application", apps, err)
			}
			if diff := cmp.Diff(slices.Sorted(maps.Keys(c.script)), slices.Sorted(maps.Keys(counts))); diff != "" {
				t.Errorf("requests (-want +got):\n%s", diff)
			}
		})
	}
}
