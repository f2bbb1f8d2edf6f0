package kinds

import "github.com/idp-bridge/terraform-provider-idp/internal/kube"

// ObjectRoleBinding is the type that gives Upbound teams their roles in a group.
var ObjectRoleBinding = kube.Type{APIVersion: "authorization.spaces.upbound.io/v1alpha1", Kind: "ObjectRoleBinding"}
