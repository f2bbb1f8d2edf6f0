package bootstrap

import "github.com/idp-bridge/terraform-provider-idp/internal/kube"

// IsApplication reports whether obj is the bootstrap Application of a registration, which is imported with it.
func IsApplication(obj *kube.Object) bool { return kube.Annotation(obj, bootstrapOf) != "" }
