package argocd_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestConform(t *testing.T) {
	for reason, c := range map[string]struct{ declared, live, want string }{
		"a false that Argo CD has dropped is not written again": {
			`{syncPolicy: {automated: {prune: false, selfHeal: true}}}`, `{syncPolicy: {automated: {}}}`, `{syncPolicy: {automated: {selfHeal: true}}}`},
		"a false is written over a true": {
			`{syncPolicy: {automated: {prune: false}}}`, `{syncPolicy: {automated: {prune: true}}}`, `{syncPolicy: {automated: {prune: false}}}`},
		"an empty project is the default one": {`{project: default}`, `{project: ""}`, `{project: ""}`},
		"parameters keep their order, and a new one goes last": {
			`{source: {helm: {parameters: [{name: a, value: x}, {name: b, value: x}, {name: c, value: ""}]}}}`,
			`{source: {helm: {parameters: [{name: c}, {name: b, value: z}]}}}`,
			`{source: {helm: {parameters: [{name: c}, {name: b, value: x}, {name: a, value: x}]}}}`},
		"of two parameters with one name the last counts": {
			`{source: {helm: {parameters: [{name: a, value: x}, {name: b, value: x}, {name: a, value: z}]}}}`,
			`{source: {helm: {parameters: [{name: b, value: x}]}}}`,
			`{source: {helm: {parameters: [{name: a, value: x}, {name: b, value: x}, {name: a, value: z}]}}}`},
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
