package engine

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// The address of a from_secret cluster is read from another cluster, so that read can fail and the next one succeed.
func TestNothingIsForgottenOnAServerThatCouldNotBeIdentified(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		host, secret := kubetest.New(t), kube.Secret.Named("default", "edge").New()
		kube.SetSecretValue(secret, "value", `{apiVersion: v1, kind: Config, current-context: a, users: [{name: a, user: {token: t}}],
  contexts: [{name: a, context: {cluster: a, user: a}}], clusters: [{name: a, cluster: {server: "https://edge.invalid"}}]}`)
		host.PutAs(kubetest.OtherManager, secret)
		config := clusterstest.Config(map[string]kube.Store{clusters.Kubernetes: host})
		config.Sources["edge"] = clusters.Source{FromSecret: &clusters.SecretKey{Ref: clusters.RefOf(clusters.Kubernetes, secret), Key: "value"}}

		type model struct{ Base }
		r := &managedResource[model]{Configured: Configured{&Session{Clusters: clusters.NewRegistry(config)}}, Definition: &Definition[model]{
			Noun: "object", Timeout: time.Minute,
			Needs:   func(*model) []string { return []string{"edge"} },
			Refresh: func(context.Context, *Operation, *model) (lifecycle.Presence, error) { return lifecycle.Namesake, nil },
			Destroy: func(context.Context, *Operation, *model) error { return nil },
		}}
		state := tfsdk.State{Schema: r.buildSchema(t.Context())}
		state.Raw = tftypes.NewValue(state.Schema.Type().TerraformType(t.Context()), nil)
		if diags := state.SetAttribute(t.Context(), path.Root("id"), "a"); diags.HasError() {
			t.Fatal(diags)
		}
		destroy := func() string {
			var resp resource.DeleteResponse
			r.Delete(t.Context(), resource.DeleteRequest{State: state}, &resp)
			return fmt.Sprint(resp.Diagnostics.Errors())
		}
		if got := destroy(); !strings.Contains(got, "is on another server") {
			t.Errorf("a destroy that knows the address: %s", got)
		}

		const want = `which server cluster "edge" is`
		host.Fail(kubetest.Verbs(kubetest.Get), kubetest.ErrUnavailable).Once()
		if got := destroy(); !strings.Contains(got, want) {
			t.Errorf("a destroy that does not: %s", got)
		}
		host.Fail(kubetest.Verbs(kubetest.Get), kubetest.ErrUnavailable).Once()
		if _, _, err := r.read(t.Context(), &state, memory{}, &diag.Diagnostics{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("a refresh that does not: %v", err)
		}
	})
}
