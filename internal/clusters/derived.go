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

// missingKubeconfigError says that the Secret with a cluster's kubeconfig, or its key, does not exist.
type missingKubeconfigError struct{ kube.NotYetError }

func (e *missingKubeconfigError) Unwrap() error { return &e.NotYetError }

// kubeconfigIn reads a kubeconfig. remedy is the next step if it is missing.
func (v View) kubeconfigIn(ctx context.Context, at SecretKey, remedy string) (string, error) {
	missing := func(problem string) error {
		reason := fmt.Sprintf("%s in cluster %q %s. %s", at.Ref.Ref, at.Cluster, problem, remedy)
		return &missingKubeconfigError{kube.NotYetError{Reason: reason}}
	}
	secret, err := v.Get(ctx, at.Ref)
	switch {
	case kube.Classify(err) == kube.Gone:
		return "", missing("does not exist")
	case IsGone(err), IsPlaneDeleting(err):
		// The cause is not wrapped: it is about the plane that holds the Secret, and the cluster in the kubeconfig may live on.
		return "", missing("cannot be read, as " + err.Error())
	case err != nil:
		return "", fmt.Errorf("reading the kubeconfig in %s of cluster %q: %w", at.Ref.Ref, at.Cluster, err)
	case kube.SecretValue(secret, at.Key) == "":
		return "", missing(fmt.Sprintf("has no key %q yet", at.Key))
	}
	return kube.SecretValue(secret, at.Key), nil
}

// OwnKubeconfig returns the kubeconfig that was made for a derived cluster. It is never the run's
// own credential, so it may be given to another system.
func (v View) OwnKubeconfig(ctx context.Context, name string) (string, error) {
	if from := v.registry.config.Sources[name].FromSecret; from != nil {
		return v.kubeconfigIn(ctx, *from, fmt.Sprintf("It holds the kubeconfig of cluster %q: restore it, or give that cluster block "+
			"another connection. If the cluster is gone for good, forget its resources with removed blocks", name))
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

type derivedKey struct {
	name  string
	login kube.TokenSource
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
	if known := r.derived[derivedKey{name, v.login}]; known != nil && known.version == version {
		return known, nil
	}
	connected, err := r.connect(connection)
	if err != nil {
		return nil, fmt.Errorf("the connection to cluster %q %w: %w", name, ErrUnusable, err)
	}
	connected.version = version
	r.derived[derivedKey{name, v.login}] = connected
	return connected, nil
}
