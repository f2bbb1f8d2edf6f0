package lifecycle

import (
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ExistsError refuses to create over an object that is someone else's.
type ExistsError struct {
	Ref clusters.Ref
	// Unfinished is set if the object is the unfinished create of Owner.
	Unfinished bool
	// Owner is zero if the object names none.
	Owner Owner
}

// NewExistsError is the error for a create that finds live at ref, and may not resume it.
func NewExistsError(ref clusters.Ref, live *kube.Object) *ExistsError {
	owner, _ := OwnerOf(live)
	return &ExistsError{Ref: ref, Unfinished: IsUnfinishedCreate(live), Owner: owner}
}

func (e *ExistsError) Error() string {
	if e.Unfinished {
		return fmt.Sprintf("%s in cluster %q is being created by %s, and only a provider with that owner resumes it", e.Ref, e.Ref.Cluster, e.Owner)
	}
	text := fmt.Sprintf("%s already exists in cluster %q, and this resource did not create it or has lost its state", e.Ref, e.Ref.Cluster)
	if e.Owner.Mark != "" {
		text += ". It was last written by " + e.Owner.String()
	}
	return text
}

// UnfinishedError is a failure that left an object behind for the next run to resume.
type UnfinishedError struct {
	Ref clusters.Ref
	Err error
}

func (e *UnfinishedError) Error() string { return e.Err.Error() }

func (e *UnfinishedError) Unwrap() error { return e.Err }

// NoNamespaceError is a create that found its namespace missing.
type NoNamespaceError struct {
	Ref kube.Ref
	Err error
}

func (e *NoNamespaceError) Error() string { return e.Err.Error() }
