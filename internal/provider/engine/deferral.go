package engine

import (
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
)

// A client that allows deferral, such as Stacks, asks again in a later round about whatever the provider defers.
// Each call decides for itself, because deferring the whole provider would also hold up the clusters that are known.

// awaitsConnection reports whether one of the clusters has a connection that is not known yet. An empty name is a
// cluster argument that is unknown, such as a new control plane's id. That needs no second round.
func (s *Session) awaitsConnection(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name != "" && errors.Is(s.Clusters.Check(name), clusters.ErrUnknown)
	})
}

func deferredResource() *resource.Deferred {
	return &resource.Deferred{Reason: resource.DeferredReasonProviderConfigUnknown}
}

// defersPlan covers a destroy and a create too, so that no guard and no dry run is skipped.
func (r *managedResource[M]) defersPlan(req resource.ModifyPlanRequest, p *Planning[M]) bool {
	return req.ClientCapabilities.DeferralAllowed && slices.ContainsFunc([]*M{p.Prior, p.Planned}, func(m *M) bool {
		return m != nil && r.Session.awaitsConnection(r.Needs(m)...)
	})
}

// Defer puts a read off, and returns true, if the client allows that and one of the clusters has an unknown connection.
func (d *DataSource) Defer(req datasource.ReadRequest, resp *datasource.ReadResponse, clusterNames ...string) bool {
	if !req.ClientCapabilities.DeferralAllowed || !d.Session.awaitsConnection(clusterNames...) {
		return false
	}
	resp.State.Raw = tftypes.NewValue(req.Config.Raw.Type(), tftypes.UnknownValue)
	resp.Deferred = &datasource.Deferred{Reason: datasource.DeferredReasonProviderConfigUnknown}
	return true
}
