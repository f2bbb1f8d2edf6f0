package clusters

import (
	"fmt"
	"os"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// CloudAccount is who the provider is in Upbound Cloud, where control planes are reached with the Space's credential.
type CloudAccount struct {
	Organization string
	// Token is empty if the up program logs in with a profile.
	Token string
	// Exchange logs in with another token of the organization. It is nil where the up program logs in.
	Exchange func(token string) (kube.TokenSource, error)
}

// upContext says where in Upbound a connection leads. It is zero for an ordinary cluster, such as a Space's host.
type upContext struct {
	// gateway is set for the API of a Space, whose server is also the router to its control planes.
	gateway bool
	// cloud is set if that Space is in Upbound Cloud, or is connected to it.
	cloud *CloudAccount
	// plane is set in place of those for a kubeconfig from `up ctx` that leads into a control plane.
	plane *PlaneID
}

// Cloud is nil unless the provider's Space is in Upbound Cloud. It may read a kubeconfig, and dials nothing.
func (r *Registry) Cloud() *CloudAccount { return r.upContextOf(Spaces).cloud }

// IsCloudSpace reports whether a cluster is a Space in Upbound Cloud. Its control planes are not.
func (r *Registry) IsCloudSpace(name string) bool { return r.upContextOf(name).cloud != nil }

func (r *Registry) upContextOf(name string) upContext {
	if name == Spaces && r.config.Cloud != nil {
		return upContext{gateway: true, cloud: r.config.Cloud}
	}
	served, err := r.source(name)
	if err != nil {
		return upContext{}
	}
	cached, _ := r.upContexts.Load(served)
	found, known := cached.(upContext)
	if !known {
		// A failure is not remembered, as this run may yet write the file. Connecting reports it.
		if found, err = readUpContext(r.config.Sources[served].Connection); err == nil {
			r.upContexts.Store(served, found)
		}
	}
	return found
}

// readUpContext knows a kubeconfig from `up ctx` by the extension on its context.
func readUpContext(connection kube.Connection) (upContext, error) {
	extension, err := connection.ContextExtension("spaces.upbound.io/space")
	if err != nil || extension == nil {
		return upContext{}, err
	}
	config, err := connection.RESTConfig()
	if err != nil {
		return upContext{}, err
	}
	if id, isPlane := PlaneAt(config.Host); isPlane {
		return upContext{plane: &id}, nil
	}
	organization := kube.String(extension, "spec", "cloud", "organization")
	if organization == "" {
		return upContext{gateway: true}, nil
	}
	account := &CloudAccount{Organization: organization, Token: os.Getenv("UP_TOKEN")}
	if config.ExecProvider != nil {
		for _, variable := range config.ExecProvider.Env {
			if variable.Name == "UP_TOKEN" {
				account.Token = variable.Value
			}
		}
	}
	return upContext{gateway: true, cloud: account}, nil
}

// As returns a View that enters control planes with a login from CloudAccount.Exchange. It reads the Space as before.
func (v View) As(login kube.TokenSource) View {
	v.login = login
	return v
}

// These follow a 403 from Upbound Cloud.
const (
	spaceRights = "In Upbound Cloud, only the token of an owner or admin of the organization creates groups. " +
		"Any other needs its team bound to the group, as idp_spaces_role_binding does, with a role that allows this"
	planeRights = "In Upbound Cloud, rights in a control plane come from the role that the token's team has in group %s, " +
		"which idp_spaces_role_binding sets. Even an admin is not cluster-admin"
)

func explainingForbidden(rights string) func(error) error {
	return func(err error) error {
		if kube.Classify(err) == kube.Forbidden {
			return fmt.Errorf("%w. %s", err, rights)
		}
		return err
	}
}
