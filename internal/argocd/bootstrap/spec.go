package bootstrap

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Spec is a cluster's registration, and what must be running on the cluster afterwards.
type Spec struct {
	// Cluster is the provider's name for the cluster, which need not have a connection if the Spec is Standalone.
	Cluster string
	argocd.Registration
	// These are set where the hub's route differs from ours, or we have none. ProxyURL may hold a password.
	Server, CACertificate, TLSServerName, ProxyURL string
	Credentials                                    Credentials
	// External means that something else writes the cluster Secret.
	External bool
	// Application deploys to the cluster, whatever server its Destination names.
	Application *argocd.Application
	// ApplicationInGit means that we only wait for the Application.
	ApplicationInGit bool
	ApplicationSets  []string
	// SkipApplicationSets names the sets that the wait leaves out.
	SkipApplicationSets []string
	DeleteWorkloads     bool
	// AbandonAccount makes it a warning that the service account cannot be removed.
	AbandonAccount bool
}

func (s Spec) reservationHolder() string { return s.Cluster + " as " + s.Name }

// otherApplications returns those of names that are not the Spec's Application.
func (s Spec) otherApplications(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return s.Application != nil && name == s.Application.Name })
}

// State is a Spec that has been applied, with what identifies its objects.
type State struct {
	Spec
	// RegisteredAt is the URL in the cluster Secret.
	RegisteredAt              string
	SecretName                string
	SecretUID, ApplicationUID types.UID
	// MovedFrom holds the field managers of the provider that made the registration, until the first
	// apply after a moved block. Until then Cluster is a guess.
	MovedFrom []string
}

// Objects are the hub's objects for one Spec. Either may be nil.
type Objects struct{ Secret, Application *kube.Object }

// DefaultApplicationName avoids "bootstrap-<name>", which ApplicationSets commonly generate, and a
// set takes over any Application that has its name.
func DefaultApplicationName(cluster string) string {
	return argocd.NormalizeName(cluster + "-bootstrap")
}
