package argocd_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestWhichChangesOfASetDropApplications(t *testing.T) {
	set := func(selector, name string) *kube.Object {
		template := argocd.Application{Name: name}
		template.Destination.Server = "{{server}}"
		return argocd.ApplicationSet{
			Name: "a", ClusterGenerators: []argocd.Generator{{Selector: selector}}, Template: template, GoTemplate: strings.Contains(name, ".name"),
		}.Object("argocd")
	}
	for reason, c := range map[string]struct{ selector, name, dropped string }{
		"nothing changes":                  {"", "{{name}}", ""},
		"nor does the syntax matter":       {"", "{{ .name }}", ""},
		"any selector leaves the hub out":  {"env notin (test)", "{{name}}", "in-cluster"},
		"a narrower selector":              {"env=prod", "{{name}}", "dev in-cluster"},
		"a new name drops every one there": {"", "new-{{name}}", "dev in-cluster prod"},
	} {
		kubetest.Run(t, func(t *testing.T) {
			hub, store := hubWithApplication(t)
			live := store.PutAs(kube.FieldManager, set("", "{{name}}"))
			for _, name := range []string{"dev", "prod", kinds.InClusterName} {
				server := kinds.InClusterServer
				if name != kinds.InClusterName {
					server = "https://" + name + ".invalid"
					secret := argocd.Registration{Name: name, Labels: map[string]string{"env": name}}.Secret(kube.Secret.Named("argocd", name))
					kube.SetSecretValue(secret, "server", server)
					store.PutAs(kubetest.OtherManager, secret)
				}
				store.Put(`{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {destination: {server: "` + server + `"}},
  metadata: {namespace: argocd, name: ` + name + `, finalizers: [` + cascade + `], ownerReferences:
    [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: a, controller: true, uid: ` + string(live.GetUID()) + `}]}}`)
			}
			apps, err := hub.DroppedBy(t.Context(), live, set(c.selector, c.name))
			if diff := cmp.Diff(c.dropped, strings.Join(kube.MapSlice(apps, (*kube.Object).GetName), " ")); err != nil || diff != "" {
				t.Errorf("%s: the error %v, and the Applications (-want +got):\n%s", reason, err, diff)
			}
		})
	}
}

func TestASetThatStaysStopsPreservingThePause(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newSpoke(t, "{preservedFields: {annotations: [theirs]}}", hooks)
		if err := s.hub.DetachApplications(t.Context(), "spoke", s.Object(teamSet), []*kube.Object{s.Object(teamApp)}); err != nil {
			t.Fatal(err)
		}
		err := s.hub.ResumeApplications(t.Context(), "spoke", s.Object(teamSet))
		preserved := kube.Strings(s.Object(teamSet).Object, "spec", "preservedFields", "annotations")
		if diff := cmp.Diff([]string{"theirs"}, preserved); err != nil || diff != "" {
			t.Errorf("the error %v, and the preserved annotations (-want +got):\n%s", err, diff)
		}
	})
}
