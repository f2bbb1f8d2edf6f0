package sandbox

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// fleetBundle is one folder of a GitRepo, or a Cluster's agent.
type fleetBundle struct {
	fleetWriter
	labels    map[string]string
	spec      kube.Fields
	summary   fleetSummary
	summaryAt time.Time
}

// fleetDeployment is the BundleDeployment of one Bundle on one Cluster.
type fleetDeployment struct {
	fleetWriter
	// wanted is behind staged while the Bundle or the Cluster is paused.
	wanted, staged fleetContent
	// installAt is when the agent next acts.
	installAt time.Time
	appliedID string
	ready     bool
}

// fleetContent is what an agent installs. A change of options alone gives it a new id too.
type fleetContent struct {
	id, manifests string
	options       kube.Fields
}

func (f *fleetManager) setBundle(name string, labels map[string]string, spec kube.Fields) {
	bundle := f.bundles[name]
	if bundle == nil {
		bundle = &fleetBundle{fleetWriter: fleetWriter{ref: kinds.FleetBundle.Named(f.namespace, name)}}
		f.bundles[name] = bundle
	} else {
		// Up to Fleet 0.15, the new observedGeneration comes with the old summary.
		bundle.summaryAt = time.Now().Add(fleetAgentLag)
	}
	bundle.labels, bundle.spec = labels, spec
}

// pruneBundles deletes the Bundles of a GitRepo, apart from those to keep.
func (f *fleetManager) pruneBundles(ctx context.Context, repo string, keep []string) bool {
	for name, bundle := range f.bundles {
		if bundle.labels[fleetKey+"repo-name"] == repo && !slices.Contains(keep, name) && !f.deleteBundle(ctx, name) {
			return false
		}
	}
	return true
}

func (f *fleetManager) deleteBundle(ctx context.Context, name string) bool {
	for _, cluster := range f.clusters {
		if !f.deleteDeployment(ctx, cluster, name) {
			return false
		}
	}
	delete(f.bundles, name)
	return f.succeeded(ctx, f.api.Remove(ctx, kinds.FleetBundle.Named(f.namespace, name)))
}

func (f *fleetManager) deleteDeployment(ctx context.Context, cluster *fleetCluster, bundle string) bool {
	if deployment := cluster.deployments[bundle]; deployment != nil && !f.succeeded(ctx, f.api.Remove(ctx, deployment.ref)) {
		return false
	}
	delete(cluster.deployments, bundle)
	return true
}

func (f *fleetManager) reconcileBundle(ctx context.Context, bundle *fleetBundle) {
	if !bundle.writeObject(ctx, f, bundle.labels, bundle.spec) {
		return
	}
	var summary fleetSummary
	for _, cluster := range f.clusters {
		if !bundle.targets(cluster.live) {
			f.deleteDeployment(ctx, cluster, bundle.ref.Name)
			continue
		}
		summary.count(f.stage(ctx, bundle, cluster))
	}
	if time.Now().After(bundle.summaryAt) {
		bundle.summary = summary
	}
	bundle.writeStatus(ctx, f, bundle.summary.addTo(kube.Fields{"observedGeneration": bundle.generation}, fleetConditions{}))
}

// targets goes by the first target that matches, among the Clusters that the GitRepo allows.
func (b *fleetBundle) targets(cluster *kube.Object) bool {
	matches := func(target kube.Fields) bool {
		name := kube.String(target, "clusterName")
		if target["clusterSelector"] == nil {
			return name == cluster.GetName()
		}
		selector, err := kube.SelectorOf(kube.Map(target, "clusterSelector"))
		return err == nil && selector.Matches(labels.Set(cluster.GetLabels())) && (name == "" || name == cluster.GetName())
	}
	allowed, targets := kube.Maps(b.spec, "targetRestrictions"), kube.Maps(b.spec, "targets")
	first := slices.IndexFunc(targets, matches)
	return (len(allowed) == 0 || slices.ContainsFunc(allowed, matches)) && first >= 0 && !kube.Bool(targets[first], "doNotDeploy")
}

func (b *fleetBundle) content() fleetContent {
	content := fleetContent{options: maps.Clone(b.spec)}
	for _, resource := range kube.Maps(b.spec, "resources") {
		content.manifests += kube.String(resource, "content")
	}
	for _, key := range []string{"resources", "targets", "targetRestrictions", "paused"} {
		delete(content.options, key)
	}
	content.id = "s-" + fleetDigest(content.manifests)[:61] + ":" + fleetDigest(content.options)
	return content
}

func (f *fleetManager) stage(ctx context.Context, bundle *fleetBundle, cluster *fleetCluster) *fleetDeployment {
	name := bundle.ref.Name
	if cluster.deployments[name] == nil {
		cluster.deployments[name] = &fleetDeployment{fleetWriter: fleetWriter{ref: kinds.BundleDeployment.Named(cluster.namespace, name)}}
	}
	d := cluster.deployments[name]
	d.staged = bundle.content()
	paused := kube.Bool(bundle.spec, "paused") || kube.Bool(cluster.live.Object, "spec", "paused")
	if !paused && d.wanted.id != d.staged.id {
		d.wanted, d.installAt = d.staged, time.Now().Add(fleetAgentLag)
	}
	spec := kube.Fields{"stagedDeploymentID": d.staged.id, "stagedOptions": d.staged.options, "options": kube.Fields{}}
	if d.wanted.id != "" {
		spec["deploymentID"], spec["options"] = d.wanted.id, d.wanted.options
	}
	kube.SetNonZero(spec, paused, "paused")
	labels := map[string]string{
		fleetKey + "bundle-name": name, fleetKey + "bundle-namespace": f.namespace, fleetKey + "managed": "true",
		fleetKey + "cluster": cluster.ref.Name, fleetKey + "cluster-namespace": f.namespace,
	}
	maps.Copy(labels, bundle.labels)
	d.writeObject(ctx, f, labels, spec)
	return d
}

// fleetSummary counts deployments by their state.
type fleetSummary struct{ desired, ready, waitApplied, notReady, outOfSync int64 }

func (s *fleetSummary) count(d *fleetDeployment) {
	s.desired++
	switch {
	case d.wanted.id == "" || d.appliedID != d.wanted.id:
		s.waitApplied++
	case !d.ready:
		s.notReady++
	case d.wanted.id != d.staged.id:
		s.outOfSync++
	default:
		s.ready++
	}
}

func (f *fleetManager) summaryOfRepo(name string) (s fleetSummary) {
	for _, bundle := range f.bundles {
		if b := bundle.summary; bundle.labels[fleetKey+"repo-name"] == name {
			s = fleetSummary{s.desired + b.desired, s.ready + b.ready, s.waitApplied + b.waitApplied, s.notReady + b.notReady, s.outOfSync + b.outOfSync}
		}
	}
	return s
}

// addTo also adds the conditions, with a Ready that holds at 0 of 0.
func (s *fleetSummary) addTo(status kube.Fields, conditions fleetConditions) kube.Fields {
	summary, message := kube.Fields{"desiredReady": s.desired, "ready": s.ready}, ""
	for _, state := range []struct {
		field, name string
		count       int64
	}{{"notReady", "NotReady", s.notReady}, {"outOfSync", "OutOfSync", s.outOfSync}, {"waitApplied", "WaitApplied", s.waitApplied}} {
		if state.count > 0 {
			summary[state.field], message = state.count, fmt.Sprintf("%s(%d)", state.name, state.count)
		}
	}
	status["summary"] = summary
	conditions.set("Ready", message == "", message)
	return conditions.addTo(status)
}
