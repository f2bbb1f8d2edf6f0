package tfargocd

import (
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
)

// checkOwners leaves out the objects that the resource only reads, which may well be another workspace's.
func checkOwners(op *engine.Operation, state bootstrap.State, live bootstrap.Objects) {
	if !state.External {
		op.CheckOwnerOf(live.Secret)
	}
	if !state.ApplicationInGit {
		op.CheckOwnerOf(live.Application)
	}
}
