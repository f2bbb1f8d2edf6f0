package clusters

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var planePath = regexp.MustCompile(`/apis/spaces\.upbound\.io/v1beta1/namespaces/([^/]+)/controlplanes/([^/]+)/k8s$`)

// Locate returns the name of the cluster that the provider reaches at server, or "". It goes by
// the whole URL, because the same name can mean different clusters to Argo CD and to the provider.
func (v View) Locate(ctx context.Context, server string) string {
	server = strings.TrimRight(server, "/")
	candidates := slices.Sorted(maps.Keys(v.registry.direct))
	if match := planePath.FindStringSubmatch(server); match != nil {
		candidates = append(candidates, PlaneID{match[1], match[2]}.String())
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
