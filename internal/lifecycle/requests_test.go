package lifecycle_test

import (
	"errors"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func TestACreateRepeatsNoReadWhereTheServerChecks(t *testing.T) {
	for name, c := range map[string]struct {
		transport clusters.Transport
		reads     int
	}{
		"with preconditions": {clusters.Transport{}, 0},
		"without":            {clusters.Transport{Lacks: []clusters.Capability{clusters.Preconditions}}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutApply(t, func(f fixture) {
				config := clusterstest.Config(map[string]kube.Store{clusters.Kubernetes: f.Store})
				config.Transports = map[string]clusters.Transport{clusters.Kubernetes: c.transport}
				f.registry = clusters.NewRegistry(config)
				run := f.run("us")
				applied, err := run.Apply(f.Context(), lifecycle.Change{Desired: f.declare("a", "{k: v}"), FoundAbsent: true})
				f.must(err)
				applied.Latest = applied.Object
				f.must(run.Finish(f.Context(), lifecycle.Written{applied}))
				f.equal("the reads", len(f.Log(kubetest.Verbs(kubetest.Get))), c.reads)
				f.equal("settled", lifecycle.Settled(f.Object(ref)), true)
			})
		})
	}
}

func TestAnObjectThatAppearsAfterItWasFoundAbsentIsNotTakenOver(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		f.PutAs("rival", f.declare("a", "{k: theirs}").Declared)
		_, err := f.run("us").Apply(f.Context(), lifecycle.Change{Desired: f.declare("a", "{k: ours}"), FoundAbsent: true})
		f.equal("refused", alreadyExists(err), true)
		f.equal("data", f.data(), kube.Fields{"k": "theirs"})
	})
}

func TestFinishNoticesATakeOverSinceItsLatestCopy(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		applied, err := f.apply(f.declare("a", "{k: first}"), nil)
		f.must(err)
		applied.Latest = applied.Object
		_, err = f.apply(f.declare("a", "{k: second}"), nil)
		f.must(err)
		_, takenOver := errors.AsType[*lifecycle.TakenOverError](f.run("us").Finish(f.Context(), lifecycle.Written{applied}))
		f.equal("taken over", takenOver, true)
		f.equal("settled", lifecycle.Settled(f.Object(ref)), false)
	})
}
