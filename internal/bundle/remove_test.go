package bundle

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/mappingtest"
)

func (f *fixture) collectWarnings() *string {
	var warnings string
	f.m.OnWarning = func(summary, detail string) { warnings += summary + ": " + detail + "\n" }
	return &warnings
}

func (f *fixture) mentions(text any, phrase string) {
	f.Helper()
	if !strings.Contains(fmt.Sprint(text), phrase) {
		f.Errorf("%q is missing from: %v", phrase, text)
	}
}

func (f *fixture) twoThatShare() []Change {
	defer f.newRun()
	return []Change{f.create(f.declare(configMap("shared", ""))), f.create(f.declare(configMap("shared", "")))}
}

func TestTwoHoldersThatGoAtOnceDeleteWhatTheyShare(t *testing.T) {
	onCluster(t, func(f *fixture) {
		both := f.twoThatShare()
		// Each has seen the other's mark before either has taken off its own.
		f.Before(kubetest.Verbs(kubetest.Patch), func(kubetest.Request) error {
			time.Sleep(time.Second)
			return nil
		})
		f.must(FirstFew(SideBySide(both, func(_ int, c Change) error { return Destroy(f.Context(), f.m, c) })))
		mappingtest.Expect(f.T, false, f.has("shared"))
	})
}

func TestThePlanOfTheLastHolderCountsASharedObjectAsDeleted(t *testing.T) {
	onCluster(t, func(f *fixture) {
		for i, c := range f.twoThatShare() {
			warnings, done := f.collectWarnings(), f.m.Claims.Busy()
			removal, err := c.PlanRemoval(f.Context(), f.m, c.Prior)
			done()
			f.must(err)
			mappingtest.Expect(f.T, i, len(removal.Deleted))
			f.mentions(*warnings, []string{"stays only if another resource keeps it", "is deleted, because every resource"}[i])
		}
	})
}

func TestLeftoversThatCannotBeReadAreNotPassedOver(t *testing.T) {
	a, left := configMap("a", ""), configMap("left", "")
	// Each kills a run that has added "left", and returns the run that follows it.
	killedUpdate := func(f *fixture) Change {
		state := f.create(f.declare(a))
		f.newRun()
		update := state
		update.Desired = f.declare(a, left).Desired
		_, err := Apply(f.Context(), f.m, update)
		f.must(err)
		return state
	}
	applying := func(f *fixture, c Change) func() error {
		c.Desired = f.declare(a).Desired
		return func() error {
			_, err := Apply(f.Context(), f.m, c)
			return err
		}
	}
	for name, kill := range map[string]func(f *fixture) func() error{
		"destroy": func(f *fixture) func() error {
			state := killedUpdate(f)
			return func() error { return Destroy(f.Context(), f.m, state) }
		},
		"update": func(f *fixture) func() error { return applying(f, killedUpdate(f)) },
		"create": func(f *fixture) func() error {
			_, err := Apply(f.Context(), f.m, f.declare(a, left))
			f.must(err)
			return applying(f, Change{})
		},
	} {
		run := func(fault string, test func(f *fixture, next func() error)) {
			t.Run(name+", "+fault, func(t *testing.T) {
				onCluster(t, func(f *fixture) {
					next := kill(f)
					f.newRun()
					test(f, next)
				})
			})
		}
		reading := kubetest.Verbs(kubetest.Get).Named
		run("the record is unreadable for a moment", func(f *fixture, next func() error) {
			f.Fail(reading("a"), kubetest.ErrUnavailable).Once()
			f.must(next())
			mappingtest.Expect(f.T, false, f.has("left"))
		})
		run("the leftover is unreadable for a run", func(f *fixture, next func() error) {
			fault := f.Fail(reading("left"), kubetest.ErrUnavailable)
			f.mentions(next(), "what an earlier run has left")
			fault.Remove()
			f.newRun()
			f.must(next())
			mappingtest.Expect(f.T, false, f.has("left"))
		})
		for _, lasting := range []error{kubetest.ErrForbidden, errors.New("the name is invalid")} {
			run("the leftover can never be read", func(f *fixture, next func() error) {
				warnings := f.collectWarnings()
				f.Fail(reading("left"), lasting)
				f.must(next())
				f.mentions(*warnings, "ConfigMap default/left")
			})
		}
	}
}

func TestThePlanNamesDeletedObjectsThatGitAlsoHas(t *testing.T) {
	onCluster(t, func(f *fixture) {
		c := f.create(f.declare(configMap("ours", ""), configMap("both", "")))
		f.EditAs("argocd-controller", kube.ConfigMap.Named("default", "both"),
			`metadata: {annotations: {argocd.argoproj.io/tracking-id: "app:/ConfigMap:default/both"}}`)
		f.newRun()
		warnings := f.collectWarnings()
		defer f.m.Claims.Busy()()
		_, err := c.PlanRemoval(f.Context(), f.m, c.Prior)
		f.must(err)
		f.mentions(*warnings, "ConfigMap default/both")
		mappingtest.Expect(f.T, false, strings.Contains(*warnings, "default/ours"))
	})
}
