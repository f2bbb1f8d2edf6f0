package provider

import (
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func hubOf(op *operation) argocd.Hub { return argocd.NewHub(op.Lifecycle) }

func requestRefresh(desired, _, _ *kube.Object) { argocd.RequestRefresh(desired) }
