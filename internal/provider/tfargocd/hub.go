package tfargocd

import (
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
)

func hubOf(op *engine.Operation) argocd.Hub { return argocd.NewHub(op.Lifecycle) }
