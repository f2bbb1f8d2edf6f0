package argocd

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Screenful is how many lines a list in a message may have.
const Screenful = 25

// NameOf is how Argo CD calls an Application or a set: with its namespace unless that is Argo CD's own.
func (h Hub) NameOf(obj *kube.Object) string {
	if obj.GetNamespace() == h.Namespace {
		return obj.GetName()
	}
	return obj.GetNamespace() + "/" + obj.GetName()
}

// ListGenerated gives a line for each Application of a set, up to a screenful.
func (h Hub) ListGenerated(apps []*kube.Object) string {
	return kube.Indented(kube.MapSlice(apps, func(app *kube.Object) string {
		line := fmt.Sprintf("Application %s, of ApplicationSet %s", h.NameOf(app), metav1.GetControllerOf(app).Name)
		if RunsDeleteHooks(app) {
			line += " (has delete hooks)"
		}
		return line
	}), Screenful)
}
