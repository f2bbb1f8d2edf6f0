package bundle

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/mappingtest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

type fixture struct {
	*testing.T
	*kubetest.Store
	// m is the Manager of the current Terraform run.
	m lifecycle.Manager
}

func onCluster(t *testing.T, test func(f *fixture)) {
	t.Helper()
	kubetest.Run(t, func(t *testing.T) {
		registry, store := clusterstest.New(t)
		f := &fixture{t, store, lifecycle.Manager{Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}, GitOps: gitops.Tracker{}}}
		f.newRun()
		test(f)
	})
}

func (f *fixture) newRun() {
	f.m.Reservations, f.m.Claims = &lifecycle.NameReservations{}, &lifecycle.Claims{}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) declare(documents ...string) Change {
	items := parse(f.T, "default", documents...).Items
	for i := range items {
		items[i].Cluster, items[i].AnyKind = clusters.Kubernetes, true
	}
	return Change{Desired: items}
}

// create returns the change that destroys what it has made.
func (f *fixture) create(c Change) Change {
	f.Helper()
	outcome, err := Apply(f.Context(), f.m, c)
	f.must(err)
	f.must(f.m.Finish(f.Context(), outcome.Written))
	return Change{Holder: outcome.Holder, Prior: outcome.Items}
}

func (f *fixture) has(name string) bool {
	return f.Object(kube.ConfigMap.Named("default", name)) != nil
}

// rounds makes each request with that verb take a second, and returns in which second the one for each kind began.
func (f *fixture) rounds(verb kubetest.Verb) map[string]int {
	var lock sync.Mutex
	began, start := map[string]int{}, time.Now()
	f.Before(kubetest.Verbs(verb), func(r kubetest.Request) error {
		lock.Lock()
		began[r.Kind] = int(time.Since(start).Seconds())
		lock.Unlock()
		time.Sleep(time.Second)
		return nil
	})
	return began
}

func TestAWaveIsOrderedByKind(t *testing.T) {
	onCluster(t, func(f *fixture) {
		c := f.declare(object("aws.upbound.io/v1beta1 ProviderConfig", "a", ""), object("gateway.networking.k8s.io/v1 Gateway", "a", ""),
			object("pkg.crossplane.io/v1 Provider", "a", ""), object("admissionregistration.k8s.io/v1 MutatingWebhookConfiguration", "a", ""),
			object("apps/v1 Deployment", "a", ""), configMap("a", ""), object("v1 ServiceAccount", "a", ""))
		for _, item := range c.Desired {
			f.Serve(kubetest.Kind{Type: item.Ref().Type, ClusterScoped: item.Ref().Namespace == ""})
		}
		created := f.rounds(kubetest.Create)
		state := f.create(c)
		mappingtest.Expect(f.T, map[string]int{
			"ConfigMap": 0, "ServiceAccount": 0, "Deployment": 1, "Provider": 2, "MutatingWebhookConfiguration": 2, "ProviderConfig": 3, "Gateway": 3,
		}, created)

		f.newRun()
		deleted := f.rounds(kubetest.Delete)
		f.must(Destroy(f.Context(), f.m, state))
		mappingtest.Expect(f.T, map[string]int{
			"ProviderConfig": 0, "Gateway": 0, "Provider": 1, "MutatingWebhookConfiguration": 1, "Deployment": 2, "ConfigMap": 3, "ServiceAccount": 3,
		}, deleted)
	})
}

func TestANewKindWaitsForTheWebhookOfItsPackage(t *testing.T) {
	onCluster(t, func(f *fixture) {
		c := f.declare(object("pkg.crossplane.io/v1 Provider", "a", ""), object("example.com/v1 Widget", "a", "")+
			"spec: {size: 1}\n")
		c.Waits = true
		provider, widget := c.Desired[0].Ref().Ref, c.Desired[1].Ref().Ref
		f.Serve(kubetest.Kind{Type: provider.Type})
		up := time.Now().Add(10 * time.Second)
		time.AfterFunc(time.Second, func() { f.Serve(kubetest.Kind{Type: widget.Type}) })
		time.AfterFunc(10*time.Second, func() {
			f.Edit(provider, `status: {conditions: [{type: Installed, status: "True"}, {type: Healthy, status: "True"}]}`)
		})
		f.Before(kubetest.Verbs(kubetest.Create).Of("Widget"), func(kubetest.Request) error {
			if time.Now().Before(up) {
				return kubetest.ErrUnavailable
			}
			return nil
		})
		f.After(kubetest.Verbs(kubetest.Create).Of("Widget"), func(kubetest.Request) error {
			f.Edit(widget, `status: {conditions: [{type: Ready, status: "True"}]}`)
			return nil
		})
		mappingtest.Expect(f.T, 2, len(f.create(c).Prior))
	})
}

func TestOneRunCreatesTwoBundlesThatShareAnObject(t *testing.T) {
	onCluster(t, func(f *fixture) {
		first := f.create(f.declare(configMap("shared", ""), configMap("a", "")))
		second := f.create(f.declare(configMap("shared", ""), configMap("b", "")))
		f.newRun()
		f.must(Destroy(f.Context(), f.m, first))
		mappingtest.Expect(f.T, true, f.has("shared"))
		f.must(Destroy(f.Context(), f.m, second))
		mappingtest.Expect(f.T, false, f.has("shared"))
	})
}

func TestTheHalvesOfAFailedCreateGetHoldersOfTheirOwn(t *testing.T) {
	onCluster(t, func(f *fixture) {
		a, b := configMap("a", ""), configMap("b", "")
		whole := f.declare(a, b)
		_, err := Apply(f.Context(), f.m, whole) // It is killed before it can finish.
		f.must(err)
		f.newRun()
		for _, item := range whole.Desired {
			f.must(f.m.Claim(item.Ref(), true))
		}
		if first, second := f.create(f.declare(a)), f.create(f.declare(b)); first.Holder == second.Holder {
			f.Errorf("both are %q, so either would delete an object that they come to share", first.Holder)
		}
	})
}

func TestWhatADestroyKeeps(t *testing.T) {
	onCluster(t, func(f *fixture) {
		withOptions := func(name, options string) string {
			return configMap(name, fmt.Sprintf("annotations: {argocd.argoproj.io/sync-options: %q}", options))
		}
		state := f.create(f.declare(withOptions("prune", "Prune=false"), withOptions("delete", "ServerSideApply=true, Delete=false"),
			withOptions("other", "Validate=false"), configMap("helm", "annotations: {helm.sh/resource-policy: keep}"),
			configMap("by-key", ""), configMap("in-full", ""), configMap("elsewhere", "")))
		state.Keep = []string{"ConfigMap/by-key", "ConfigMap/default/in-full", "ConfigMap/web/elsewhere"}
		var warnings []string
		f.m.OnWarning = func(summary, _ string) { warnings = append(warnings, summary) }
		state.WarnOfMisspelledKeep(f.m)
		mappingtest.Expect(f.T, []string{`"ConfigMap/web/elsewhere" in keep is the key of no object`}, warnings)

		f.newRun()
		f.must(Destroy(f.Context(), f.m, state))
		for name, want := range map[string]bool{
			"prune": true, "delete": true, "helm": true, "by-key": true, "in-full": true, "other": false, "elsewhere": false,
		} {
			if f.has(name) != want {
				f.Errorf("%s is kept: %t, want %t", name, !want, want)
			}
		}
	})
}
