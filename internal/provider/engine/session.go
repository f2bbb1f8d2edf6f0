package engine

import (
	"reflect"
	"sync"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/notify"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// TypePrefix starts the name of every type.
const TypePrefix = "idp_"

// DefaultWaitTimeout bounds the types that only wait.
const DefaultWaitTimeout = 10 * time.Minute

// Session is a configured provider.
type Session struct {
	Clusters *clusters.Registry
	GitOps   lifecycle.GitOps
	Guards   lifecycle.Guards
	// Carrier is nil unless there is a gitops block.
	Carrier lifecycle.Carrier
	// Notifier is nil unless there is a notify block, and all of it is known.
	Notifier *notify.Notifier
	// Owner goes into the mark of an unfinished create.
	Owner      string
	SkipDryRun bool
	// TaintFailedCreates saves a failed create to state, unless it is protected.
	TaintFailedCreates bool

	reservations lifecycle.NameReservations
	claims       lifecycle.Claims
	specChanges  readiness.SpecChanges
	// newClusters maps each cluster that this run plans to create to whether it replaces one of that name.
	// A reference to the resource's id would tell its dependents, but an id that is written out does not.
	newClusters sync.Map
	// shared holds the values of Shared, by their type.
	shared sync.Map
}

// Shared returns the one T that all operations of this run share. It starts as the zero value.
func Shared[T any](op *Operation) *T {
	value, _ := op.session.shared.LoadOrStore(reflect.TypeFor[T](), new(T))
	return value.(*T) //nolint:forcetypeassert // The key is the type.
}

func (s *Session) replacesCluster(name string) bool {
	replaces, _ := s.newClusters.Load(name)
	return replaces == true
}

// Configured is embedded by every type that needs the session.
type Configured struct {
	// Session is nil until the provider is configured.
	Session *Session
}

// Receive takes the ProviderData of a Configure request.
func (c *Configured) Receive(providerData any) { c.Session, _ = providerData.(*Session) }
