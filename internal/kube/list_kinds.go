package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Listing is the result of listing one kind. Err names the kind and its API.
type Listing struct {
	Type
	Objects []*Object
	Err     error
}

// ListKinds lists the objects of many kinds in a namespace, or in all if that is "". An API whose list fails is
// asked for none of its other kinds, unless that kind was only forbidden or missing, so that one that hangs holds
// up no other.
func ListKinds(ctx context.Context, store Objects, types []Type, namespace string) []Listing {
	byAPI := map[string][]Type{}
	for _, t := range types {
		byAPI[t.APIVersion] = append(byAPI[t.APIVersion], t)
	}
	results := make([][]Listing, len(byAPI))
	var group errgroup.Group
	group.SetLimit(maxInFlight / 2) // A family of Crossplane providers brings hundreds of kinds.
	for i, api := range slices.Sorted(maps.Keys(byAPI)) {
		group.Go(func() error {
			results[i] = listUntilFailure(ctx, store, byAPI[api], namespace)
			return nil
		})
	}
	_ = group.Wait() // Each error is in its Listing.
	return slices.Concat(results...)
}

func listUntilFailure(ctx context.Context, store Objects, types []Type, namespace string) []Listing {
	var listings []Listing
	for _, t := range types {
		objects, _, err := store.List(ctx, Query{Type: t, Namespace: namespace})
		if err != nil {
			err = fmt.Errorf("listing each %s of the API %s: %w", t.Kind, t.APIVersion, err)
		}
		listings = append(listings, Listing{t, objects, err})
		if isUnserved(err) {
			ctx = WithSingleRetry(ctx) // The whole API may be gone, and it can have a hundred kinds.
		} else if err != nil && Classify(err) != Forbidden {
			break
		}
	}
	return listings
}
