package lifecycle_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func (f fixture) inTeam() lifecycle.Change {
	o := f.declare("late", "{k: v}")
	o.Declared.SetNamespace("team")
	return lifecycle.Change{Desired: o}
}

func TestACreateWaitsForItsNamespaceWhileTheRunGoesOn(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		run, result := f.run("us"), make(chan error, 1)
		go func() {
			_, err := run.Apply(f.Context(), f.inTeam())
			result <- err
		}()
		for i := range 4 {
			time.Sleep(readiness.ShortGrace / 2)
			_, err := run.Apply(f.Context(), lifecycle.Change{Desired: f.declare(fmt.Sprint("other", i), "{k: v}")})
			f.must(err)
		}
		f.AddNamespace("team")
		f.must(<-result)
		f.equal("whether it exists", f.Object(kube.ConfigMap.Named("team", "late")) != nil, true)
	})
}

func TestAMisspelledNamespaceFailsAfterTheGrace(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		for limit, grace := range map[time.Duration]*time.Duration{time.Minute: nil, time.Second: new(time.Duration(0))} {
			run, started := f.run("us"), time.Now() // The clock is simulated.
			run.Waiter.Grace = grace
			_, err := run.Apply(f.Context(), f.inTeam())
			if _, missing := errors.AsType[*lifecycle.NoNamespaceError](err); !missing || !strings.Contains(err.Error(), `"team" not found`) {
				f.Errorf("got %v, want an error that names the namespace", err)
			}
			f.equal("whether it failed in time", time.Since(started) < limit, true)
		}
	})
}

func TestAPlanRefusesAnObjectThatLacksItsNamespace(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		custom := func(kind string) kube.Type { return kube.Type{APIVersion: "example.com/v1", Kind: kind} }
		f.Serve(kubetest.Kind{Type: custom("Widget")}, kubetest.Kind{Type: custom("Region"), ClusterScoped: true})
		for kind, refused := range map[kube.Type]bool{
			custom("Widget"): true, custom("Region"): false, custom("NotServed"): false, kube.Namespace: false,
			{APIVersion: "apps/v1", Kind: "Deployment"}:                        true,
			{APIVersion: "argoproj.io/v1alpha1", Kind: "ApplicationSet"}:       true,
			{APIVersion: "gateway.networking.k8s.io/v1", Kind: "GatewayClass"}: false,
		} {
			o := lifecycle.Managed{Cluster: clusters.Kubernetes, Declared: kind.Named("", "a").New(), AnyKind: true}
			err := f.run("us").PreviewUpdate(f.Context(), lifecycle.Change{Desired: o})
			f.equal(fmt.Sprintf("whether a %s is refused (%v)", kind.Kind, err), err != nil, refused)
		}
	})
}
