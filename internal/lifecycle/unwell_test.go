package lifecycle_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func (f fixture) declareApp(spec string) lifecycle.Managed {
	yaml := "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: default, name: a}, spec: " + spec + "}"
	return lifecycle.Managed{Cluster: clusters.Kubernetes, Declared: kubetest.Parse(f.T, yaml)}
}

func (f fixture) finished(desired lifecycle.Managed, prior *lifecycle.Managed) {
	f.Helper()
	applied, err := f.apply(desired, prior)
	f.must(err)
	f.must(f.run("us").Finish(f.Context(), lifecycle.Written{applied}))
}

func TestWhatAnUnfinishedWriteSetIsRemovedByTheNext(t *testing.T) {
	const first, wanted = `{automated: {prune: true}, l: [{name: a}, {name: old}], s: [{repo: r, old: x}]}`, `{l: [{name: a}], s: [{repo: r}]}`
	for name, afterCreate := range map[string]bool{"a create": false, "an update that state never heard of": true} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutApply(t, func(f fixture) {
				want := f.declareApp(wanted)
				var prior *lifecycle.Managed
				if afterCreate {
					f.finished(want, nil)
					prior = &want
				}
				_, err := f.apply(f.declareApp(first), prior)
				f.must(err)
				found, err := f.run("us").Refresh(f.Context(), want)
				f.must(err)
				f.equal("what a plan shows", found.Drift.Object["spec"], f.declareApp(first).Declared.Object["spec"])
				f.finished(want, prior)
				live := f.Object(want.Ref().Ref)
				f.equal("spec", live.Object["spec"], want.Declared.Object["spec"])
				f.equal("annotations", live.GetAnnotations(), map[string]string{lifecycle.OwnerMark: "us"})
			})
		})
	}
}

func TestAResumedNamespaceDropsItsOldLabels(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		declare := func(labels string) lifecycle.Managed {
			return lifecycle.Managed{Cluster: clusters.Kubernetes,
				Declared: kubetest.Parse(f.T, "{apiVersion: v1, kind: Namespace, metadata: {name: group, labels: "+labels+"}}")}
		}
		_, err := f.apply(declare("{old: x}"), nil)
		f.must(err)
		f.Edit(kube.Namespace.Named("", "group"), "metadata: {labels: {theirs: x}}")
		f.finished(declare("{new: x}"), nil)
		f.equal("labels", f.Object(kube.Namespace.Named("", "group")).GetLabels(),
			map[string]string{"new": "x", "theirs": "x", lifecycle.OwnerMark: "79adb2a2fce5c6ba215fe5f27f532d4e"})
	})
}

func TestTheRecordOfAWriteHoldsNoValue(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		applied, err := f.apply(f.declare("a", "{password: hunter2}"), nil)
		f.must(err)
		record := kube.Annotation(applied.Object, lifecycle.UnfinishedWrite)
		f.equal("it has the key, and the value", []bool{strings.Contains(record, "password"), strings.Contains(record, "hunter2")}, []bool{true, false})
	})
}

func TestOfTwoRunsThatCreateOneObjectOnlyTheLaterSucceeds(t *testing.T) {
	for name, order := range map[string][]int{"the earlier finishes first": {0, 1}, "the later finishes first": {1, 0}} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutApply(t, func(f fixture) {
				var runs []lifecycle.Applied
				for _, data := range []string{"{k: earlier}", "{k: later}"} {
					applied, err := f.apply(f.declare("a", data), nil)
					f.must(err)
					runs = append(runs, applied)
				}
				takenOver := make([]bool, 2)
				for _, i := range order {
					_, takenOver[i] = errors.AsType[*lifecycle.TakenOverError](f.run("us").Finish(f.Context(), runs[i:i+1]))
				}
				f.equal("taken over", takenOver, []bool{true, false})
			})
		})
	}
}

func TestRefreshTellsHowAnObjectIsPresent(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		o := f.created("{k: v}")
		expect := func(o lifecycle.Managed, want lifecycle.Presence) {
			f.Helper()
			found, err := f.run("us").Refresh(f.Context(), o)
			f.must(err)
			f.equal("presence", found.Presence, want)
			f.equal("settled", found.Settled, want == lifecycle.Present || want == lifecycle.MatchedByName)
		}
		expect(o, lifecycle.Present)
		f.Edit(ref, "metadata: {finalizers: [example.com/hold]}")
		f.Remove(ref)
		expect(o, lifecycle.Deleting)
		f.Edit(ref, "metadata: {finalizers: null}")
		expect(o, lifecycle.Gone)
		f.PutAs("rival", o.Declared)
		expect(o, lifecycle.Namesake)
		o.InGit = true
		expect(o, lifecycle.MatchedByName)
	})
}

func TestOnlyTheServersRecordsProveThatAKindIsAbsent(t *testing.T) {
	const (
		crd        = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: irregular.argoproj.io}, spec: {group: argoproj.io, names: {kind: `
		apiService = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1alpha1.argoproj.io}}`
	)
	for reason, c := range map[string]struct {
		record           string
		sameServer, gone bool
	}{
		"no CRD and no APIService":                    {"", true, true},
		"the group has only other kinds":              {crd + "Other}}}", true, true},
		"its CRD has a plural that cannot be guessed": {crd + "Application}}}", true, false},
		"it is an aggregated API":                     {apiService, true, false},
		"this may be the wrong cluster":               {"", false, false},
	} {
		t.Run(reason, func(t *testing.T) {
			withAndWithoutApply(t, func(f fixture) {
				f.Serve(kubetest.Kind{Type: kube.DefinitionOf(kinds.Application).Type, ClusterScoped: true},
					kubetest.Kind{Type: kube.RefOf(kubetest.Parse(f.T, apiService)).Type, ClusterScoped: true})
				if c.record != "" {
					f.Put(c.record)
				}
				f.StopServing(kinds.Application)
				m := f.run("us")
				m.SameServer = c.sameServer
				_, err := m.Refresh(f.Context(), f.declareApp("{}"))
				f.equal("taken for gone", err == nil, c.gone)
			})
		})
	}
}

func TestHandOverNeedsWhatWeWroteBefore(t *testing.T) {
	for reason, c := range map[string]struct{ kind, before, absent string }{
		"a field that the same apply drops": {"ConfigMap", "data: {dropped: x}", "data.dropped"},
		"a secret value":                    {"Secret", "", "data.password"},
	} {
		t.Run(reason, func(t *testing.T) {
			withAndWithoutApply(t, func(f fixture) {
				declare := func(more string) lifecycle.Managed {
					return lifecycle.Managed{Cluster: clusters.Kubernetes,
						Declared: kubetest.Parse(f.T, "{apiVersion: v1, kind: "+c.kind+", metadata: {namespace: default, name: a}, "+more+"}")}
				}
				prior, desired := declare(c.before), declare("")
				_, err := f.run("us").Apply(f.Context(), lifecycle.Change{Desired: prior, Adjust: func(desired, _ *kube.Object) {
					if c.kind == "Secret" {
						kube.SetSecretValue(desired, "password", "hunter2")
					}
				}})
				f.must(err)
				f.EditAs("argocd-controller", prior.Ref().Ref, `metadata: {annotations: {argocd.argoproj.io/tracking-id: "app:/`+c.kind+`:default/a",
  kubectl.kubernetes.io/last-applied-configuration: "{}"}}`)
				desired.InGit = true
				_, err = f.apply(desired, &prior)
				if err == nil || !strings.Contains(err.Error(), "absent from Git") || !strings.Contains(err.Error(), c.absent) {
					f.Errorf("the hand-over ended with %v", err)
				}
			})
		})
	}
}
