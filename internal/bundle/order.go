package bundle

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const (
	waveAnnotation       = "argocd.argoproj.io/sync-wave"
	helmWeightAnnotation = "helm.sh/hook-weight"
)

// phase is the coarse part of the order.
type phase int

const (
	// foundations are what other objects need in order to be written at all.
	foundations phase = iota
	beforeSync
	duringSync
	afterSync
)

// hookPhases holds the hooks of Argo CD and Helm that run at an install or an upgrade.
var hookPhases = map[string]phase{
	"PreSync": beforeSync, "pre-install": beforeSync, "pre-upgrade": beforeSync, "crd-install": beforeSync,
	"Sync":     duringSync,
	"PostSync": afterSync, "post-install": afterSync, "post-upgrade": afterSync,
}

// hookPhase returns the earliest phase in which an object is applied. ok is false if there is none.
func hookPhase(obj *kube.Object) (earliest phase, ok bool) {
	hooks := cmp.Or(kube.Annotation(obj, kinds.HookAnnotation), kube.Annotation(obj, kinds.HelmHookAnnotation), "Sync")
	earliest = afterSync
	for hook := range strings.SplitSeq(hooks, ",") {
		if at, known := hookPhases[strings.TrimSpace(hook)]; known {
			earliest, ok = min(earliest, at), true
		}
	}
	return earliest, ok
}

// isOtherHook finds a chart's tests and its uninstall Jobs, which helm template prints along with the rest.
func isOtherHook(obj *kube.Object) bool {
	_, applied := hookPhase(obj)
	return !applied
}

type wave struct {
	phase  phase
	number int
}

func waveOf(obj *kube.Object) (wave, error) {
	text := cmp.Or(kube.Annotation(obj, waveAnnotation), kube.Annotation(obj, helmWeightAnnotation), "0")
	number, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		return wave{}, fmt.Errorf(`the wave %q is not a whole number: write one such as "-1" or "5"`, text)
	}
	if kube.RefOf(obj).HoldsOthers() {
		return wave{phase: foundations}, nil
	}
	at, _ := hookPhase(obj)
	return wave{at, number}, nil
}

// inWaves groups items in the order in which they are applied. Within a wave they keep their order.
func inWaves[T interface{ declared() *kube.Object }](items []T) (waves [][]T) {
	compare := func(a, b T) int {
		// Parse has refused a wave that is no number.
		first, _ := waveOf(a.declared())
		second, _ := waveOf(b.declared())
		return cmp.Or(cmp.Compare(first.phase, second.phase), cmp.Compare(first.number, second.number))
	}
	sorted := slices.SortedStableFunc(slices.Values(items), compare)
	for i, item := range sorted {
		if i == 0 || compare(sorted[i-1], item) != 0 {
			waves = append(waves, nil)
		}
		waves[len(waves)-1] = append(waves[len(waves)-1], item)
	}
	return waves
}

func (i Item) declared() *kube.Object { return i.Declared }
