package sandbox

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// fleetAgent installs a Cluster's deployments downstream, as Helm would.
type fleetAgent struct {
	downstream *Cluster
	namespace  string
	generation int64
	startsAt   time.Time
	// releases are by the name of their Bundle.
	releases map[string]*helmRelease
}

// helmRelease is what was last installed. Only its keepResources counts when the deployment goes.
type helmRelease struct {
	record        kube.Ref
	objects       []kube.Ref
	keepResources bool
	uninstallAt   time.Time
}

const helmNameAnnotation = "meta.helm.sh/release-name"

func (f *fleetManager) runAgent(ctx context.Context, cluster *fleetCluster) {
	if !cluster.checkedIn() {
		return
	}
	for name, deployment := range cluster.deployments {
		if isDue(deployment.installAt) && deployment.lastObject != "" {
			deployment.writeStatus(ctx, f, cluster.agent.deploy(ctx, name, deployment))
		}
	}
	for name, release := range cluster.agent.releases {
		switch {
		case cluster.deployments[name] != nil:
			release.uninstallAt = time.Time{}
		case release.uninstallAt.IsZero():
			release.uninstallAt = time.Now().Add(fleetAgentLag)
		case isDue(release.uninstallAt) && f.succeeded(ctx, cluster.agent.uninstall(ctx, release)):
			delete(cluster.agent.releases, name)
		}
	}
}

// deploy returns the deployment's status. It is applied at the first call, and ready at the next.
func (a *fleetAgent) deploy(ctx context.Context, name string, d *fleetDeployment) kube.Fields {
	conditions, problem := fleetConditions{}, ""
	err := a.install(ctx, name, d.wanted)
	d.ready = err == nil && d.appliedID == d.wanted.id
	d.appliedID, d.installAt = d.wanted.id, time.Now()
	if d.ready {
		d.installAt = time.Time{}
	} else if err != nil {
		problem, d.installAt = "not installed: "+err.Error(), time.Now().Add(fleetAgentLag)
	}
	// Helm's refusal leaves Deployed true, so no summary counts it as an error.
	conditions.set("Deployed", true, "")
	conditions.set("Monitored", true, "")
	conditions.set("Installed", err == nil, problem)
	conditions.set("Ready", d.ready, problem)
	status := kube.Fields{"appliedDeploymentID": d.appliedID, "syncGeneration": kube.Int(d.wanted.options, "forceSyncGeneration")}
	kube.SetNonZero(status, err == nil, "nonModified")
	kube.SetNonZero(status, d.ready, "ready")
	return conditions.addTo(status)
}

func (a *fleetAgent) install(ctx context.Context, name string, content fleetContent) error {
	objects, err := kube.ParseDocuments(content.manifests)
	if err != nil || len(objects) == 0 {
		return err
	}
	namespace := cmp.Or(kube.String(content.options, "namespace"), "default")
	release := &helmRelease{
		record: kube.Secret.Named(namespace, "sh.helm.release.v1."+name+".v1"), keepResources: kube.Bool(content.options, "keepResources"),
	}
	previous := a.releases[name]
	for _, obj := range objects {
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), namespace))
		kube.SetMetadata(obj, map[string]string{"app.kubernetes.io/managed-by": "Helm"}, map[string]string{
			helmNameAnnotation: name, "meta.helm.sh/release-namespace": namespace, "objectset.rio.cattle.io/id": "default-" + name,
		})
		ref := kube.RefOf(obj)
		release.objects = append(release.objects, ref)
		// Only a first install asks whose an object is.
		live, err := a.downstream.api(ref).Get(ctx, ref.Name, metav1.GetOptions{})
		if err == nil && previous == nil && kube.Annotation(live, helmNameAnnotation) != name && !kube.Bool(content.options, "helm", "takeOwnership") {
			return fmt.Errorf("%s exists and cannot be imported into the current release: invalid ownership metadata", ref)
		}
	}
	record, err := helmRecord(release.record, name, content.manifests)
	if err != nil {
		return err
	}
	if err := a.downstream.PutAs(ctx, "fleetagent", append(objects, record)...); err != nil {
		return err
	}
	a.releases[name] = release
	if previous == nil {
		return nil
	}
	return a.remove(ctx, slices.DeleteFunc(previous.objects, func(ref kube.Ref) bool { return slices.Contains(release.objects, ref) })...)
}

// helmRecord is the Secret in which Helm keeps a release.
func helmRecord(ref kube.Ref, name, manifests string) (*kube.Object, error) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := writer.Write([]byte(toJSON(kube.Fields{"manifest": manifests})))
	err = errors.Join(err, writer.Close())
	record := ref.New()
	record.SetLabels(map[string]string{"owner": "helm", "name": name, "status": "deployed"})
	kube.SetSecretValue(record, "release", base64.StdEncoding.EncodeToString(zipped.Bytes()))
	return record, err
}

// uninstall removes the record last, so a test can tell by it that the agent has finished.
func (a *fleetAgent) uninstall(ctx context.Context, release *helmRelease) error {
	if release.keepResources {
		return a.remove(ctx, release.record)
	}
	return a.remove(ctx, append(release.objects, release.record)...)
}

func (a *fleetAgent) remove(ctx context.Context, refs ...kube.Ref) error {
	for _, ref := range refs {
		if err := a.downstream.Remove(ctx, ref); err != nil {
			return err
		}
	}
	return nil
}
