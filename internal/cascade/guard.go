// Package cascade guards the kinds of Kubernetes itself whose deletion takes other objects along: a Namespace and a CRD.
package cascade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const deleteContentsHint = "set delete_contents = true and apply that alone first"

// ExpectedKinds names kinds that a Namespace may hold although its cluster's list of kinds lacks them or is forbidden.
type ExpectedKinds func(lifecycle.Deletion) []kube.Type

// Guards returns those of a Namespace and a CRD.
func Guards(expected ExpectedKinds) lifecycle.Guards {
	return lifecycle.Guards{
		kube.Namespace.GroupKind():                guard(expected.namespaceContents),
		kube.CustomResourceDefinition.GroupKind(): guard(instances),
	}
}

// contents is what a deletion would take along.
type contents struct {
	// guarded objects stand in the way of the deletion, and others do not.
	guarded, others []item
	// forbidden names the kinds that we may not list.
	forbidden []string
}

type item struct {
	*kube.Object
	// harm says why the object is guarded. It may be empty.
	harm string
}

func (i item) String() string {
	if i.harm == "" {
		return kube.RefOf(i.Object).String()
	}
	return fmt.Sprintf("%s (%s)", kube.RefOf(i.Object), i.harm)
}

// survey lists the contents of d's object. With an error, it returns those that it could list.
type survey func(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) (contents, error)

func guard(s survey) lifecycle.Guard { return lifecycle.Guard{Preview: s.preview, Check: s.check} }

// preview only warns of a refusal, because the same run may delete the contents first.
func (s survey) preview(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) {
	found, err := s(ctx, m, d)
	deletedFirst := func(i item) bool { return slices.Contains(m.DeletedFirst, i.GetUID()) }
	found.guarded, found.others = slices.DeleteFunc(found.guarded, deletedFirst), slices.DeleteFunc(found.others, deletedFirst)
	if all := slices.Concat(found.guarded, found.others); len(all) > 0 {
		detail := fmt.Sprintf("It holds objects (%s).", lifecycle.CountAndExamples(all, item.String))
		if len(found.guarded) > 0 && !d.DeleteContents {
			detail += fmt.Sprintf("\n\nThe apply is refused unless this run first destroys those that are guarded (%d). "+
				"To delete them with it, %s.", len(found.guarded), deleteContentsHint)
		}
		m.Warn(fmt.Sprintf("Deleting %s deletes what it holds", d.Ref()), detail)
	}
	switch {
	case err == nil:
		found.warnOfForbidden(m, d)
	case d.DeleteContents:
		m.Warn(fmt.Sprintf("Cannot tell all that %s holds", d.Ref()), fmt.Sprintf("It is deleted all the same. The plan failed at %v.", err))
	default:
		m.Warn(fmt.Sprintf("The apply may refuse to delete %s", d.Ref()),
			fmt.Sprintf("Unless that changes before its turn comes, it is refused, because %v.", cannotCheck(err)))
	}
}

// check gives guarded objects time to go, as the same run may be destroying them with no declared dependency.
// It refuses once a grace has passed with none of them going.
func (s survey) check(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) error {
	if d.DeleteContents {
		return nil
	}
	await := func(items []item) error {
		return m.AwaitLeaving(ctx, "The content of "+d.Ref().String(), d.Cluster, kube.MapSlice(items, func(i item) *kube.Object { return i.Object }))
	}
	for before := math.MaxInt; ; {
		found, err := s.withGrace(ctx, m, d)
		if err != nil {
			return cannotCheck(err)
		}
		leaving := slices.DeleteFunc(slices.Clone(found.guarded), func(i item) bool { return i.GetDeletionTimestamp() == nil })
		switch {
		case len(found.guarded) == 0:
			found.warnOfForbidden(m, d)
			return nil
		case len(leaving) > 0:
			// Their finalizers may need the rest of the contents, such as a credential.
			if err := await(leaving); err != nil {
				return err
			}
		case len(found.guarded) >= before:
			return fmt.Errorf("it still holds objects that would be deleted with it (%s). Delete them first, or %s. "+
				"If this run destroys them too, make their resources depend on this one",
				lifecycle.CountAndExamples(found.guarded, item.String), deleteContentsHint)
		default:
			before = len(found.guarded)
			if err := await(found.guarded); err != nil && !lifecycle.Stayed(err) {
				return err
			}
		}
	}
}

// withGrace repeats a survey that fails, as the same run may be removing the CRD or the API that it failed at.
func (s survey) withGrace(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) (contents, error) {
	grace := cmp.Or(m.Waiter.Grace, new(readiness.ShortGrace))
	deadline := time.Now().Add(*grace)
	var backoff kube.Backoff
	for {
		found, err := s(ctx, m, d)
		if _, planeGone := errors.AsType[*clusters.PlaneGoneError](err); planeGone || clusters.IsPlaneDeleting(err) {
			return contents{}, nil // They go with their control plane.
		}
		if err == nil || time.Now().After(deadline) || !backoff.Sleep(ctx) {
			return found, err
		}
	}
}

func cannotCheck(err error) error {
	return fmt.Errorf("what it holds cannot be checked: %w. Fix that, or to delete it all the same, %s", err, deleteContentsHint)
}

func (c contents) warnOfForbidden(m lifecycle.Manager, d lifecycle.Deletion) {
	if len(c.forbidden) > 0 {
		m.Warn(fmt.Sprintf("Not all that %s holds could be checked", d.Ref()), fmt.Sprintf(
			"The provider's identity may not list some kinds (%s). Any such objects are deleted with it. Grant list to have them checked.",
			lifecycle.CountAndExamples(c.forbidden, strings.Clone)))
	}
}

// add sorts the objects of each listing with place, and returns an error for those that have failed.
func (c *contents) add(listings []kube.Listing, place func(kube.Type, *kube.Object)) error {
	var failures []error
	for _, listing := range listings {
		switch kube.Classify(listing.Err) {
		case kube.OK:
			for _, obj := range listing.Objects {
				place(listing.Type, obj)
			}
		case kube.Forbidden:
			c.forbidden = append(c.forbidden, listing.Kind)
		default:
			failures = append(failures, listing.Err)
		}
	}
	if len(failures) > 1 {
		return fmt.Errorf("%w (and %d more lists failed)", failures[0], len(failures)-1)
	}
	return errors.Join(failures...)
}
