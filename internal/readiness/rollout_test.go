package readiness_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func TestARolloutIsJudgedByItsFirstUnfinishedStep(t *testing.T) {
	const (
		dev       = "{matchExpressions: [{key: env, operator: In, values: [dev]}]}"
		prod      = "{matchExpressions: [{key: env, operator: NotIn, values: [dev]}]}"
		both      = dev + ", " + prod
		synced    = "{status: {sync: {status: Synced}}}"
		outOfSync = "{status: {sync: {status: OutOfSync}}}"
		failed    = "operationState: {phase: Failed, message: quota exceeded}"
		retried   = "{operation: {sync: {}}, status: {sync: {status: OutOfSync}, " + failed + "}}"
		invalid   = `{status: {sync: {status: OutOfSync}, operationState: {phase: Failed, syncResult: {resources:
		  [{version: v1, kind: ConfigMap, name: a, status: SyncFailed, message: 'ConfigMap "a" is invalid: data[a b]: Invalid value'}]}}}}`
		reverted  = "{status: {operationState: {phase: Failed, syncResult: {revision: bad}}}}"
		automated = "{spec: {syncPolicy: {automated: {}}}}"
		suspended = `{metadata: {annotations: {readiness.idp-bridge.io/accept-suspended: "true"}}, status: {health: {status: Suspended}}}`
		unpruned  = `{status: {sync: {status: OutOfSync}, operationState: {phase: Succeeded},
		  resources: [{version: v1, kind: ConfigMap, name: old, status: OutOfSync, requiresPruning: true}]}}`
	)
	manual := func(limit string) string {
		return dev + ", " + strings.Replace(prod, "{", "{maxUpdate: "+limit+", ", 1)
	}
	for reason, c := range map[string]struct {
		steps, dev, prod, progress, why string
		fails                           bool
	}{
		"all is done":                       {both, synced, synced, "Healthy Healthy", "", false},
		"the record is of the last rollout": {both, outOfSync, outOfSync, "Healthy Healthy", "z-dev: OutOfSync: waits for the set's", false},
		"the controller has not caught up":  {both, synced, synced, "Healthy Progressing", "a-prod: the rollout has not counted", false},
		"a failed step is the cause":        {both, retried, outOfSync, "Pending Waiting", "z-dev: sync Failed: quota exceeded", true},
		"an invalid object is named":        {both, invalid, outOfSync, "Pending Waiting", "z-dev: sync Failed: ConfigMap a: ", true},
		"whatever is wrong with the next":   {both, outOfSync, retried, "Pending Waiting", "z-dev: OutOfSync", false},
		"a step is manual":                  {manual("0"), synced, outOfSync, "Healthy Waiting", "step 2 has maxUpdate 0", false},
		"also in percent":                   {manual(`"0%"`), synced, outOfSync, "Healthy Waiting", "step 2 has maxUpdate 0", false},
		"but a small share is one":          {manual(`"1%"`), synced, outOfSync, "Healthy Waiting", "waits for the set's", false},
		"no step selects it":                {dev, synced, outOfSync, "Healthy Waiting", "no step of the rollout selects it", true},
		"two steps do":                      {dev + ", {}", outOfSync, outOfSync, "Waiting Waiting", "more than one step", true},
		"progressive syncs are off":         {both, outOfSync, outOfSync, "", "progressive syncs seem to be off", true},
		"nothing prunes":                    {both, unpruned, synced, "Pending Healthy", "ConfigMap old", true},
		"a reverted failure blocks":         {both, reverted, outOfSync, "Pending Waiting", "z-dev: holds up the rollout", true},
		"unless nothing is left to do":      {both, reverted, synced, "Pending Healthy", "", false},
		"the record has been abandoned":     {both, automated, automated, "Progressing", "", false},
		"a suspension blocks too":           {both, suspended, outOfSync, "Progressing Waiting", "rollout: it is Suspended", false},
		"but not in the last step":          {both, synced, suspended, "Healthy Progressing", "", false},
		"as over adopted workloads":         {both, synced, synced, "Pending Healthy", "", false},
	} {
		kubetest.Run(t, func(t *testing.T) {
			p := newPlatform(t)
			var entries []string
			for i, status := range strings.Fields(c.progress) {
				entries = append(entries, fmt.Sprintf("{application: %s, status: %s}", []string{"z-dev", "a-prod"}[i], status))
			}
			set := p.hub.Put(fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {namespace: argocd, name: set},
			  spec: {strategy: {type: RollingSync, rollingSync: {steps: [%s]}}}, status: {applicationStatus: [%s],
			    conditions: [{type: ResourcesUpToDate, status: "True"}, {type: RolloutProgressing, status: "True"}]}}`,
				c.steps, strings.Join(entries, ", ")))
			for name, edit := range map[string]string{"z-dev": c.dev, "a-prod": c.prod} {
				ref := kinds.Application.Named("argocd", name)
				p.hub.Put(healthyApp(name, onHub, "{version: v1, kind: ConfigMap, name: a}"))
				p.hub.Edit(ref, edit)
				p.hub.Edit(ref, fmt.Sprintf(`metadata: {labels: {env: %s}, ownerReferences:
  [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: set, controller: true, uid: %s}]}`, name[2:], set.GetUID()))
			}
			tree := readiness.Target{Ref: clusters.RefOf(clusters.ArgoCD, set)}.Check(t.Context(), p.registry.Snapshot())
			fails := false
			for node := range tree.All() {
				fails = fails || (node.Object != nil && (node.Grace > 0 || node.State == readiness.Failed))
			}
			if why := tree.Why(); (why == "") != (c.why == "") || !strings.Contains(why, c.why) || fails != c.fails {
				t.Errorf("%s: got %q, and on its way to fail: %t", reason, why, fails)
			}
		})
	}
}
