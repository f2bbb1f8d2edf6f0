package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

const (
	trackingID    = "argocd.argoproj.io/tracking-id"
	instanceLabel = "app.kubernetes.io/instance"
	trackedByID   = `metadata: {annotations: {` + trackingID + `: "carrier:/ConfigMap:default/a"}}`
	labelled      = "metadata: {labels: {" + instanceLabel + ": carrier}}"
	fleetMarks    = "metadata: {annotations: {objectset.rio.cattle.io/id: x, meta.helm.sh/release-name: web}}"
	inGit         = "{kind: ConfigMap, namespace: default, name: a}"
	leftGit       = "{kind: ConfigMap, namespace: default, name: a, requiresPruning: true}"
)

func (f fixture) carrierLists(entry string) {
	f.Put(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: carrier}}`)
	f.Edit(kinds.Application.Named("argocd", "carrier"), "status: {sync: {status: OutOfSync}, resources: ["+entry+"]}")
}

func (f fixture) withHub() lifecycle.Manager {
	m := f.run("us")
	m.GitOps = gitops.Tracker{HubNamespace: "argocd"}
	return m
}

func (f fixture) takeBack(o lifecycle.Managed) error {
	prior := o
	prior.InGit = true
	_, err := f.withHub().Apply(f.Context(), lifecycle.Change{Desired: o, Prior: &prior})
	return err
}

func (f fixture) syncOptions(of kube.Ref) string {
	return kube.Annotation(f.Object(of), kinds.SyncOptionsAnnotation)
}

func (f fixture) shielded(of kube.Ref) bool {
	return strings.Contains(f.syncOptions(of), "Prune=false,Delete=false")
}

func (f fixture) namespace() lifecycle.Managed {
	declared := kubetest.Parse(f.T, "{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {k: v}}}")
	return lifecycle.Managed{Cluster: clusters.Kubernetes, Declared: declared, UID: f.PutAs(kube.FieldManager, declared.DeepCopy()).GetUID()}
}

func TestATakeBackThatFailsAtAnyWriteIsNeverOpenToAPrune(t *testing.T) {
	for _, protected := range []bool{false, true} {
		for failAt := range 4 {
			withAndWithoutApply(t, func(f fixture) {
				o := f.created("{k: v}")
				o.Protected = protected
				f.EditAs(kinds.ArgoCDFieldManager, ref, trackedByID)
				f.carrierLists(inGit)
				f.equal("refused while Git has it", f.takeBack(o) != nil, true)
				f.carrierLists(leftGit)

				writes := 0
				f.Before(kubetest.Writes(), func(kubetest.Request) error {
					tracked := kube.Annotation(f.Object(ref), trackingID) != ""
					f.equal("open to a prune", tracked && !f.shielded(ref), false)
					if writes++; writes == failAt {
						return kubetest.ErrForbidden
					}
					return nil
				})
				if f.takeBack(o) != nil {
					f.must(f.takeBack(o))
				}
				f.equal("the tracking", kube.Annotation(f.Object(ref), trackingID), "")
				f.equal("the shield", f.shielded(ref), protected)
			})
		}
	}
}

func TestAShieldKeepsTheSyncOptionsOfOthers(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		o := f.created("{k: v}")
		f.Edit(ref, "metadata: {annotations: {"+kinds.SyncOptionsAnnotation+": Prune=false}}")
		o.Protected = true
		f.must(f.withHub().UpdateShield(f.Context(), o))
		f.equal("the shield", f.shielded(ref), true)
		o.Protected = false
		f.must(f.withHub().UpdateShield(f.Context(), o))
		f.equal("the options", f.syncOptions(ref), "Prune=false")
	})
}

func TestARefreshFindsWhatAPruneCouldDeleteAndAWriteEndsIt(t *testing.T) {
	for entry, protected := range map[string]bool{inGit: true, leftGit: false} {
		withAndWithoutApply(t, func(f fixture) {
			o := f.created("{k: v}")
			o.Protected = protected
			f.EditAs(kinds.ArgoCDFieldManager, ref, trackedByID)
			f.carrierLists(entry)
			found, err := f.withHub().Refresh(f.Context(), o)
			f.must(err)
			f.equal("settled before the write", found.Settled, false)

			applied, err := f.withHub().Apply(f.Context(), lifecycle.Change{Desired: o, Prior: &o})
			f.must(err)
			f.must(f.withHub().Finish(f.Context(), lifecycle.Written{applied}))
			found, err = f.withHub().Refresh(f.Context(), o)
			f.must(err)
			f.equal("settled after it", found.Settled, true)
			f.equal("the shield", f.shielded(ref), protected)
			f.equal("whether it is tracked", kube.Annotation(f.Object(ref), trackingID) != "", entry == inGit)
		})
	}
}

func TestANamespaceThatArgoCDHasOnlyLabelledIsShielded(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		o := f.namespace()
		f.EditAs(kinds.ArgoCDFieldManager, o.Ref().Ref, labelled)
		f.carrierLists("{kind: Namespace, name: team}")
		f.equal("refused while Git has it", f.takeBack(o) != nil, true)
		f.equal("the shield, which a group refuses", f.shielded(o.Ref().Ref), !f.NoApply)

		f.carrierLists("{kind: Namespace, name: team, requiresPruning: true}")
		f.must(f.takeBack(o))
		f.equal("the tracking", f.Object(o.Ref().Ref).GetLabels()[instanceLabel], "")
	})
}

// By default that is the one annotation which the Spaces API allows on a group.
func TestANamespaceWithOnlyKubectlsAnnotationGetsNoOther(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		f.NoApply = false // That would refuse kubectl's too.
		o := f.namespace()
		o.Protected = true
		f.Edit(o.Ref().Ref, "metadata: {annotations: {"+kube.LastAppliedAnnotation+": '{}'}}")
		_, err := f.apply(o, &o)
		f.must(err)
		f.equal("the annotations", f.Object(o.Ref().Ref).GetAnnotations(), map[string]string{kube.LastAppliedAnnotation: "{}"})
	})
}

// A set makes the Application again under the same name, once its folder is back.
func TestATrackingLabelGoesAlthoughItsApplicationIsGone(t *testing.T) {
	for manager, want := range map[string]string{kinds.ArgoCDFieldManager: "", "helm": "carrier"} {
		withAndWithoutApply(t, func(f fixture) {
			o := f.created("{k: v}")
			f.EditAs(manager, ref, labelled)
			f.EditAs(kinds.ArgoCDFieldManager, ref, "metadata: {labels: {team: a}}")
			f.must(f.takeBack(o))
			f.equal("the label of "+manager, f.Object(ref).GetLabels()[instanceLabel], want)
			f.equal("a label from Git", f.Object(ref).GetLabels()["team"], "a")
		})
	}
}

func TestHelmIsStillToldToKeepWhatItsReleaseMayHold(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		o := f.created("{k: v}")
		f.Edit(ref, fleetMarks)
		f.Fail(kubetest.Verbs(kubetest.List), kubetest.ErrForbidden)
		f.must(f.takeBack(o))
		f.equal("the policy", kube.Annotation(f.Object(ref), kinds.HelmResourcePolicyAnnotation), "keep")
	})
}

// An ApplicationSet may select by such a label, and deletes what it has made once the label is gone.
func TestALabelThatOnlySharesTheApplicationsNameStays(t *testing.T) {
	const envLabel = "metadata: {labels: {env: carrier}}"
	for name, c := range map[string]struct{ tracking, envBy string }{
		"from Git, beside an annotation":   {trackedByID, kinds.ArgoCDFieldManager},
		"another's, beside a custom label": {"metadata: {labels: {example.com/app: carrier}}", kubetest.OtherManager},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutApply(t, func(f fixture) {
				o := f.created("{k: v}")
				f.EditAs(kinds.ArgoCDFieldManager, ref, c.tracking)
				f.EditAs(c.envBy, ref, envLabel)
				f.carrierLists(leftGit)
				f.must(f.takeBack(o))
				f.equal("the labels", f.Object(ref).GetLabels(), map[string]string{"env": "carrier"})
			})
		})
	}
}

func TestOldTrackingProvesNoHandOverWhileArgoCDCannotReadGit(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		prior := f.created("{k: v}")
		f.PutAs(kinds.ArgoCDFieldManager, f.declare("a", "{k: v}").Declared)
		f.EditAs(kinds.ArgoCDFieldManager, ref, trackedByID)
		f.carrierLists(leftGit)
		f.Edit(kinds.Application.Named("argocd", "carrier"), "status: {sync: {status: Unknown}}")
		change := lifecycle.Change{Desired: prior, Prior: &prior}
		change.Desired.InGit = true
		_, err := f.withHub().Apply(f.Context(), change)
		f.equal("refused", err != nil && strings.Contains(err.Error(), "cannot tell what Git has"), true)

		f.carrierLists(inGit)
		_, err = f.withHub().Apply(f.Context(), change)
		f.must(err)
	})
}
