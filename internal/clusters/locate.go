package clusters

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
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

// Locate returns the name of the cluster that the provider reaches at server, or "". It goes by
// the whole URL, because the same name can mean different clusters to Argo CD and to the provider.
func (v View) Locate(ctx context.Context, server string) string {
	server = strings.TrimRight(server, "/")
	candidates := slices.Sorted(maps.Keys(v.registry.direct))
	if id, isPlane := PlaneAt(server); isPlane {
		candidates = append(candidates, id.String())
	}
	for _, name := range candidates {
		if known, err := v.Endpoint(ctx, name); err == nil && known.Server == server {
			return name
		}
	}
	return ""
}

// Same reports whether two names lead to one API server.
func (v View) Same(ctx context.Context, a, b string) bool {
	first, errA := v.Endpoint(ctx, a)
	second, errB := v.Endpoint(ctx, b)
	return errA == nil && errB == nil && first.Server == second.Server
}
