package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// replay leaves only the schemas to the real provider. It can create, keep and destroy a resource, but not update one.
type replay struct {
	tfprotov6.ProviderServer
	samples map[string]sample
}

func (replay) ConfigureProvider(context.Context, *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	return &tfprotov6.ConfigureProviderResponse{}, nil
}

func (replay) ValidateResourceConfig(
	context.Context, *tfprotov6.ValidateResourceConfigRequest,
) (*tfprotov6.ValidateResourceConfigResponse, error) {
	return &tfprotov6.ValidateResourceConfigResponse{}, nil
}

func (replay) UpgradeResourceState(
	_ context.Context, req *tfprotov6.UpgradeResourceStateRequest,
) (*tfprotov6.UpgradeResourceStateResponse, error) {
	// The protocol takes a value as JSON too, so Terraform's own text can go back to it.
	return &tfprotov6.UpgradeResourceStateResponse{UpgradedState: &tfprotov6.DynamicValue{JSON: req.RawState.JSON}}, nil
}

func (r replay) UpgradeResourceIdentity(
	_ context.Context, req *tfprotov6.UpgradeResourceIdentityRequest,
) (*tfprotov6.UpgradeResourceIdentityResponse, error) {
	return &tfprotov6.UpgradeResourceIdentityResponse{UpgradedIdentity: r.samples[req.TypeName].identity}, nil
}

func (replay) ReadResource(_ context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	return &tfprotov6.ReadResourceResponse{NewState: req.CurrentState, NewIdentity: req.CurrentIdentity, Private: req.Private}, nil
}

func (r replay) PlanResourceChange(_ context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	resp := &tfprotov6.PlanResourceChangeResponse{
		PlannedState: req.ProposedNewState, PlannedIdentity: req.PriorIdentity, PlannedPrivate: req.PriorPrivate,
	}
	creating, err := req.PriorState.IsNull()
	if err != nil || !creating {
		return resp, err
	}
	s := r.samples[req.TypeName]
	resp.PlannedState, err = s.edit(req.ProposedNewState, func(attributes map[string]tftypes.Value) {
		for _, attribute := range s.schema.Block.Attributes {
			if value := attributes[attribute.Name]; attribute.Computed && value.IsNull() {
				attributes[attribute.Name] = tftypes.NewValue(value.Type(), tftypes.UnknownValue)
			}
		}
	})
	return resp, err
}

func (r replay) ApplyResourceChange(_ context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	s, resp := r.samples[req.TypeName], &tfprotov6.ApplyResourceChangeResponse{}
	var err error
	resp.NewState, err = s.edit(req.PlannedState, func(attributes map[string]tftypes.Value) {
		resp.NewIdentity, resp.Private = s.identity, s.private
		for name, value := range attributes {
			if !value.IsKnown() {
				attributes[name] = s.attributes[name]
			}
		}
	})
	return resp, err
}
