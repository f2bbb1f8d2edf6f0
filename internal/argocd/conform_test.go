package argocd_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestConform(t *testing.T) {
	for reason, c := range map[string]struct{ declared, live, want string }{
		"a one-item sources list would win over source": {`{source: {path: a}}`, `{sources: [{path: b}]}`, `{sources: [{path: a}]}`},
		"going from two sources to one writes source":   {`{source: {path: a}}`, `{sources: [{path: a}, {path: b}]}`, `{source: {path: a}}`},
		"sync that the UI has turned off is drift": {
			`{syncPolicy: {automated: {}}}`, `{syncPolicy: {automated: {enabled: false}}}`, `{syncPolicy: {automated: {enabled: true}}}`},
		"Argo CD 2.14 would refuse enabled": {`{syncPolicy: {automated: {}}}`, `{syncPolicy: {automated: {}}}`, `{syncPolicy: {automated: {}}}`},
	} {
		for _, wrap := range []func(spec string) string{
			func(spec string) string {
				return "{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: " + spec + "}"
			},
			func(spec string) string {
				return "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, spec: {template: {spec: " + spec + "}}}"
			},
		} {
			declared := kubetest.Parse(t, wrap(c.declared))
			argocd.Conform(declared, kubetest.Parse(t, wrap(c.live)))
			if diff := cmp.Diff(kubetest.Parse(t, wrap(c.want)), declared); diff != "" {
				t.Errorf("%s (-want +got):\n%s", reason, diff)
			}
		}
	}
}
