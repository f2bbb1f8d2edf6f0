package argocd

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func (h Hub) ownSecret(state Bootstrapped) clusters.Ref {
	return h.SecretRef(state.SecretName, state.RegisteredAt)
}

// ReadBootstrap returns the objects of state that still exist.
func (h Hub) ReadBootstrap(ctx context.Context, state Bootstrapped) (found Written, err error) {
	uid := state.SecretUID
	if !h.Transport().Can(StoredSecrets) || state.External {
		uid = "" // Argo CD's API shows no UID, and another's Secret may be made again at any time.
	}
	if found.Secret, err = h.Read(ctx, h.ownSecret(state), uid); err != nil {
		return Written{}, err
	}
	if found.Secret == nil && state.External {
		others, err := h.sameNameOrURL(ctx, h.Clusters.Snapshot(), state.Name, state.RegisteredAt)
		if err != nil {
			return Written{}, err
		} else if len(others) > 0 {
			found.Secret = others[0]
		}
	}
	if state.ApplicationInGit {
		state.ApplicationUID = ""
	}
	if state.Application != nil {
		found.Application, err = h.Read(ctx, h.Ref(kinds.Application, state.Application.Name), state.ApplicationUID)
	}
	return found, err
}

// FindBootstrap looks for a cluster's registration and bootstrap Application, for an import. After a
// move, known may also hold the Secret's name or its URL.
func (h Hub) FindBootstrap(ctx context.Context, known Bootstrapped) (Written, error) {
	view, cluster, server := h.Clusters.Snapshot(), known.Cluster, known.RegisteredAt
	if server == "" {
		// The name alone finds it where we cannot learn the URL.
		route, _ := h.route(ctx, view, Bootstrap{Cluster: cluster})
		server = route.Server
	}
	var found Written
	if known.SecretName != "" && h.Transport().Can(StoredSecrets) {
		var err error
		if found.Secret, err = h.Read(ctx, h.ownSecret(known), ""); err != nil || found.Secret == nil {
			return Written{}, err
		}
	} else {
		others, err := h.sameNameOrURL(ctx, view, cluster, server)
		if atURL := slices.DeleteFunc(slices.Clone(others), func(secret *kube.Object) bool { return ServerOf(secret) != server }); len(atURL) > 0 {
			others = atURL
		}
		if err != nil || len(others) == 0 {
			return Written{}, err
		}
		if len(others) > 1 {
			return Written{}, fmt.Errorf("both %s and %s register cluster %q: delete the one that is left over", kube.RefOf(others[0]), kube.RefOf(others[1]), cluster)
		}
		found.Secret = others[0]
	}
	apps, err := h.Applications(ctx, view)
	for _, app := range apps {
		if kube.Annotation(app, partOf) == ServerOf(found.Secret) {
			found.Application = app
		}
	}
	return found, err
}
