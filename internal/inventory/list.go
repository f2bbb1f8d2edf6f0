package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

// platform is what the lists have returned.
type platform struct {
	hub      argocd.Hub
	filter   Filter
	objects  map[Kind][]*kube.Object
	gaps     map[Kind]string
	tracking gitops.Index
}

var errNoArgoCD = errors.New("Argo CD does not seem to run there") //nolint:staticcheck // It starts with a name.

// isAbsent tells a system that the platform does not have from one that could not be read.
func isAbsent(err error) bool {
	_, unconnected := errors.AsType[*clusters.NotConfiguredError](err)
	return unconnected || kube.Classify(err) == kube.NotYet || errors.Is(err, errNoArgoCD)
}

func list(ctx context.Context, m lifecycle.Manager, filter Filter) (*platform, error) {
	p := &platform{hub: argocd.NewHub(m), filter: filter, objects: map[Kind][]*kube.Object{}, gaps: map[Kind]string{}}
	// Whatever the filter, Applications show what is tracked by label.
	apps, hubErr := p.applications(ctx)
	if hubErr == nil {
		p.tracking = gitops.NewIndex(p.hub.Namespace, apps)
	}
	for _, kind := range Kinds {
		if !p.needs(kind) {
			continue
		}
		var err error
		switch {
		case kind == Group || kind == ControlPlane:
			p.objects[kind], err = p.inSpace(ctx, kind)
		case kind == Application || isAbsent(hubErr):
			p.objects[kind], err = apps, hubErr
		default:
			p.objects[kind], err = p.onHub(ctx, kind)
		}
		switch {
		case err == nil:
		case !isAbsent(err) || slices.Contains(filter.Kinds, kind):
			return nil, fmt.Errorf("kind %q could not be listed: %w", kind, err)
		case filter.wants(kind):
			p.gaps[kind] = err.Error()
		}
	}
	if hubErr != nil && !isAbsent(hubErr) {
		for kind, objects := range p.objects {
			if len(objects) > 0 && filter.wants(kind) {
				p.gaps[kind] = cmp.Or(p.gaps[kind], "tracking by label could not be checked: "+hubErr.Error())
			}
		}
	}
	return p, nil
}

// needs adds the kinds that the wanted ones follow.
func (p *platform) needs(kind Kind) bool {
	follower, leads := map[Kind]Kind{ApplicationSet: Application, ControlPlane: Registration}[kind]
	return p.filter.wants(kind) || (leads && p.filter.Generated && p.filter.wants(follower))
}

// applications does not take a wrong namespace for an Argo CD that has nothing.
func (p *platform) applications(ctx context.Context) ([]*kube.Object, error) {
	apps, err := p.served(ctx, Application, kinds.Application)
	if err != nil || len(apps) > 0 {
		return apps, err
	}
	if found, err := p.hub.HasProject(ctx, p.hub.Clusters.Snapshot()); err == nil && !found {
		return nil, fmt.Errorf("namespace %q of the hub has no Application and no AppProject, so %w", p.hub.Namespace, errNoArgoCD)
	}
	return apps, nil
}

func (p *platform) onHub(ctx context.Context, kind Kind) ([]*kube.Object, error) {
	switch kind {
	case Registration:
		return p.hub.Registrations(ctx, p.hub.Clusters.Snapshot())
	case Project:
		return p.hub.ListIn(ctx, kinds.AppProject, p.hub.Namespace)
	default:
		return p.served(ctx, kind, kinds.ApplicationSet)
	}
}

// served makes do with Argo CD's own namespace if the others may not be listed, and notes that as a gap.
func (p *platform) served(ctx context.Context, kind Kind, t kube.Type) ([]*kube.Object, error) {
	_, err := p.hub.ListIn(ctx, t, metav1.NamespaceAll)
	if err == nil {
		return p.hub.ListServed(ctx, t)
	}
	if kube.Classify(err) != kube.Forbidden || !p.hub.Transport().Can(clusters.KubernetesRBAC) {
		return nil, err
	}
	if p.filter.wants(kind) {
		p.gaps[kind] = fmt.Sprintf("only namespace %q is listed, because the provider's identity may not list all namespaces", p.hub.Namespace)
	}
	return p.hub.ListIn(ctx, t, p.hub.Namespace)
}

func (p *platform) inSpace(ctx context.Context, kind Kind) ([]*kube.Object, error) {
	view := p.hub.Clusters.Snapshot()
	planes, err := spaces.List(ctx, view, p.filter.Group, "")
	// Any cluster has namespaces, so only the planes show that this one is a Space.
	if kind == ControlPlane || isAbsent(err) {
		return planes, err
	}
	var namespaces []*kube.Object
	if p.filter.Group == "" {
		namespaces, err = view.List(ctx, clusters.Spaces, kube.Query{Type: kube.Namespace})
	} else {
		// An identity that is limited to one group may not list the others.
		var namespace *kube.Object
		ref := clusters.Ref{Cluster: clusters.Spaces, Ref: kube.Namespace.Named("", p.filter.Group)}
		if namespace, err = p.hub.Lifecycle.Read(ctx, ref, ""); namespace != nil {
			namespaces = append(namespaces, namespace)
		}
	}
	return slices.DeleteFunc(slices.Clone(namespaces), func(namespace *kube.Object) bool {
		_, isGroup := spaces.ReadGroup(namespace)
		return !isGroup
	}), err
}
