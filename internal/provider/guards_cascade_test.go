package provider

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

const (
	teamNamespace = "{apiVersion: v1, kind: Namespace, metadata: {name: team}}"
	refused       = "it still holds objects"
	cascading     = "finalizers: [resources-finalizer.argocd.argoproj.io]"
)

var (
	noConsent      = lifecycle.Consent{}
	deleteContents = lifecycle.Consent{DeleteContents: true}
)

// inTeam is an object in teamNamespace. Its kind is an API version, a space and a kind.
func inTeam(kind, name, metadata, rest string) string {
	apiVersion, kind, _ := strings.Cut(kind, " ")
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {namespace: team, name: %s, %s}\n%s", apiVersion, kind, name, metadata, rest)
}

func TestWhatKeepsANamespaceFromBeingDeleted(t *testing.T) {
	const (
		app, set = "argoproj.io/v1alpha1 Application", "argoproj.io/v1alpha1 ApplicationSet"
		bucket   = "s3.example.com/v1 Bucket"
		repo     = "fleet.cattle.io/v1alpha1 GitRepo"
		owned    = "ownerReferences: [{apiVersion: v1, kind: GitRepo, name: a, uid: u}]"
		preserve = "syncPolicy: {preserveResourcesOnDeletion: true}"
	)
	for name, c := range map[string]struct {
		kind, metadata, rest string
		ours, guarded        bool
	}{
		"a control plane":                      {kind: "spaces.upbound.io/v1beta1 ControlPlane", guarded: true},
		"a managed resource":                   {kind: bucket, guarded: true},
		"one that would be orphaned":           {kind: bucket, rest: "spec: {deletionPolicy: Orphan, managementPolicies: ['*']}"},
		"one that may not delete":              {kind: bucket, rest: "spec: {managementPolicies: [Observe, Update]}"},
		"one whose policy overrides Orphan":    {kind: bucket, rest: "spec: {deletionPolicy: Orphan, managementPolicies: [Delete]}", guarded: true},
		"a claim":                              {kind: "example.com/v1 Database", guarded: true},
		"an Application that cascades":         {kind: app, metadata: cascading, guarded: true},
		"an Application with a delete hook":    {kind: app, metadata: "finalizers: [post-delete-finalizer.argocd.argoproj.io]", guarded: true},
		"an Application that does neither":     {kind: app},
		"a set with Argo CD's default":         {kind: set, guarded: true},
		"a set that preserves":                 {kind: set, rest: "spec: {" + preserve + "}"},
		"a set whose template overrides that":  {kind: set, rest: "spec: {" + preserve + ", template: {metadata: {" + cascading + "}}}", guarded: true},
		"a GitRepo with Fleet's default":       {kind: repo, guarded: true},
		"a GitRepo that keeps its resources":   {kind: repo, rest: "spec: {keepResources: true}"},
		"someone's ConfigMap":                  {kind: "v1 ConfigMap", rest: "data: {a: b}"},
		"another resource's ConfigMap":         {kind: "v1 ConfigMap", rest: "data: {a: b}", ours: true, guarded: true},
		"one that has an owner":                {kind: "v1 ConfigMap", metadata: owned, ours: true, guarded: true},
		"a bare name leaves no field to own":   {kind: "v1 ServiceAccount", ours: true},
		"an unfinished create, in no state":    {kind: "v1 ConfigMap", metadata: "annotations: {idp-bridge.io/unfinished-create: ''}", ours: true},
		"a dependent that goes with its owner": {kind: "v1 Secret", metadata: owned, ours: true},
	} {
		runGuarded(t, name, func(g *guarded) {
			g.Serve(kubetest.Kind{Type: kube.Type{APIVersion: "s3.example.com/v1", Kind: "Bucket"}, Categories: []string{"managed"}},
				kubetest.Kind{Type: kube.Type{APIVersion: "example.com/v1", Kind: "Database"}, Categories: []string{"claim"}})
			namespace := g.declare(teamNamespace)
			content := inTeam(c.kind, "a", c.metadata, c.rest)
			if c.ours {
				g.declare(content)
			} else {
				g.Put(content)
			}
			named := "(1: " + kube.RefOf(kubetest.Parse(g.T, content)).String()
			plan := g.plan(namespace, noConsent)
			g.expect("the plan", plan, named)
			if says := strings.Contains(plan, "The apply is refused"); says != c.guarded {
				g.Errorf("whether the plan foretells a refusal is %t: %s", says, plan)
			}
			if !c.guarded {
				g.expect("the error", g.destroy(namespace, noConsent), "")
				return
			}
			g.expect("the error", g.destroy(namespace, noConsent), named)
			g.expect("the plan with delete_contents", g.plan(namespace, deleteContents), named)
			g.expect("the error with delete_contents", g.destroy(namespace, deleteContents), "")
		})
	}
}

func TestANamespaceWhoseContentsCannotBeListed(t *testing.T) {
	sets := kubetest.Verbs(kubetest.List).Of("ApplicationSet")
	planes := kubetest.Verbs(kubetest.List).Of("ControlPlane")
	const group = "{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {spaces.upbound.io/group: 'true'}}}"
	for name, c := range map[string]struct {
		yaml           string
		arrange        func(g *guarded)
		plan, refusal  string
		warningAtApply string
	}{
		"what every namespace has is not worth a warning": {teamNamespace, func(g *guarded) {
			g.Put(inTeam("v1 ServiceAccount", "default", "", ""))
			g.Put(inTeam("v1 ConfigMap", "kube-root-ca.crt", "", ""))
			g.Put(inTeam("v1 Event", "a", "", ""))
		}, "", "", ""},
		"a forbidden kind is a warning": {teamNamespace, func(g *guarded) { g.Fail(sets, kubetest.ErrForbidden) },
			"may not list some kinds (1: ApplicationSet)", "", "may not list some kinds"},
		"a forbidden kind does not hide the next of its API": {teamNamespace, func(g *guarded) {
			g.Fail(kubetest.Verbs(kubetest.List).Of("AppProject"), kubetest.ErrForbidden)
			g.Put(inTeam("argoproj.io/v1alpha1 Application", "a", cascading, ""))
		}, "Application team/a", refused, ""},
		"a failing API is named": {teamNamespace, func(g *guarded) { g.Fail(sets, kubetest.ErrUnavailable) },
			"ApplicationSet of the API argoproj.io/v1alpha1", "ApplicationSet of the API argoproj.io/v1alpha1", ""},
		"a silent API is named": {teamNamespace, func(g *guarded) { g.Silent = []string{"metrics.k8s.io/v1beta1"} },
			"metrics.k8s.io/v1beta1 does not answer", "metrics.k8s.io/v1beta1 does not answer", ""},
		"a failed discovery is not an empty namespace": {teamNamespace, func(g *guarded) {
			g.Fail(kubetest.Verbs(kubetest.Discover), kubetest.ErrUnavailable)
		}, "cannot be checked", "cannot be checked", ""},
		"a group's control planes must be listed": {group, func(g *guarded) { g.Fail(planes, kubetest.ErrForbidden) },
			"may hold control planes", "may hold control planes", ""},
	} {
		runGuarded(t, name, func(g *guarded) {
			namespace := g.declare(c.yaml)
			c.arrange(g)
			g.expect("the plan", g.plan(namespace, noConsent), c.plan)
			g.expect("the error", g.destroy(namespace, noConsent), c.refusal)
			g.expect("the warning at apply", strings.Join(g.warnings, "\n"), c.warningAtApply)
			g.expect("the error with delete_contents", g.destroy(namespace, deleteContents), "")
		})
	}
}

func TestContentsThatGoSideBySideAreWaitedFor(t *testing.T) {
	runGuarded(t, "each one that goes renews the grace", func(g *guarded) {
		namespace := g.declare(teamNamespace)
		for i := range 4 {
			content := g.declare(inTeam("v1 ConfigMap", fmt.Sprint("c", i), "", "data: {a: b}"))
			time.AfterFunc(time.Duration(i+1)*20*time.Second, func() { g.Remove(content.Ref().Ref) })
		}
		g.expect("the error", g.destroy(namespace, noConsent), "")
	})
	runGuarded(t, "one that waits its turn behind a slow deletion", func(g *guarded) {
		namespace := g.declare(teamNamespace)
		slow := g.declare(inTeam("v1 ConfigMap", "slow", "finalizers: [example.com/hold]", "")).Ref().Ref
		next := g.declare(inTeam("v1 ConfigMap", "next", "", "data: {a: b}")).Ref().Ref
		time.AfterFunc(time.Second, func() { g.Remove(slow) })
		time.AfterFunc(5*time.Minute, func() { g.Edit(slow, "metadata: {finalizers: null}") })
		time.AfterFunc(5*time.Minute+time.Second, func() { g.Remove(next) })
		g.expect("the error", g.destroy(namespace, noConsent), "")
	})
	runGuarded(t, "a kind whose CRD goes during the check", func(g *guarded) {
		namespace := g.declare(teamNamespace)
		g.Before(kubetest.Verbs(kubetest.List).Of("GitRepo"), func(r kubetest.Request) error {
			g.StopServing(r.Type)
			return nil
		})
		g.expect("the error", g.destroy(namespace, noConsent), "")
	})
	runGuarded(t, "one whose deletion is stuck names its finalizer", func(g *guarded) {
		namespace := g.declare(teamNamespace)
		g.Remove(g.declare(inTeam("v1 ConfigMap", "stuck", "finalizers: [example.com/hold]", "")).Ref().Ref)
		g.expect("the error", g.destroy(namespace, noConsent), "held by finalizer example.com/hold")
	})
}

func TestAGroupsProtectionLabel(t *testing.T) {
	const (
		group     = "{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {spaces.upbound.io/group: 'true', %s}}}"
		protected = "spaces.upbound.io/group-deletion-protection: 'true'"
	)
	runGuarded(t, "is kept if the YAML declares it", func(g *guarded) {
		o := g.declare(fmt.Sprintf(group, protected))
		g.expect("the plan", g.plan(o, deleteContents), "remove that label")
		g.expect("the error", g.destroy(o, deleteContents), "remove that label")
	})
	runGuarded(t, "is lifted if Spaces has left it on", func(g *guarded) {
		o := g.declare(fmt.Sprintf(group, ""))
		g.Edit(o.Ref().Ref, "metadata: {labels: {"+protected+"}}")
		g.expect("the error", g.destroy(o, noConsent), "")
		g.expect("the writes", strings.Join(g.Log(kubetest.Writes()), ", "), "patch Namespace team, delete Namespace team")
	})
}

func TestWhatKeepsACRDFromBeingDeleted(t *testing.T) {
	const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
	  spec: {group: example.com, versions: [{name: v0}, {name: v1, served: %t, storage: true}]},
	  status: {acceptedNames: {kind: Widget}, conditions: [{type: Established, status: %q}]}}`
	for name, c := range map[string]struct {
		served, instance bool
		established      string
		listFails        error
		plan, refusal    string
	}{
		"no instance":                       {served: true, established: "True"},
		"anyone's instance":                 {true, true, "True", nil, "Widget team/a", "Widget team/a"},
		"the kind belongs to another CRD":   {true, true, "False", nil, "", ""},
		"no version in which to look":       {false, true, "True", nil, "serves no version", "serves no version"},
		"a list that fails":                 {true, false, "True", kubetest.ErrUnavailable, "cannot be checked", "cannot be checked"},
		"an identity that may not list one": {true, true, "True", kubetest.ErrForbidden, "may not list", ""},
	} {
		runGuarded(t, name, func(g *guarded) {
			o := g.declare(strings.ReplaceAll(fmt.Sprintf(crd, c.served, c.established), "\t", ""))
			g.Serve(kubetest.Kind{Type: kube.Type{APIVersion: "example.com/v1", Kind: "Widget"}})
			if c.instance {
				g.Put(inTeam("example.com/v1 Widget", "a", "", ""))
			}
			if c.listFails != nil {
				g.Fail(kubetest.Verbs(kubetest.List).Of("Widget"), c.listFails)
			}
			g.expect("the plan", g.plan(o, noConsent), c.plan)
			g.expect("the error", g.destroy(o, noConsent), c.refusal)
			g.expect("the error with delete_contents", g.destroy(o, deleteContents), "")
		})
	}
}
