package provider

import (
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// typePrefix starts the name of every type.
const typePrefix = "idp_"

// defaultWaitTimeout bounds the types that only wait.
const defaultWaitTimeout = 10 * time.Minute

// session is a configured provider.
type session struct {
	Clusters *clusters.Registry
	GitOps   lifecycle.GitOps
	// Owner goes into the mark of an unfinished create.
	Owner      string
	SkipDryRun bool

	reservations lifecycle.NameReservations
}

// configured is embedded by every type that needs the session.
type configured struct {
	// Session is nil until the provider is configured.
	Session *session
}

// Receive takes the ProviderData of a Configure request.
func (c *configured) Receive(providerData any) { c.Session, _ = providerData.(*session) }
