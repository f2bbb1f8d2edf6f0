package bootstrap_test

import (
	"fmt"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

// handOver plans and applies the move to an external Secret, which is a copy of ours with an edit.
func (h *setHub) handOver(edit func(*kube.Object), failure, warning string) {
	h.t.Helper()
	successor := h.state.Secret(kube.Secret.Named("argocd", "successor"))
	kube.SetSecretValue(successor, "server", edgeServer)
	edit(successor)
	h.PutAs("plugin", successor)
	spec := h.state.Spec
	spec.External = true
	h.registrar().PreviewSuccessor(h.ctx(), spec, h.state)
	h.expect(nil, "", failure+warning)

	h.warnings = ""
	_, err := h.registrar().Register(h.ctx(), spec, &h.state)
	h.expect(err, failure, warning)
	if kept := h.Object(h.secret) != nil; kept != (failure != "") {
		h.t.Errorf("our Secret is still there: %t", kept)
	}
}

func metadata(group, key string, value any) func(*kube.Object) {
	return func(secret *kube.Object) {
		secret.Object = kube.MergePatch(secret.Object, kube.Fields{"metadata": kube.Fields{group: kube.Fields{key: value}}})
	}
}

func data(keysAndValues ...string) func(*kube.Object) {
	return func(secret *kube.Object) {
		for i := 0; i < len(keysAndValues); i += 2 {
			kube.SetSecretValue(secret, keysAndValues[i], keysAndValues[i+1])
		}
	}
}

func TestASuccessorIsComparedInAllThatASetReads(t *testing.T) {
	const (
		all        = "generators: [{clusters: {}}]"
		gold       = "{clusters: {selector: {matchLabels: {tier: gold}}}}"
		readsTier  = `ApplicationSet a reads the label "tier", which is missing`
		selectsBy  = `ApplicationSet a selects by the label "tier", which is missing`
		unreadTier = `the label "tier" is missing`
	)
	noTier := metadata("labels", "tier", nil)
	patching := func(text string) string {
		return fmt.Sprintf("%s, goTemplate: true, templatePatch: %q", all, "spec: {info: "+text+"}")
	}
	nested := func(inner string) string {
		return "generators: [{matrix: {generators: [{merge: {mergeKeys: [server], generators: [{clusters: {}}, " + inner + "]}}, {git: {}}]}}]"
	}
	for reason, c := range map[string]struct {
		spec             string
		edit             func(*kube.Object)
		failure, warning string
	}{
		"it is the same":               {all, data(), "", ""},
		"but for a tool's bookkeeping": {patching("{{toJson .metadata.labels}}"), metadata("annotations", kube.LastAppliedAnnotation, "{}"), "", ""},
		"nothing reads the label":      {all, noTier, "", unreadTier},
		"or only a set for others": {
			`generators: [{clusters: {selector: {matchLabels: {env: dev}}, values: {v: "{{metadata.labels.tier}}"}}}]`, noTier, "", unreadTier},
		"a selector":             {"generators: [" + gold + "]", noTier, selectsBy, ""},
		"which both pass":        {"generators: [{clusters: {selector: {matchExpressions: [{key: tier, operator: NotIn, values: [x]}]}}}]", noTier, "", unreadTier},
		"a post-selector":        {"generators: [{clusters: {}, selector: {matchLabels: {metadata.labels.tier: gold}}}]", noTier, readsTier, ""},
		"a nested override":      {nested(gold), noTier, selectsBy, ""},
		"a nested value":         {nested(`{clusters: {values: {v: "{{metadata.labels.tier}}"}}}`), noTier, readsTier, ""},
		"a merge key":            {"generators: [{merge: {mergeKeys: [metadata.labels.tier], generators: [{clusters: {}}, {list: {}}]}}]", noTier, readsTier, ""},
		"a Git path in a matrix": {`generators: [{matrix: {generators: [{clusters: {}}, {git: {revision: "{{.metadata.labels.tier}}"}}]}}]`, noTier, readsTier, ""},
		"a templatePatch":        {patching(`{{index .metadata.labels "tier"}}`), noTier, readsTier, ""},
		"a loop over all labels": {patching("{{range .metadata.labels}}{{.}}{{end}}"), noTier, readsTier, ""},
		"a flat list":            {`generators: [{clusters: {flatList: true}}], templatePatch: "spec: {{toJson .clusters}}"`, noTier, readsTier, ""},
		"an override starts to match": {nested("{clusters: {selector: {matchLabels: {db: x}}}}"), metadata("labels", "db", "x"),
			`selects by the label "db", which is new`, ""},
		"a set starts to match": {"generators: [{clusters: {selector: {matchLabels: {db: x}}}}]", metadata("labels", "db", "x"),
			"", "ApplicationSet a selects that Secret and not ours"},
		"a default gives way":       {patching(`{{dig "metadata" "labels" "db" "none" .}}`), metadata("labels", "db", "x"), `"db", which is new`, ""},
		"an annotation is missing":  {all, metadata("annotations", "path", nil), `ApplicationSet a reads the annotation "path", which is missing`, ""},
		"or has another value":      {all, metadata("annotations", "path", "other"), `reads the annotation "path", which has another value`, ""},
		"the name":                  {all, data("name", "other"), "ApplicationSet a reads the name", ""},
		"a set follows the server":  {all, data("server", "https://other.invalid"), "", "ApplicationSet a reads the server"},
		"a tool adds its own label": {patching("{{toJson .metadata.labels}}"), metadata("labels", "written-by", "tool"), "", ""},
		"the project":               {patching("{{.project}}"), data("project", "team"), "ApplicationSet a reads the project", ""},
	} {
		onSetHub(t, reason, func(_ *testing.T, h *setHub) {
			h.set("argocd", "a", c.spec)
			h.handOver(c.edit, c.failure, c.warning)
		})
	}
	onSetHub(t, "the Applications at stake are named, whatever on_destroy says", func(_ *testing.T, h *setHub) {
		h.state.DeleteWorkloads = true
		h.generate(h.set("argocd", "a", selectsProd), cascade)
		h.handOver(metadata("labels", "env", nil), "Application a-edge, of ApplicationSet a", "")
	})
	onSetHub(t, "names that depend on the server", func(_ *testing.T, h *setHub) {
		set := h.set("argocd", "a", all)
		h.Edit(kube.RefOf(set), `spec: {template: {metadata: {name: "{{server}}"}}}`)
		h.generate(set, cascade)
		h.handOver(data("server", "https://other.invalid"), "would make Argo CD delete", "")
	})
	onSetHub(t, "a set that cannot be read may read anything", func(_ *testing.T, h *setHub) {
		h.generate(h.set("argocd", "a", all), "")
		h.Fail(kubetest.Verbs(kubetest.List).Of("ApplicationSet"), errNotServed)
		h.handOver(noTier, "it is not known what ApplicationSets read", "")
	})
	onSetHub(t, "it has no credential", func(_ *testing.T, h *setHub) {
		h.Edit(h.secret, "data: {config: e30=}")
		h.handOver(data(), `has no key "config"`, "")
	})
	onSetHub(t, "another Argo CD's set has no say", func(_ *testing.T, h *setHub) {
		h.Edit(h.generate(h.set("team", "a", selectsProd), cascade), "status: {controllerNamespace: team}")
		h.handOver(metadata("labels", "env", nil), "", `the label "env" is missing`)
	})
}

func TestASuccessorMustServeTheClustersApplications(t *testing.T) {
	const (
		byName    = "spec: {project: team, destination: {name: edge, namespace: web}}"
		byURL     = `spec: {destination: {server: "` + edgeServer + `", namespace: web}}`
		withRole  = byName + ", status: {resources: [{kind: ClusterRole, name: a}]}"
		elsewhere = byName + ", status: {resources: [{kind: ConfigMap, namespace: db, name: a}]}"
	)
	for reason, c := range map[string]struct {
		app              string
		edit             func(*kube.Object)
		failure, warning string
	}{
		"it goes by the name":       {byName, data("name", "other"), "Application web finds the cluster by the name", ""},
		"and not by the URL":        {byName, data("server", "https://other.invalid"), "", "the server has another value"},
		"it goes by the URL":        {byURL, data("server", "https://other.invalid"), "Application web finds the cluster by the server", ""},
		"its namespace is left out": {byName, data("namespaces", "db"), `Application web deploys to namespace "web"`, ""},
		"or that of a resource":     {elsewhere, data("namespaces", "web"), `Application web deploys to namespace "db"`, ""},
		"or none is":                {elsewhere, data("namespaces", "web,db"), "", "namespaces"},
		"cluster resources are out": {withRole, data("namespaces", "web"), "clusterResources", ""},
		"or are allowed":            {withRole, data("namespaces", "web", "clusterResources", "true"), "", "namespaces"},
		"its project loses it":      {byName, data("project", "other"), `Application web is in project "team"`, ""},
		"another project does":      {byURL, data("project", "other"), "", "the project has another value"},
		"another shard takes over":  {byName, data("shard", "2"), "", "shard"},
		"it is on another cluster":  {"spec: {destination: {name: other, namespace: web}}", data("namespaces", "db"), "", "namespaces"},
	} {
		onSetHub(t, reason, func(_ *testing.T, h *setHub) {
			h.state.Project = "team"
			h.putSecret(kube.FieldManager, "edge", h.state.Registration)
			h.Put("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: web}, " + c.app + "}")
			h.handOver(c.edit, c.failure, c.warning)
		})
	}
}

func TestOurSecretStaysWithoutOneLastingSuccessor(t *testing.T) {
	for reason, c := range map[string]struct {
		successors       []string
		deleting         bool
		failure, warning string
	}{
		"there is none":       {nil, false, "under another name than edge", "The apply waits for another"},
		"it is being deleted": {[]string{"a"}, true, "apart from ours", "The apply waits for another"},
		"there are two":       {[]string{"a", "b"}, false, "both a and b", "both a and b"},
	} {
		onSetHub(t, reason, func(t *testing.T, h *setHub) {
			for _, name := range c.successors {
				if secret := h.putSecret("plugin", name, h.state.Registration); c.deleting {
					h.Edit(kube.RefOf(secret), "metadata: {finalizers: [example.com/slow]}")
					h.expect(h.Delete(t.Context(), kube.RefOf(secret), secret.GetUID()), "", "")
				}
			}
			spec := h.state.Spec
			spec.External = true
			h.registrar().PreviewSuccessor(h.ctx(), spec, h.state)
			_, err := h.registrar().Register(h.ctx(), spec, &h.state)
			h.expect(err, c.failure, c.warning)
			if h.Object(h.secret) == nil {
				t.Error("our Secret is gone")
			}
		})
	}
}

func TestThePlanOfATakeBackNamesTheSecretInTheWay(t *testing.T) {
	onSetHub(t, "until it is deleted", func(_ *testing.T, h *setHub) {
		h.Remove(h.secret)
		theirs := h.putSecret("plugin", "theirs", h.state.Registration)
		h.registrar().PreviewTakeBack(h.ctx(), h.state.Spec)
		h.expect(nil, "", `Secret argocd/theirs still registers "edge"`)

		h.warnings = ""
		h.Remove(kube.RefOf(theirs))
		h.registrar().PreviewTakeBack(h.ctx(), h.state.Spec)
		h.expect(nil, "", "")
	})
}
