package clusters

import (
	"context"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// A derived cluster is one whose connection is read from another cluster: a control plane, or one
// whose kubeconfig is in a Secret. It is read through a View, so a wait follows rotated credentials.

// SecretKey is one key of a Secret.
type SecretKey struct {
	Ref
	Key string
}

// IsDerived reports whether a cluster's connection is read from another cluster. Such a cluster may
// still be starting when its connection first appears.
func (r *Registry) IsDerived(name string) bool {
	return IsPlane(name) || r.config.Sources[name].FromSecret != nil
}

func (v View) kubeconfigIn(ctx context.Context, at SecretKey) (string, error) {
	secret, err := v.Get(ctx, at.Ref)
	if err != nil && kube.Classify(err) != kube.Gone {
		return "", err
	}
	if err != nil || kube.SecretValue(secret, at.Key) == "" {
		return "", kube.NotYetf("%s in cluster %q has no key %q yet", at.Ref, at.Cluster, at.Key)
	}
	return kube.SecretValue(secret, at.Key), nil
}

// OwnKubeconfig returns the kubeconfig that was made for a derived cluster. It is never the run's
// own credential, so it may be given to another system.
func (v View) OwnKubeconfig(ctx context.Context, name string) (string, error) {
	if from := v.registry.config.Sources[name].FromSecret; from != nil {
		return v.kubeconfigIn(ctx, *from)
	}
	id, err := ParsePlaneID(name)
	if err != nil {
		return "", fmt.Errorf("cluster %q has no kubeconfig of its own: "+
			"only a control plane, or a cluster block with from_secret, has one", name)
	}
	plane, err := v.controlPlane(ctx, id)
	if err != nil {
		return "", err
	}
	return v.ConnectionSecret(ctx, plane)
}

// derivedConnection also returns a version: opaque text that changes whenever the connection does.
func (v View) derivedConnection(ctx context.Context, name string) (connection kube.Connection, version string, err error) {
	if id, err := ParsePlaneID(name); err == nil {
		plane, err := v.controlPlane(ctx, id)
		if err != nil {
			return connection, "", err
		}
		return v.PlaneConnection(ctx, plane)
	}
	// A from_secret block that names a control plane means one in the provider's own Space.
	kubeconfig, err := v.InSpace(Spaces).OwnKubeconfig(ctx, name)
	if err != nil {
		return connection, "", err
	}
	connection, err = kube.ConnectionFromKubeconfig(kubeconfig)
	return connection, kubeconfig, err
}

// derived reuses the cluster's client until its connection changes, because watches are shared per client.
func (v View) derived(ctx context.Context, name string) (*cluster, error) {
	connection, version, err := v.derivedConnection(ctx, name)
	if err != nil {
		return nil, err
	}
	r := v.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.derived[name]; known != nil && known.version == version {
		return known, nil
	}
	connected, err := connect(connection)
	if err != nil {
		return nil, fmt.Errorf("the connection to cluster %q %w: %w", name, ErrUnusable, err)
	}
	connected.version = version
	r.derived[name] = connected
	return connected, nil
}
