package crossplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// lookupTimeout bounds what a plan spends on one question to a cluster.
const lookupTimeout = 20 * time.Second

var kindName = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)

// ParseKind parses a kind with its group, such as "Bucket.s3.aws.m.upbound.io".
func ParseKind(text string) (schema.GroupKind, error) {
	kind := schema.ParseGroupKind(text)
	if !kindName.MatchString(kind.Kind) || !strings.Contains(kind.Group, ".") || len(validation.IsDNS1123Subdomain(kind.Group)) > 0 {
		return schema.GroupKind{}, fmt.Errorf(`%q is not a kind with its group, such as "Bucket.s3.aws.m.upbound.io": `+
			"write the kind as in a manifest, then a dot and the API group, with no version", text)
	}
	return kind, nil
}

// definitionKey has the store and not the cluster's name, because a run may replace a control plane.
type definitionKey struct {
	store kube.Store
	kind  schema.GroupKind
}

// definition is a CRD that is read once. They run to a megabyte, and many resources share a kind.
type definition struct {
	mu  sync.Mutex
	crd *kube.Object
}

// FindKind reads a kind's CRD. An empty version is the storage version.
// An error for which neither IsNotInstalled nor IsUnknown holds is final.
func (run *Run) FindKind(ctx context.Context, m lifecycle.Manager, cluster string, kind schema.GroupKind, version string) (*upjet.Kind, error) {
	ctx, cancel := context.WithTimeout(kube.WithSingleRetry(ctx), lookupTimeout)
	defer cancel()
	return run.readKind(ctx, m.Clusters.Snapshot(), cluster, kind, version)
}

// IsNotInstalled reports whether FindKind has found that the cluster or the kind does not exist yet.
func IsNotInstalled(err error) bool { return kube.Classify(err) == kube.NotYet }

// IsUnknown reports whether FindKind could not tell.
func IsUnknown(err error) bool {
	return slices.Contains([]kube.Class{kube.Transient, kube.Untrusted, kube.Forbidden}, kube.Classify(err)) ||
		errors.Is(err, clusters.ErrUnknown) || errors.Is(err, clusters.ErrUnusable) ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// AwaitKind is FindKind for an apply: it waits until the kind is installed.
func (run *Run) AwaitKind(ctx context.Context, m lifecycle.Manager, cluster string, kind schema.GroupKind, version string) (*upjet.Kind, error) {
	var found *upjet.Kind
	var unread error
	_, err := m.Waiter.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		node := &readiness.Node{Title: fmt.Sprintf("The kind %s in cluster %q", kind, cluster), Verdict: readiness.ReadyVerdict()}
		if found, unread = run.readKind(ctx, view, cluster, kind, version); IsNotInstalled(unread) || IsUnknown(unread) {
			node.Verdict = readiness.FromError(unread)
			// A watch on CRDs would download all of them.
			node.PollAt(time.Now().Add(time.Second))
		}
		if IsNotInstalled(unread) {
			node.Hint = "Check the spelling of kind, that its Crossplane provider is installed, and that a ManagedResourceActivationPolicy activates it."
		}
		return node
	})
	return found, cmp.Or(err, unread)
}

func (run *Run) readKind(ctx context.Context, view clusters.View, cluster string, kind schema.GroupKind, version string) (*upjet.Kind, error) {
	store, err := view.Store(ctx, cluster)
	if err != nil {
		return nil, err
	}
	crd, err := run.definitionOf(kind, store, func() (*kube.Object, error) { return readDefinition(ctx, store, kind) })
	if err != nil {
		return nil, fmt.Errorf("looking for the CRD of %s in cluster %q: %w", kind, cluster, err)
	}
	return upjet.ReadKind(crd, version)
}

// definitionOf remembers only a CRD that was found, because a missing one may be installed later in the run.
func (run *Run) definitionOf(kind schema.GroupKind, store kube.Store, read func() (*kube.Object, error)) (crd *kube.Object, err error) {
	entry, _ := run.definitions.LoadOrStore(definitionKey{store, kind}, &definition{})
	d, _ := entry.(*definition)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.crd == nil {
		d.crd, err = read()
	}
	return d.crd, err
}

func servedAs(ctx context.Context, store kube.Store, kind schema.GroupKind) (kube.Type, error) {
	return store.ServedAs(ctx, kube.Type{APIVersion: kind.Group + "/v1", Kind: kind.Kind}) // It ignores the version.
}

// readDefinition guesses the CRD's name first, because the catalog of a large cluster is slow.
func readDefinition(ctx context.Context, store kube.Store, kind schema.GroupKind) (*kube.Object, error) {
	served, err := servedAs(ctx, store, kind)
	if err != nil {
		return nil, err
	}
	crd, err := store.Get(ctx, kube.DefinitionOf(served))
	if kube.Classify(err) != kube.Gone && (err != nil || kube.String(crd.Object, "spec", "names", "kind") == kind.Kind) {
		return crd, err
	}
	catalog, err := store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(catalog.Kinds, func(k kube.CatalogKind) bool { return k.GroupKind() == kind })
	if i < 0 {
		return nil, kube.NotYetf("the cluster's list of APIs does not have it yet")
	}
	crd, err = store.Get(ctx, catalog.Kinds[i].Definition())
	if kube.Classify(err) == kube.Gone {
		return nil, errors.New("no CRD defines it, so it is not a managed resource")
	}
	return crd, err
}

// Suggest returns up to three installed kinds, as the user writes them, that fit from. With a nil from they resemble kind.
// It reads the CRDs of only the few kinds whose names are the closest, and returns nothing if the cluster cannot be asked.
func (run *Run) Suggest(ctx context.Context, m lifecycle.Manager, cluster string, kind schema.GroupKind, from kube.Fields) []string {
	const maxSuggested, maxRead = 3, 20
	ctx, cancel := context.WithTimeout(kube.WithSingleRetry(ctx), lookupTimeout)
	defer cancel()
	store, err := m.Clusters.Store(ctx, cluster)
	if err != nil {
		return nil
	}
	catalog, err := store.Catalog(ctx)
	if err != nil {
		return nil
	}
	candidates := closestKinds(catalog, kind)
	if from == nil {
		candidates = slices.DeleteFunc(candidates, func(k kube.CatalogKind) bool { return likeness(k.Kind, kind.Kind) < 0.5 })
		return kube.MapSlice(candidates[:min(len(candidates), maxSuggested)], func(k kube.CatalogKind) string { return k.GroupKind().String() })
	}
	var kinds []*upjet.Kind
	for _, candidate := range candidates[:min(len(candidates), maxRead)] {
		crd, err := run.definitionOf(candidate.GroupKind(), store, func() (*kube.Object, error) { return store.Get(ctx, candidate.Definition()) })
		if err != nil {
			continue
		}
		if read, err := upjet.ReadKind(crd, ""); err == nil {
			kinds = append(kinds, read)
		}
	}
	return kube.MapSlice(upjet.Suggest(from, kinds), (*upjet.Kind).String)
}

// closestKinds returns the other kinds of managed resource, those whose names are the most like kind's first.
func closestKinds(catalog kube.Catalog, kind schema.GroupKind) []kube.CatalogKind {
	var kinds []kube.CatalogKind
	scores := map[kube.Type]float64{}
	for _, k := range catalog.Kinds {
		if slices.Contains(k.Categories, "managed") && k.GroupKind() != kind {
			kinds = append(kinds, k)
			scores[k.Type] = likeness(k.Kind, kind.Kind) + 2*likeness(k.GroupKind().Group, kind.Group)
		}
	}
	slices.SortStableFunc(kinds, func(a, b kube.CatalogKind) int { return cmp.Compare(scores[b.Type], scores[a.Type]) })
	return kinds
}

// likeness is the share of pairs of adjacent letters that two names have in common, from 0 to 1.
func likeness(a, b string) float64 {
	a, b = " "+strings.ToLower(a)+" ", " "+strings.ToLower(b)+" "
	shared := func(these, in string) (count int) {
		for i := range len(these) - 1 {
			if strings.Contains(in, these[i:i+2]) {
				count++
			}
		}
		return count
	}
	return float64(shared(a, b)+shared(b, a)) / float64(len(a)+len(b)-2)
}
