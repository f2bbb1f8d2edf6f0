package realspace

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// assumption is something that we expect of Spaces, and that only a real Space can confirm.
type assumption struct {
	text string
	// after names the step that prepares the probe.
	after     string
	cloudOnly bool
	// probe returns what it saw. An error means that it could not tell.
	probe func(*run, context.Context) (held bool, seen string, err error)
}

var assumptions = []assumption{
	{"A 404 names the missing object", mainJob, false, (*run).notFoundNamesObject},
	{"A group keeps labels that are not Upbound's", mainJob, false, (*run).groupKeepsLabels},
	{"A dry run is accepted and changes nothing", mainJob, false, (*run).dryRunChangesNothing},
	{"The Space lists its APIs", mainJob, false, (*run).spaceListsAPIs},
	{"Cloud refuses server-side apply", mainJob, true, (*run).applyIsRefused},
	{"Cloud serves no watch", mainJob, true, (*run).watchIsRefused},
	{"Cloud hides connection secrets", mainJob, true, (*run).connectionSecretIsHidden},
	{"Aggregated discovery passes the router", mainJob, false, (*run).discoveryIsAggregated},
	{"A plane's administrator can read Crossplane's version from its Deployment", mainJob, false, (*run).deploymentShowsVersion},
	{"A plane's status names its class", mainJob, false, (*run).statusNamesClass},
	{"A version is accepted beside a channel other than None", mainJob, false, (*run).versionGoesWithChannel},
	{"A plane's status has no observedGeneration", upgrade, false, (*run).lacksObservedGeneration},
	{"A paused plane stays Ready", pause, false, (*run).readyWhilePaused},
}

const probeLabel = "idp-bridge.io/probe"

func (r *run) groupPath() string { return "/api/v1/namespaces/" + r.group }

func (r *run) planesPath() string {
	return "/apis/" + kinds.ControlPlane.APIVersion + "/namespaces/" + r.group + "/controlplanes"
}

func (r *run) planePath() string { return r.planesPath() + "/" + planeName }

func (r *run) connectionSecretPath() string {
	return r.groupPath() + "/secrets/kubeconfig-" + planeName
}

// sendAbout sends a request once the object at path is known to exist, so that a refusal is about the request alone.
func (r *run) sendAbout(ctx context.Context, path string, req request) (answer, error) {
	if _, err := r.space.read(ctx, path); err != nil {
		return answer{}, err
	}
	return r.space.send(ctx, req)
}

func (r *run) notFoundNamesObject(ctx context.Context) (bool, string, error) {
	got, err := r.sendAbout(ctx, r.groupPath(), get(r.planesPath()+"/absent"))
	return got.code == http.StatusNotFound && kube.String(got.body, "details", "name") == "absent", got.String(), err
}

func labelled(value string) kube.Fields {
	return kube.Fields{"metadata": kube.Fields{"labels": kube.Fields{probeLabel: value}}}
}

func (r *run) groupKeepsLabels(ctx context.Context) (bool, string, error) {
	got, err := r.sendAbout(ctx, r.groupPath(), mergePatch(r.groupPath(), labelled("kept")))
	if err != nil {
		return false, "", err
	}
	group, err := r.space.read(ctx, r.groupPath())
	return kube.String(group, "metadata", "labels", probeLabel) == "kept", got.String(), err
}

func (r *run) dryRunChangesNothing(ctx context.Context) (bool, string, error) {
	got, err := r.sendAbout(ctx, r.planePath(), mergePatch(r.planePath()+"?dryRun=All", labelled("dry")))
	if err != nil {
		return false, "", err
	}
	plane, err := r.space.read(ctx, r.planePath())
	if kube.String(plane, "metadata", "labels", probeLabel) != "" {
		return false, "it was written", err
	}
	return got.ok(), got.String(), err
}

func (r *run) spaceListsAPIs(ctx context.Context) (bool, string, error) {
	got, err := r.sendAbout(ctx, r.groupPath(), get("/apis"))
	isSpaces := func(group kube.Fields) bool { return group["name"] == kinds.ControlPlane.GroupKind().Group }
	return slices.ContainsFunc(kube.Maps(got.body, "groups"), isSpaces), got.String(), err
}

// applyIsRefused applies no field, which is harmless even if the dry run is not honoured.
func (r *run) applyIsRefused(ctx context.Context) (bool, string, error) {
	got, err := r.sendAbout(ctx, r.planePath(), request{
		method: http.MethodPatch, path: r.planePath() + "?dryRun=All&fieldManager=idp-probe", contentType: "application/apply-patch+yaml",
		body: kinds.ControlPlane.Named(r.group, planeName).New().Object,
	})
	return !got.ok(), got.String(), err
}

func (r *run) watchIsRefused(ctx context.Context) (bool, string, error) {
	got, err := r.sendAbout(ctx, r.planePath(), get(r.planesPath()+"?watch=true&timeoutSeconds=1"))
	return got.body["type"] != "ADDED", got.String(), err
}

func (r *run) connectionSecretIsHidden(ctx context.Context) (bool, string, error) {
	if _, err := r.readyPlane(ctx); err != nil {
		return false, "", err
	}
	got, err := r.space.send(ctx, get(r.connectionSecretPath()))
	return !got.ok(), got.String(), err
}

func (r *run) readyPlane(ctx context.Context) (kube.Fields, error) {
	plane, err := r.space.read(ctx, r.planePath())
	if err == nil && conditionOf(plane, "Ready")["status"] != "True" {
		err = errors.New("the plane is not ready")
	}
	return plane, err
}

// planeAPI reaches the plane by the route that the provider takes, and checks that it answers.
func (r *run) planeAPI(ctx context.Context) (api, error) {
	plane := api{r.space.client, r.space.url + r.planePath() + "/k8s"}
	if r.cloud == nil {
		secret, err := r.space.read(ctx, r.connectionSecretPath())
		if err != nil {
			return api{}, err
		}
		connection, err := kube.ConnectionFromKubeconfig(kube.SecretValue(&kube.Object{Object: secret}, "kubeconfig"))
		if err != nil {
			return api{}, err
		}
		if plane, err = newAPI(connection); err != nil {
			return api{}, err
		}
	}
	_, err := plane.read(ctx, "/api/v1")
	return plane, err
}

func (r *run) discoveryIsAggregated(ctx context.Context) (bool, string, error) {
	plane, err := r.planeAPI(ctx)
	if err != nil {
		return false, "", err
	}
	got, err := plane.send(ctx, request{
		method: http.MethodGet, path: "/apis", accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json",
	})
	return got.body["kind"] == "APIGroupDiscoveryList", got.String(), err
}

// crossplane returns the plane's answer about Crossplane's Deployment, and whether an image in it has that version.
func (r *run) crossplane(ctx context.Context, version string) (got answer, hasVersion bool, err error) {
	plane, err := r.planeAPI(ctx)
	if err != nil {
		return answer{}, false, err
	}
	for _, namespace := range []string{"crossplane-system", "upbound-system"} {
		if got, err = plane.send(ctx, get("/apis/apps/v1/namespaces/"+namespace+"/deployments/crossplane")); got.code != http.StatusNotFound {
			break
		}
	}
	return got, slices.ContainsFunc(kube.Maps(got.body, "spec", "template", "spec", "containers"), func(container kube.Fields) bool {
		image, _, _ := strings.Cut(kube.String(container, "image"), "@")
		return strings.HasSuffix(image, ":v"+version) || strings.HasSuffix(image, ":"+version)
	}), err
}

func (r *run) deploymentShowsVersion(ctx context.Context) (bool, string, error) {
	got, hasVersion, err := r.crossplane(ctx, r.fromVersion)
	r.seesVersion = hasVersion
	return hasVersion, got.String(), err
}

func (r *run) statusNamesClass(ctx context.Context) (bool, string, error) {
	plane, err := r.readyPlane(ctx)
	class := kube.String(plane, "status", "class", "current")
	return class != "", fmt.Sprintf("%q", class), err
}

// versionGoesWithChannel asks only admission. What a channel later does to the version is its own business.
func (r *run) versionGoesWithChannel(ctx context.Context) (bool, string, error) {
	if safe, _, err := r.dryRunChangesNothing(ctx); err != nil || !safe {
		return false, "", errors.New("it needs a dry run")
	}
	create := func(channel string) (answer, error) {
		plane := kinds.ControlPlane.Named(r.group, "probe").New()
		plane.Object["spec"] = kube.Fields{"crossplane": kube.Fields{"version": r.fromVersion, "autoUpgrade": kube.Fields{"channel": channel}}}
		return r.space.send(ctx, request{method: http.MethodPost, path: r.planesPath() + "?dryRun=All", contentType: "application/json", body: plane.Object})
	}
	if pinned, err := create("None"); err != nil || !pinned.ok() {
		return false, "", errors.Join(err, fmt.Errorf("a second plane is refused with any channel: %s", pinned))
	}
	got, err := create("Stable")
	return kube.String(got.body, "spec", "crossplane", "version") == r.fromVersion, got.String(), err
}

func (r *run) lacksObservedGeneration(ctx context.Context) (bool, string, error) {
	plane, err := r.space.read(ctx, r.planePath())
	if observed := kube.Value(plane, "status", "observedGeneration"); observed != nil {
		return false, fmt.Sprintf("%v at generation %v", observed, kube.Value(plane, "metadata", "generation")), err
	}
	return true, "absent", err
}

func (r *run) readyWhilePaused(ctx context.Context) (bool, string, error) {
	plane, err := r.space.read(ctx, r.planePath())
	if err == nil && conditionOf(plane, "CrossplaneRunning")["reason"] != "Paused" {
		err = errors.New("the plane has not paused")
	}
	ready := kube.String(conditionOf(plane, "Ready"), "status")
	return ready == "True", "Ready=" + ready, err
}

func conditionOf(obj kube.Fields, kind string) kube.Fields {
	for _, c := range kube.Maps(obj, "status", "conditions") {
		if c["type"] == kind {
			return c
		}
	}
	return nil
}
