// Package argocd knows what Argo CD's objects mean, and in which order to write and remove them.
package argocd

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// DefaultNamespace is where Argo CD usually runs.
const DefaultNamespace = "argocd"

// Hub is one Argo CD, for the length of one operation.
type Hub struct {
	lifecycle.Manager
	// REST is set when the hub is reached through Argo CD's API and not Kubernetes'.
	REST bool
	// GitOwned is an Application that has been handed over, so that a wait must not write to it.
	GitOwned types.UID
}

// Ref names an object in Argo CD's namespace.
func (h Hub) Ref(t kube.Type, name string) clusters.Ref {
	return clusters.Ref{Cluster: clusters.ArgoCD, Ref: t.Named(h.HubNamespace, name)}
}

var notInName = regexp.MustCompile(`[^a-z0-9.-]`)

// NormalizeName gives the cluster generator's nameNormalized parameter.
func NormalizeName(name string) string {
	const maxLength = 253
	name = notInName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), maxLength)], "-.")
}

// uniqueName is a readable object name that differs whenever key does, which NormalizeName's does not.
func uniqueName(prefix, key string) string {
	const readable = 40
	name := NormalizeName(strings.ReplaceAll(key, ".", "-"))
	return NormalizeName(prefix+"-"+name[:min(len(name), readable)]) + "-" + digest(key)[:8]
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}
