package kube

import (
	"context"
	"slices"
)

// An API can be removed between the answer that names it and the next request, as when a Crossplane provider is
// uninstalled in the run that destroys its plane. A 404 does not prove that, because a gateway sends those too.
// Only discovery does, by no longer naming the API, and it can lag behind the removal.

// removalChecks is how often discovery is asked whether something is gone. With Backoff that spans three seconds.
const removalChecks = 4

// List is ListKinds without the catalog's kinds that are no longer served. A deleted CRD takes its objects along.
// One that only stops serving every version keeps them, but no request can list those.
func (c Catalog) List(ctx context.Context, store Store, types []Type, namespace string) []Listing {
	listings := ListKinds(ctx, store, types, namespace)
	missing := func(l Listing) bool { return isUnserved(l.Err) && c.mayHave(l.Type) }
	var backoff Backoff
	for range removalChecks {
		if !slices.ContainsFunc(listings, missing) || !backoff.Sleep(ctx) {
			break
		}
		now, err := store.Catalog(ctx)
		if err != nil {
			break
		}
		listings = slices.DeleteFunc(listings, func(l Listing) bool { return missing(l) && !now.mayHave(l.Type) })
	}
	return listings
}

// mayHave is also true for a kind in another version, and for a silent API.
func (c Catalog) mayHave(t Type) bool {
	return slices.Contains(c.Silent, t.APIVersion) ||
		slices.ContainsFunc(c.Kinds, func(kind CatalogKind) bool { return kind.GroupKind() == t.GroupKind() })
}

// confirmRemoved reports whether the list of a server without aggregated discovery stops naming an API version,
// and which versions it names then.
func (c *Client) confirmRemoved(ctx context.Context, apiVersion string) (remaining []string, removed bool) {
	var backoff Backoff
	for range removalChecks {
		if !backoff.Sleep(ctx) {
			break
		}
		index, err := c.discoveryIndex(ctx)
		if err != nil {
			break
		}
		if remaining = index.undescribed(); index.Legacy != nil && !slices.Contains(remaining, apiVersion) {
			return remaining, true
		}
	}
	return nil, false
}

func isUnserved(err error) bool {
	return Classify(err) == NotYet || is404(err)
}
