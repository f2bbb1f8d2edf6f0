package provider

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

type reply struct {
	deferred    *tfprotov6.Deferred
	diagnostics []*tfprotov6.Diagnostic
}

func (c client) read(typeName string, state *tfprotov6.DynamicValue, allowed bool) reply {
	resp, err := c.server.ReadResource(c.Context(), &tfprotov6.ReadResourceRequest{TypeName: typeName, CurrentState: state,
		ClientCapabilities: &tfprotov6.ReadResourceClientCapabilities{DeferralAllowed: allowed}})
	c.ok(err)
	if kept, err := resp.NewState.Unmarshal(c.schemas.ResourceSchemas[typeName].ValueType()); err != nil || kept.IsNull() {
		c.Errorf("the resource has left state: %v", err)
	}
	return reply{resp.Deferred, resp.Diagnostics}
}

func (c client) plan(typeName string, prior, config any, allowed bool) reply {
	schema := c.schemas.ResourceSchemas[typeName]
	resp, err := c.server.PlanResourceChange(c.Context(), &tfprotov6.PlanResourceChangeRequest{
		TypeName: typeName, PriorState: c.encode(schema, prior), ProposedNewState: c.encode(schema, config), Config: c.encode(schema, config),
		ClientCapabilities: &tfprotov6.PlanResourceChangeClientCapabilities{DeferralAllowed: allowed}})
	c.ok(err)
	return reply{resp.Deferred, resp.Diagnostics}
}

func readData(typeName string, config fields) func(client, bool) reply {
	return func(c client, allowed bool) reply {
		resp, err := c.server.ReadDataSource(c.Context(), &tfprotov6.ReadDataSourceRequest{
			TypeName: typeName, Config: c.encode(c.schemas.DataSourceSchemas[typeName], config),
			ClientCapabilities: &tfprotov6.ReadDataSourceClientCapabilities{DeferralAllowed: allowed}})
		c.ok(err)
		return reply{resp.Deferred, resp.Diagnostics}
	}
}

// withUnknownSpace has an unknown connection to the Space. The others are known, and lead to no server.
func withUnknownSpace(t *testing.T) client {
	return newClient(t).configure(fields{
		"spaces":     fields{"kubernetes": fields{"config_path": tftypes.UnknownValue}},
		"kubernetes": fields{"config_path": filepath.Join(t.TempDir(), "missing")},
	})
}

func with(base fields, name string, value any) fields {
	changed := maps.Clone(base)
	changed[name] = value
	return changed
}

func TestDeferral(t *testing.T) {
	for _, name := range []string{"KUBE_HOST", "KUBE_TOKEN", "KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS"} {
		t.Setenv(name, "")
	}
	const planeType, syncType = "idp_spaces_control_plane", "idp_secret_sync"
	plane := fields{"group": "team", "name": "prod", "deletion_protection": false}
	planeState := with(plane, "id", "team/prod")
	secretCopy := fields{"cluster": "kubernetes", "namespace": "a", "name": "b", "keys": []any{"k"},
		"source": fields{"cluster": "team/prod", "namespace": "a", "name": "b"}}
	target := fields{"cluster": "team/prod", "api_version": "v1", "kind": "Namespace", "name": "a"}

	for name, test := range map[string]struct {
		call func(c client, allowed bool) reply
		// defers says whether a client that allows it gets a deferral. Any other is told something that contains otherwise.
		defers    bool
		otherwise string
	}{
		"a refresh": {func(c client, allowed bool) reply {
			return c.read(planeType, c.encode(c.schemas.ResourceSchemas[planeType], planeState), allowed)
		}, true, "Could not check for changes"},
		"an import": {func(c client, allowed bool) reply {
			resp, err := c.server.ImportResourceState(c.Context(), &tfprotov6.ImportResourceStateRequest{TypeName: planeType, ID: "team/prod"})
			c.ok(err)
			return c.read(planeType, resp.ImportedResources[0].State, allowed)
		}, true, "with -target"},
		"a create": {func(c client, allowed bool) reply { return c.plan(planeType, nil, plane, allowed) }, true, ""},
		"an update": {func(c client, allowed bool) reply {
			return c.plan(planeType, planeState, with(plane, "class", "small"), allowed)
		}, true, ""},
		"a destroy":           {func(c client, allowed bool) reply { return c.plan(planeType, planeState, nil, allowed) }, true, ""},
		"a copy from a plane": {func(c client, allowed bool) reply { return c.plan(syncType, nil, secretCopy, allowed) }, true, ""},
		"a registration that takes its address from a plane": {func(c client, allowed bool) reply {
			registration := fields{"cluster": "team/prod", "credentials": fields{"source": "token", "token_wo": "a"}}
			return c.plan("idp_argocd_bootstrap", nil, registration, allowed)
		}, true, ""},
		"credentials": {func(c client, allowed bool) reply {
			const typeName = "idp_cluster_credentials"
			resp, err := c.server.OpenEphemeralResource(c.Context(), &tfprotov6.OpenEphemeralResourceRequest{
				TypeName: typeName, Config: c.encode(c.schemas.EphemeralResourceSchemas[typeName], fields{"cluster": "team/prod"}),
				ClientCapabilities: &tfprotov6.OpenEphemeralResourceClientCapabilities{DeferralAllowed: allowed}})
			c.ok(err)
			return reply{resp.Deferred, resp.Diagnostics}
		}, true, ""},
		"idp_readiness":             {readData("idp_readiness", fields{"target": []any{target}}), true, "with -target"},
		"idp_spaces_control_planes": {readData("idp_spaces_control_planes", fields{}), true, "with -target"},
		"idp_inventory":             {readData("idp_inventory", fields{}), true, "Cannot take the inventory"},
		"idp_preflight":             {readData("idp_preflight", fields{}), true, ""},

		"a data source on a known cluster": {readData("idp_readiness", fields{"target": []any{with(target, "cluster", "kubernetes")}}), false, ""},
		"a refresh on a known cluster": {func(c client, allowed bool) reply {
			return c.read(syncType, c.encode(c.schemas.ResourceSchemas[syncType], with(secretCopy, "id", "kubernetes,a,b")), allowed)
		}, false, "no such file"},
		"a cluster argument that is unknown": {func(c client, allowed bool) reply {
			return c.plan("idp_secret", nil, fields{"cluster": tftypes.UnknownValue, "namespace": "a", "name": "b"}, allowed)
		}, false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			plain := test.call(withUnknownSpace(t), false)
			if got := told(plain.diagnostics); plain.deferred != nil || !strings.Contains(got, test.otherwise) {
				t.Errorf("a client that allows no deferral got %v and %q", plain.deferred, got)
			}
			got := test.call(withUnknownSpace(t), true)
			if (got.deferred != nil) != test.defers {
				t.Fatalf("got the deferral %v and %q", got.deferred, told(got.diagnostics))
			}
			// A warning about a cluster that is known still holds.
			complains := slices.ContainsFunc(got.diagnostics, func(d *tfprotov6.Diagnostic) bool {
				return d.Severity == tfprotov6.DiagnosticSeverityError || !strings.Contains(d.Detail, "no such file")
			})
			if test.defers && (got.deferred.Reason != tfprotov6.DeferredReasonProviderConfigUnknown || complains) {
				t.Errorf("got the reason %s and %q", got.deferred.Reason, told(got.diagnostics))
			}
		})
	}
}

func TestEveryTypeDefersItsRefreshAndItsDestroy(t *testing.T) {
	c := newClient(t).configure(fields{"kubernetes": fields{"config_path": tftypes.UnknownValue}})
	for name, schema := range c.schemas.ResourceSchemas {
		if name == "idp_readiness_gate" {
			continue // Neither touches a cluster.
		}
		state := fields{"id": "a", "cluster": "kubernetes", "namespace": "a", "name": "a"}
		for _, got := range []reply{c.read(name, c.encode(schema, state), true), c.plan(name, state, nil, true)} {
			if got.deferred == nil || len(got.diagnostics) > 0 {
				t.Errorf("%s: got the deferral %v and %q", name, got.deferred, told(got.diagnostics))
			}
		}
	}
}
