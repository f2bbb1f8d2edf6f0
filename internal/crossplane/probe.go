package crossplane

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// probeMark holds the name of the managed resource that a probe is for. Later versions must go on reading it.
const probeMark = lifecycle.MarkPrefix + "probe-for"

// probeRef is the same in each run, so that one finds what another has left. The name fits in a label, as providers need.
func probeRef(of clusters.Ref) clusters.Ref {
	const suffix = "-idp-probe"
	if room := validation.LabelValueMaxLength - len(suffix); len(of.Name) > room {
		digest := fmt.Sprintf("-%.4x", sha256.Sum256([]byte(of.Name)))
		of.Name = strings.TrimRight(of.Name[:room-len(digest)], ".-") + digest
	}
	of.Name += suffix
	return of
}

func isProbe(obj *kube.Object) bool { return kube.Annotation(obj, probeMark) != "" }

// probe returns an object with r's whole spec that can only observe. Each look takes a new one, because a status
// may be old, and a provider's cache keeps the first id that it has seen for an object.
func (r Resource) probe(externalName string) *kube.Object {
	d := r.Declaration
	d.Ref, d.Control, d.Spec.ExternalName = probeRef(r.ref()).Ref, Observe, externalName
	obj := d.Object()
	kube.Annotate(obj, probeMark, r.Name)
	return obj
}

// removeProbe returns once a managed resource has no probe. It leaves an object of that name that is not one.
func removeProbe(ctx context.Context, m lifecycle.Manager, of clusters.Ref) error {
	live, err := m.Read(ctx, probeRef(of), "")
	if err != nil || live == nil || kube.Annotation(live, probeMark) != of.Name {
		return err
	}
	return Abandon(ctx, m, of.Cluster, live)
}

// look creates a probe, waits until judge finds it ready, and removes it. It returns the probe as it was last seen,
// even with an error. judge may replace the shared rule's verdict. A patience of zero is that of ctx.
func (r Resource) look(
	ctx context.Context, m lifecycle.Manager, probe *kube.Object, patience time.Duration, judge func(*readiness.Node),
) (seen *kube.Object, err error) {
	if err := removeProbe(ctx, m, r.ref()); err != nil {
		return nil, err
	}
	if err := checkKept(ctx, m, r.Cluster, probe); err != nil {
		return nil, err
	}
	defer r.cleanUp(ctx, m) // A create that fails may have landed all the same.
	created, err := r.createProbe(ctx, m, probe)
	if err != nil {
		return nil, err
	}
	if patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
		m.Waiter.Observe = nil // The caller can do without the answer, so the lack of one must not be reported as a failure.
	}
	target := readiness.Target{Ref: clusters.RefOf(r.Cluster, created), UID: created.GetUID()}
	_, err = m.Waiter.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		node := target.Check(ctx, view)
		if obj := node.Object; obj != nil && obj.GetUID() == target.UID {
			seen = obj
			requireObservation(node)
			judge(node)
		}
		node.Title = "The probe of " + r.String()
		return node
	}, secondLook(m))
	if failure, ok := errors.AsType[*readiness.NotReadyError](err); ok && failure.Tree != nil {
		failure.Tree.Ref = clusters.Ref{} // Otherwise it tells the user to inspect an object that is gone by then.
	}
	return seen, err
}

func (r Resource) createProbe(ctx context.Context, m lifecycle.Manager, probe *kube.Object) (*kube.Object, error) {
	store, err := m.Clusters.Store(ctx, r.Cluster)
	if err != nil {
		return nil, err
	}
	created, err := store.Create(ctx, probe)
	if kube.Classify(err) == kube.Conflict {
		return nil, problem("name", "The probe's name is taken",
			"The proof needs a short-lived %s, and cluster %q has another object of that name. Remove that, or choose another name.",
			kube.RefOf(probe), r.Cluster)
	}
	if err != nil {
		return nil, fmt.Errorf("creating the probe %s in cluster %q: %w", kube.RefOf(probe), r.Cluster, err)
	}
	return created, sameLimits(r.Cluster, probe, created)
}

func (r Resource) cleanUp(ctx context.Context, m lifecycle.Manager) {
	err := ctx.Err()
	if err == nil {
		err = removeProbe(ctx, m, r.ref())
	}
	if err != nil {
		ctx, cancel := lifecycle.ForUndo(ctx)
		defer cancel()
		err = removeProbe(ctx, m, r.ref())
	}
	if err != nil {
		m.Warn(fmt.Sprintf("%s may be left over", probeRef(r.ref())), fmt.Sprintf(
			"It is the probe of %s. The next proof removes it, and so does a destroy. Removing it failed at: %v", r.Ref, err))
	}
}
