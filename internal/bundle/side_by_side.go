package bundle

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

// maxSideBySide bounds the requests that one bundle has under way.
const maxSideBySide = 16

// SideBySide runs do for each item, even if some fail, and returns their errors in the order of the items.
func SideBySide[T any](items []T, do func(i int, item T) error) []error {
	failures := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(maxSideBySide)
	for i, item := range items {
		group.Go(func() error {
			failures[i] = do(i, item)
			return nil
		})
	}
	_ = group.Wait() // No function returns an error.
	return failures
}

// FirstFew joins the first errors, as one cause often fails hundreds of objects. It is nil if all are.
func FirstFew(failures []error) error {
	const maxShown = 5
	failures = slices.DeleteFunc(slices.Clone(failures), func(err error) bool { return err == nil })
	if len(failures) > maxShown {
		failures = append(failures[:maxShown], fmt.Errorf("%d more objects have failed", len(failures)-maxShown))
	}
	return errors.Join(failures...)
}
