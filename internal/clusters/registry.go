package clusters

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ErrUnknown means that a connection depends on values that Terraform will only know during apply.
var ErrUnknown = errors.New("the provider's connection depends on values that are not known until apply")

// ErrUnusable marks a connection whose settings or files are wrong.
var ErrUnusable = errors.New("cannot be used")

// Source is one configured connection.
type Source struct {
	Connection kube.Connection
	// FromSecret, if set, replaces Connection with a kubeconfig in another cluster.
	FromSecret *SecretKey
	// Open, if set, replaces Connection with an API that is not Kubernetes' own.
	Open func() (kube.Store, Endpoint, error)
	// Unknown is set while Terraform does not know all of the connection's arguments.
	Unknown bool
}

// Config lists the clusters that the provider was told about.
type Config struct {
	Sources map[string]Source
	// UnknownNames is set while Terraform does not know the name of every cluster block.
	UnknownNames bool
	// Transports has an entry for each cluster that is not reached through a Kubernetes API.
	Transports map[string]Transport
	// HubNamespace is where Argo CD runs.
	HubNamespace string
	// HubNamespaceUnknown is set while Terraform does not know it. HubNamespace is then a placeholder.
	HubNamespaceUnknown bool
	// NoSyncRetries keeps a wait from starting a failed sync again.
	NoSyncRetries bool
	// Cloud is set when the source named Spaces is an upbound block.
	Cloud *CloudAccount
}

// Registry connects to each cluster on first use. It is safe for concurrent use.
type Registry struct {
	config  Config
	direct  map[string]func() (*cluster, error)
	watches kube.Watches
	copies  kube.Copies
	// upContexts maps a source's name to its upContext.
	upContexts sync.Map

	mu      sync.Mutex
	derived map[derivedKey]*cluster
}

// Endpoint is a cluster's address and how to check its certificate. It holds no credential.
type Endpoint struct {
	Server        string
	CACertificate []byte
	Insecure      bool
	ServerName    string
	// Proxied is set if the connection names a proxy.
	Proxied bool
}

type cluster struct {
	store    kube.Store
	endpoint Endpoint
	// config is nil for an API that is not Kubernetes' own.
	config *rest.Config
	// version changes when a derived cluster's connection does.
	version string
}

// NewRegistry returns a registry for config. It reads no file and dials nothing.
func NewRegistry(config Config) *Registry {
	r := &Registry{config: config, direct: map[string]func() (*cluster, error){}, derived: map[derivedKey]*cluster{}}
	for name, source := range config.Sources {
		r.direct[name] = sync.OnceValues(func() (*cluster, error) {
			connected, err := r.connectDirect(name, source)
			if err != nil {
				return nil, fmt.Errorf("the provider's %q connection %w: %w", name, ErrUnusable, err)
			}
			return connected, nil
		})
	}
	return r
}

// Copies holds the copies of all clusters' objects. A write to any Kubernetes API ends them.
func (r *Registry) Copies() *kube.Copies { return &r.copies }

// HubNamespace is where Argo CD runs.
func (r *Registry) HubNamespace() string { return r.config.HubNamespace }

// RetriesFailedSyncs reports whether a wait may start a failed automated sync of Argo CD again.
func (r *Registry) RetriesFailedSyncs() bool { return !r.config.NoSyncRetries }

// NamespaceKnown is false for the hub while Terraform does not know which namespace its objects go to.
func (r *Registry) NamespaceKnown(name string) bool {
	return name != ArgoCD || !r.config.HubNamespaceUnknown
}

func (r *Registry) connectDirect(name string, source Source) (*cluster, error) {
	if source.Open != nil {
		store, endpoint, err := source.Open()
		return &cluster{store: store, endpoint: endpoint}, err
	}
	switch up := r.upContextOf(name); {
	case up.gateway:
		return r.connectGateway(source.Connection, up.cloud != nil)
	case up.plane != nil && name == Spaces:
		return nil, fmt.Errorf("its kubeconfig's context is inside control plane %s, and not at the Space: "+
			"run `up ctx <organization>/<space>`, or set config_context", up.plane)
	}
	return r.connect(source.Connection)
}

func (r *Registry) connect(connection kube.Connection) (*cluster, error) {
	config, err := connection.RESTConfig()
	if err != nil {
		return nil, err
	}
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, fmt.Errorf("reading the connection's certificates: %w", err)
	}
	client.Gateway = connection.Gateway
	client.Explain = connection.Explain
	client.BeforeWrite = r.copies.End
	return &cluster{store: client, config: config, endpoint: Endpoint{
		Server: config.Host, CACertificate: config.CAData, Insecure: config.Insecure, ServerName: config.ServerName,
		Proxied: config.Proxy != nil,
	}}, nil
}

// Check reports whether a name can be used, without dialling. It returns ErrUnknown when only
// apply can tell.
func (r *Registry) Check(name string) error {
	// Follow from_secret to a direct connection. A chain with more steps than there are sources is a cycle.
	for range len(r.config.Sources) + 1 {
		if IsPlane(name) {
			name = Spaces
		}
		served, err := r.source(name)
		from := r.config.Sources[served].FromSecret
		if err != nil || from == nil {
			return err
		}
		name = from.Cluster
	}
	return fmt.Errorf("the from_secret blocks around cluster %q lead in a circle", name)
}

// source returns the name of the connection that serves a cluster other than a control plane.
func (r *Registry) source(name string) (string, error) {
	reserved := slices.Contains(Reserved, name)
	served := name
	if _, own := r.config.Sources[name]; !own && reserved {
		served = Kubernetes
	}
	source, ok := r.config.Sources[served]
	switch {
	case source.Unknown, !ok && !reserved && r.config.UnknownNames:
		return "", ErrUnknown
	case !ok:
		return "", &NotConfiguredError{Name: name, Configured: slices.Sorted(maps.Keys(r.config.Sources))}
	}
	return served, nil
}

// Store returns the API of a cluster. For a control plane it reads the current credentials first.
func (r *Registry) Store(ctx context.Context, name string) (kube.Store, error) {
	return r.Snapshot().Store(ctx, name)
}

// NotConfiguredError says that no connection serves a cluster's name.
type NotConfiguredError struct {
	Name       string
	Configured []string
}

func (e *NotConfiguredError) Error() string {
	const noFallback = "KUBECONFIG, ~/.kube/config and in-cluster settings are never used unasked."
	switch {
	case e.Name == Kubernetes:
		hint := ""
		if len(e.Configured) > 0 {
			hint = fmt.Sprintf("set cluster to one of %q or to a control plane's id, or ", e.Configured)
		}
		return fmt.Sprintf(`the provider has no "kubernetes" connection: %s`+
			`add kubernetes { config_path = "..." } to the provider block, `+
			`or set KUBE_CONFIG_PATH or KUBE_HOST. %s`, hint, noFallback)
	case slices.Contains(Reserved, e.Name):
		return fmt.Sprintf(`the provider has no connection for %[1]q: `+
			`add %[1]s { kubernetes { config_path = "..." } } to the provider block, `+
			`or a top-level kubernetes block if one cluster runs everything. %[2]s`, e.Name, noFallback)
	}
	return fmt.Sprintf(`the provider has no cluster named %q: add a cluster block with that name, `+
		`use one of %q, or name a control plane as "<group>/<name>"`, e.Name, e.Configured)
}
