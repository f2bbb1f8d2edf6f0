package provider

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// guarded is the whole table of guards over one cluster, which is none of the provider's own connections.
type guarded struct {
	*testing.T
	*kubetest.Store
	manager  lifecycle.Manager
	warnings []string
}

const otherCluster = "other"

func runGuarded(t *testing.T, name string, test func(g *guarded)) {
	t.Run(name, func(t *testing.T) {
		kubetest.Run(t, func(t *testing.T) {
			g := &guarded{T: t, Store: clusterstest.NewHub(t)}
			registry := clusterstest.Registry(map[string]kube.Store{otherCluster: g.Store})
			g.manager = lifecycle.Manager{
				Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}, GitOps: gitops.Tracker{},
				Guards: guards(), Reservations: &lifecycle.NameReservations{},
				OnWarning: func(summary, detail string) { g.warnings = append(g.warnings, summary+": "+detail) },
			}
			test(g)
		})
	})
}

// declare is the state of an idp_object whose create has finished.
func (g *guarded) declare(yaml string) lifecycle.Managed {
	declared := kubetest.Parse(g.T, yaml)
	live := g.PutAs(kube.FieldManager, declared.DeepCopy())
	return lifecycle.Managed{Cluster: otherCluster, Declared: declared, UID: live.GetUID(), AnyKind: true}
}

func (g *guarded) bounded() context.Context {
	ctx, cancel := context.WithTimeout(g.Context(), 20*time.Minute)
	g.Cleanup(cancel)
	return ctx
}

// plan returns the warnings of a plan that destroys o.
func (g *guarded) plan(o lifecycle.Managed, consent lifecycle.Consent) string {
	g.warnings = nil
	g.manager.PreviewRemoval(g.bounded(), o, consent)
	return strings.Join(g.warnings, "\n")
}

// destroy returns the text of the error, having checked that the object is gone exactly if there is none.
func (g *guarded) destroy(o lifecycle.Managed, consent lifecycle.Consent) string {
	g.Helper()
	g.warnings = nil
	err := g.manager.Remove(g.bounded(), o, g.manager.Guarded(o, consent, nil))
	if exists := g.Object(o.Ref().Ref) != nil; exists != (err != nil) {
		g.Errorf("the error is %v, and whether %s exists is %t", err, o.Ref(), exists)
	}
	return textOf(err)
}

// await waits for o as it is now, and returns the text of the error.
func (g *guarded) await(o lifecycle.Managed, rules readiness.Target) string {
	_, err := g.manager.AwaitReady(g.bounded(), lifecycle.Applied{Cluster: otherCluster, Object: g.Object(o.Ref().Ref)}, rules)
	return textOf(err)
}

// expect checks that got contains want, or that both are empty.
func (g *guarded) expect(what, got, want string) {
	g.Helper()
	if !strings.Contains(got, want) || (want == "" && got != "") {
		g.Errorf("%s is %q, want %q", what, got, want)
	}
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
