package engine

import (
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// TypePrefix starts the name of every type.
const TypePrefix = "idp_"

// DefaultWaitTimeout bounds the types that only wait.
const DefaultWaitTimeout = 10 * time.Minute

// Session is a configured provider.
type Session struct {
	Clusters *clusters.Registry
	GitOps   lifecycle.GitOps
	// Owner goes into the mark of an unfinished create.
	Owner      string
	SkipDryRun bool

	reservations lifecycle.NameReservations
}

// Configured is embedded by every type that needs the session.
type Configured struct {
	// Session is nil until the provider is configured.
	Session *Session
}

// Receive takes the ProviderData of a Configure request.
func (c *Configured) Receive(providerData any) { c.Session, _ = providerData.(*Session) }
