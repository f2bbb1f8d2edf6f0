package clusters

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ControlPlane is the type of an Upbound Spaces control plane.
var ControlPlane = kube.Type{APIVersion: "spaces.upbound.io/v1beta1", Kind: "ControlPlane"}

// PlaneGoneError is proof that a control plane, and so everything in it, does not exist.
type PlaneGoneError struct{ ID PlaneID }

func (e *PlaneGoneError) Error() string {
	return fmt.Sprintf("control plane %s does not exist", e.ID)
}

// Unwrap makes a wait treat the plane as something that may yet appear.
func (e *PlaneGoneError) Unwrap() error { return &kube.NotYetError{Reason: e.Error()} }

// plane reads the connection secret through the view, so a wait follows rotated credentials.
func (v View) plane(ctx context.Context, id PlaneID) (*cluster, error) {
	connection, kubeconfig, err := v.planeKubeconfig(ctx, id)
	if err != nil {
		return nil, err
	}
	r := v.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.planes[id]; known != nil && known.kubeconfig == kubeconfig {
		return known, nil
	}
	// The router sits behind the same proxy as the Space.
	if served, err := r.source(Spaces); err == nil {
		connection.ProxyURL = cmp.Or(connection.ProxyURL, r.config.Sources[served].Connection.ProxyURL)
	}
	connected, err := connect(connection)
	if err != nil {
		return nil, fmt.Errorf("the connection secret of control plane %s cannot be used: %w", id, err)
	}
	connected.kubeconfig = kubeconfig
	r.planes[id] = connected
	return connected, nil
}

// PlaneConnection returns the endpoint and credentials in a control plane's connection secret.
func (v View) PlaneConnection(ctx context.Context, id PlaneID) (kube.Connection, error) {
	connection, _, err := v.planeKubeconfig(ctx, id)
	return connection, err
}

func (v View) planeKubeconfig(ctx context.Context, id PlaneID) (kube.Connection, string, error) {
	plane, err := v.Get(ctx, id.Ref())
	if kube.Classify(err) == kube.Gone {
		return kube.Connection{}, "", &PlaneGoneError{id}
	} else if err != nil {
		return kube.Connection{}, "", err
	}
	return v.ConnectionSecret(ctx, plane)
}

// ConnectionSecret reads the connection secret of a ControlPlane, parsed and as text.
func (v View) ConnectionSecret(ctx context.Context, plane *kube.Object) (connection kube.Connection, kubeconfig string, err error) {
	id := PlaneID{plane.GetNamespace(), plane.GetName()}
	named := kube.Map(plane.Object, "spec", "writeConnectionSecretToRef")
	ref := kube.Secret.Named(cmp.Or(kube.String(named, "namespace"), id.Group), kube.String(named, "name"))
	if ref.Name == "" {
		return connection, "", fmt.Errorf("control plane %s has no connection secret: set connection_secret_name, or spec.writeConnectionSecretToRef in its manifest", id)
	}
	secret, err := v.Get(ctx, Ref{Spaces, ref})
	if err == nil {
		kubeconfig = kube.SecretValue(secret, "kubeconfig")
	} else if kube.Classify(err) != kube.Gone {
		return connection, "", err
	}
	if kubeconfig == "" {
		return connection, "", kube.NotYetf("Spaces has not written the kubeconfig of control plane %s to %s yet", id, ref)
	}
	if connection, err = kube.ConnectionFromKubeconfig(kubeconfig); err != nil {
		return connection, "", fmt.Errorf("reading %s: %w", ref, err)
	}
	return connection, kubeconfig, nil
}

// IsGone reports whether err proves that an object, or the control plane that held it, does not exist.
func IsGone(err error) bool {
	_, planeGone := errors.AsType[*PlaneGoneError](err)
	return planeGone || kube.Classify(err) == kube.Gone
}
