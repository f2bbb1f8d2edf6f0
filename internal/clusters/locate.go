package clusters

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

var planePath = regexp.MustCompile(`/apis/spaces\.upbound\.io/v1beta1/namespaces/([^/]+)/controlplanes/([^/]+)/k8s$`)

// PlaneAt returns the control plane that a router URL names, in whichever Space.
func PlaneAt(server string) (PlaneID, bool) {
	match := planePath.FindStringSubmatch(strings.TrimRight(server, "/"))
	if match == nil {
		return PlaneID{}, false
	}
	return PlaneID{match[1], match[2]}, true
}

// Locate returns the name of the cluster that the provider reaches at server. It goes by the whole URL,
// because the same name can mean different clusters to Argo CD and to the provider. If it finds none,
// obstacles has an error for each cluster that might be the one, and whose address could not be read.
func (v View) Locate(ctx context.Context, server string) (name string, obstacles []error) {
	server = strings.TrimRight(server, "/")
	candidates := slices.Sorted(maps.Keys(v.registry.direct))
	if id, isPlane := PlaneAt(server); isPlane {
		candidates = append(candidates, id.String())
	}
	for _, candidate := range candidates {
		known, err := v.Endpoint(ctx, candidate)
		switch {
		case err == nil && known.Server == server:
			return candidate, nil
		case err != nil && !v.leadsNowhere(ctx, candidate, err):
			obstacles = append(obstacles, fmt.Errorf("the address of cluster %q is not known: %w", candidate, err))
		}
	}
	return "", obstacles
}

// leadsNowhere reports whether err, from connecting to a cluster, means that there is no such cluster to connect to.
func (v View) leadsNowhere(ctx context.Context, name string, err error) bool {
	if _, unconfigured := errors.AsType[*NotConfiguredError](err); unconfigured || IsGone(err) {
		return true
	}
	if kube.Classify(err) != kube.NotYet {
		return false
	}
	if from := v.registry.config.Sources[name].FromSecret; from != nil {
		_, err := v.Get(ctx, from.Ref)
		return err == nil || IsGone(err)
	}
	id, err := ParsePlaneID(name)
	if err != nil {
		return false
	}
	if _, err := v.Get(ctx, id.Ref()); kube.Classify(err) != kube.NotYet {
		return false
	}
	// The connection that stands in for the Space may lead to a cluster without Spaces. A 404 from
	// discovery does not show that, because a gateway can send one.
	_, err = v.Get(ctx, Ref{Cluster: Spaces, Ref: kube.DefinitionOf(id.Ref().Type)})
	return kube.Classify(err) == kube.Gone || kube.Classify(err) == kube.Forbidden
}

// Same reports whether two names lead to one API server.
func (v View) Same(ctx context.Context, a, b string) bool {
	first, errA := v.Endpoint(ctx, a)
	second, errB := v.Endpoint(ctx, b)
	return errA == nil && errB == nil && first.Server == second.Server
}
