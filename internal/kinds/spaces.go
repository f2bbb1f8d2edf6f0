package kinds

import "github.com/idp-bridge/terraform-provider-idp/internal/kube"

// ControlPlane is the type of an Upbound Spaces control plane.
var ControlPlane = kube.Type{APIVersion: "spaces.upbound.io/v1beta1", Kind: "ControlPlane"}
