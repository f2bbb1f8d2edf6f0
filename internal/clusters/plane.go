package clusters

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ErrNoConnectionSecret means that a control plane will never have a connection secret for us to read.
var ErrNoConnectionSecret = errors.New("has no connection secret")

// PlaneGoneError is proof that a control plane, and so everything in it, does not exist.
type PlaneGoneError struct{ ID PlaneID }

func (e *PlaneGoneError) Error() string {
	return fmt.Sprintf("control plane %s does not exist", e.ID)
}

// Unwrap makes a wait treat the plane as something that may yet appear.
func (e *PlaneGoneError) Unwrap() error { return &kube.NotYetError{Reason: e.Error()} }

// PlaneDeletingError means that a control plane is being deleted, and everything in it will go with it.
type PlaneDeletingError struct{ ID PlaneID }

func (e *PlaneDeletingError) Error() string {
	return fmt.Sprintf("control plane %s is being deleted", e.ID)
}

// Unwrap makes a wait go on until the plane is gone, or has been made again.
func (e *PlaneDeletingError) Unwrap() error { return &kube.NotYetError{Reason: e.Error()} }

// IsPlaneDeleting reports whether err comes from a control plane that is being deleted.
func IsPlaneDeleting(err error) bool {
	_, deleting := errors.AsType[*PlaneDeletingError](err)
	return deleting
}

// IsGone reports whether err proves that an object, or the control plane that held it, does not exist.
func IsGone(err error) bool {
	_, planeGone := errors.AsType[*PlaneGoneError](err)
	return planeGone || kube.Classify(err) == kube.Gone
}

func (v View) controlPlane(ctx context.Context, id PlaneID) (*kube.Object, error) {
	plane, err := v.Get(ctx, Ref{v.space(), id.Ref().Ref})
	if kube.Classify(err) == kube.Gone {
		return nil, &PlaneGoneError{id}
	}
	if err == nil && plane.GetDeletionTimestamp() != nil {
		return nil, &PlaneDeletingError{id}
	}
	return plane, err
}

// ConnectionSecret returns the kubeconfig that Spaces has written for a ControlPlane.
func (v View) ConnectionSecret(ctx context.Context, plane *kube.Object) (string, error) {
	id := PlaneID{plane.GetNamespace(), plane.GetName()}
	secretRef := kube.Map(plane.Object, "spec", "writeConnectionSecretToRef")
	switch name := kube.String(secretRef, "name"); {
	case v.inCloud():
		return "", fmt.Errorf("control plane %s %w, as it is in Upbound Cloud", id, ErrNoConnectionSecret)
	case name == "":
		return "", fmt.Errorf("control plane %s %w: "+
			"set connection_secret_name, or spec.writeConnectionSecretToRef in its manifest", id, ErrNoConnectionSecret)
	default:
		namespace := cmp.Or(kube.String(secretRef, "namespace"), id.Group)
		at := SecretKey{Ref: Ref{v.space(), kube.Secret.Named(namespace, name)}, Key: "kubeconfig"}
		return v.kubeconfigIn(ctx, at, fmt.Sprintf("It is the connection secret of control plane %s, which Spaces writes once the plane "+
			"is ready. If it was deleted and does not come back, restore it or check the Spaces controller", id))
	}
}

// PlaneConnection reaches a plane with its connection secret. Where there is none that we may read,
// or a ready plane has lost it, it goes through the router with the Space's own credentials, as the up CLI does.
func (v View) PlaneConnection(ctx context.Context, plane *kube.Object) (connection kube.Connection, version string, err error) {
	space := v.spaceSource()
	kubeconfig, err := v.ConnectionSecret(ctx, plane)
	if err == nil {
		connection, err = kube.ConnectionFromKubeconfig(kubeconfig)
		// The router sits behind the same proxy as the Space.
		connection.ProxyURL = cmp.Or(connection.ProxyURL, space.Connection.ProxyURL)
		return connection, kubeconfig, err
	}
	_, missing := errors.AsType[*missingKubeconfigError](err)
	lost := missing && kube.Condition(plane, "Ready")["status"] == "True"
	if !lost && !errors.Is(err, ErrNoConnectionSecret) && kube.Classify(err) != kube.Forbidden {
		return connection, "", err
	}
	connection, routerErr := v.router(ctx)
	switch {
	case kube.Classify(routerErr) == kube.Transient:
		return kube.Connection{}, "", fmt.Errorf("%s; and the router's address cannot be read: %w", err.Error(), routerErr)
	case routerErr != nil:
		return kube.Connection{}, "", fmt.Errorf("%w; and the router's address is not known either: %s", err, routerErr.Error())
	}
	connection.Host += fmt.Sprintf("/apis/%s/namespaces/%s/controlplanes/%s/k8s",
		kinds.ControlPlane.APIVersion, plane.GetNamespace(), plane.GetName())
	version = connection.Host + connection.CACertificate
	switch {
	case v.login != nil:
		connection.Tokens = v.login
	case v.inCloud():
		connection.Explain = explainingForbidden(fmt.Sprintf(planeRights, plane.GetNamespace()))
	}
	if lost {
		connection.Explain = blamingLostSecret(err)
		version += err.Error()
	}
	return connection, version, nil
}

// router returns a connection to the Space's router, with the Space's credential.
func (v View) router(ctx context.Context) (kube.Connection, error) {
	space := v.spaceSource().Connection
	if v.registry.upContextOf(v.space()).gateway {
		endpoint, err := v.Endpoint(ctx, v.space())
		space.Host = endpoint.Server
		return space, err
	}
	published, err := v.Get(ctx, Ref{v.space(), kube.ConfigMap.Named("upbound-system", "ingress-public")})
	if err != nil {
		return kube.Connection{}, err
	}
	host, err := kube.CleanServer(kube.String(published.Object, "data", "ingress-host"))
	return space.Rerouted(host, kube.String(published.Object, "data", "ingress-ca")), err
}

// blamingLostSecret puts the missing connection secret in front of a failure of the router.
func blamingLostSecret(lost error) func(error) error {
	return func(err error) error {
		_, redirected := errors.AsType[*kube.RedirectError](err)
		switch class := kube.Classify(err); {
		case class == kube.Untrusted, class == kube.Forbidden, redirected:
			// Spaces writes the secret a little after a plane turns ready, so a wait goes on.
			return fmt.Errorf("%w; and the router does not accept the Space's credentials in its place: %s", lost, err.Error())
		case class == kube.Transient:
			return fmt.Errorf("%s; and the way through the router fails too: %w", lost.Error(), err)
		default:
			return err
		}
	}
}
