package tfargocd

import (
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
)

func hubOf(op *engine.Operation) argocd.Hub { return argocd.NewHub(op.Lifecycle) }

func requestRefresh(desired, _, _ *kube.Object) { argocd.RequestRefresh(desired) }
