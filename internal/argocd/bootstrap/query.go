package bootstrap

import "github.com/idp-bridge/terraform-provider-idp/internal/kube"

// IsApplication reports whether obj is the bootstrap Application of a registration, which is imported with it.
func IsApplication(obj *kube.Object) bool { return kube.Annotation(obj, bootstrapOf) != "" }

// ServerOfApplication returns the URL of the registration that a bootstrap Application belongs to, and "" for any other Application.
func ServerOfApplication(app *kube.Object) string { return kube.Annotation(app, bootstrapOf) }
