package clusters

import "cmp"

// InSpace returns a View that looks for control planes in the named cluster, and not in the provider's Space.
func (v View) InSpace(cluster string) View {
	v.otherSpace = cluster
	return v
}

// space names the cluster that holds the control planes.
func (v View) space() string { return cmp.Or(v.otherSpace, Spaces) }

// inCloud reports whether that cluster is a Space in Upbound Cloud.
func (v View) inCloud() bool { return v.registry.IsCloudSpace(v.space()) }

// spaceSource is the configured connection to that cluster.
func (v View) spaceSource() Source {
	served, _ := v.registry.source(v.space()) // Callers have already read a ControlPlane, which fails without this connection.
	return v.registry.config.Sources[served]
}
