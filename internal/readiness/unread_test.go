package readiness_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	trackedBucket = `{group: example.com, version: v1, kind: Bucket, namespace: default, name: data}`
	trackedChild  = `{group: argoproj.io, version: v1alpha1, kind: Application, namespace: argocd, name: child}`
	brokenBucket  = `{apiVersion: example.com/v1, kind: Bucket, metadata: {namespace: default, name: data}, spec: {forProvider: {}},
		status: {conditions: [{type: Ready, status: "False"}]}}`
	onHub   = "server: " + kinds.InClusterServer
	onPlane = "server: https://space.invalid/apis/spaces.upbound.io/v1beta1/namespaces/default/controlplanes/prod/k8s"
)

var root = readiness.Target{Ref: clusters.Ref{Cluster: clusters.ArgoCD, Ref: kinds.Application.Named("argocd", "root")}}

type platform struct {
	registry   *clusters.Registry
	hub, spoke *kubetest.Store
}

// newPlatform has a broken Bucket on the hub and in the cluster "spoke", and a control plane without a connection secret yet.
func newPlatform(t *testing.T) platform {
	p := platform{hub: clusterstest.NewHub(t), spoke: clusterstest.NewHub(t)}
	p.registry = clusterstest.Registry(map[string]kube.Store{clusters.Kubernetes: p.hub, "spoke": p.spoke})
	p.hub.Put(brokenBucket)
	p.spoke.Put(brokenBucket)
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	p.hub.Put(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: argocd, name: spoke, labels: {%s: cluster}},
		data: {name: %s, server: %s}}`, kinds.SecretTypeLabel, encode("spoke"), encode(clusterstest.Server("spoke"))))
	p.hub.Put(`{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane, metadata: {namespace: default, name: prod},
		spec: {writeConnectionSecretToRef: {name: prod}}}`)
	p.hub.Put(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: controlplanes.spaces.upbound.io}}`)
	return p
}

func healthyApp(name, destination, resources string) string {
	return fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: %s},
		spec: {destination: {%[2]s}},
		status: {sync: {status: Synced, comparedTo: {destination: {%[2]s}}}, health: {status: Healthy}, resources: [%s]}}`,
		name, destination, resources)
}

// result is the outcome of one check, or "warned" for one that passes with a warning.
func (p platform) result(t *testing.T, target readiness.Target) string {
	tree := target.Check(t.Context(), p.registry.Snapshot())
	if tree.Outcome() == readiness.Ready && len(tree.Unchecked()) > 0 {
		return "warned"
	}
	return tree.Outcome().String()
}

func gatewayError(code int) error {
	return apierrors.NewGenericServerResponse(code, "get", schema.GroupResource{Resource: "namespaces"}, "default", "<html>", 0, true)
}

func TestNoFailedReadLetsABrokenTreePassInSilence(t *testing.T) {
	faults := map[string]struct {
		err  error
		want string
	}{
		"403":                     {kubetest.ErrForbidden, "warned"},
		"an API without the kind": {apierrors.NewMethodNotSupported(schema.GroupResource{}, "get"), "warned"},
		"503":                     {kubetest.ErrUnavailable, "pending"},
		"a reset":                 {io.ErrUnexpectedEOF, "pending"},
		"a gateway's 404":         {gatewayError(http.StatusNotFound), "pending"},
		"a 404 from discovery":    {kube.NotYetf("the cluster does not serve the API"), "pending"},
		"an answer of no use":     {errors.New("the server's answer is not from a Kubernetes API"), "pending"},
	}
	for place, c := range map[string]struct {
		destination, resource string
		match                 kubetest.Match
		inSpoke               bool
	}{
		"a child on the hub":      {onHub, trackedBucket, kubetest.Match{Kind: "Bucket"}, false},
		"a child Application":     {onHub, trackedChild, kubetest.Match{Name: "child"}, false},
		"a child in a spoke":      {"name: spoke", trackedBucket, kubetest.Match{Kind: "Bucket"}, true},
		"the cluster Secrets":     {"name: spoke", trackedBucket, kubetest.Match{Kind: "Secret"}, false},
		"the ControlPlane":        {onPlane, trackedBucket, kubetest.Match{Kind: "ControlPlane"}, false},
		"the connection's Secret": {onPlane, trackedBucket, kubetest.Match{Kind: "Secret"}, false},
	} {
		for name, fault := range faults {
			t.Run(place+"/"+name, func(t *testing.T) {
				p := newPlatform(t)
				p.hub.Put(healthyApp("root", c.destination, c.resource))
				store := p.hub
				if c.inSpoke {
					store = p.spoke
				}
				store.Fail(c.match, fault.err)
				if got := p.result(t, root); got != fault.want {
					t.Errorf("got %s, want %s", got, fault.want)
				}
			})
		}
	}
}

func TestWhereChildrenAreSought(t *testing.T) {
	const configMap = `{version: v1, kind: ConfigMap, namespace: default, name: a}`
	for name, c := range map[string]struct {
		destination, resource string
		arrange               func(platform)
		want                  string
	}{
		"a broken child counts":                     {"name: spoke", trackedBucket, nil, "pending"},
		"so does one that is missing":               {onHub, trackedChild, nil, "pending"},
		"a destination that we have no route to":    {"server: https://other.invalid", trackedBucket, nil, "warned"},
		"unless nothing in it could count":          {"server: https://other.invalid", configMap, nil, "ready"},
		"a remote Application is not on the hub":    {"server: https://other.invalid", trackedChild, nil, "warned"},
		"a plane that has no connection secret yet": {onPlane, trackedBucket, nil, "pending"},
		"a plane of another Space": {onPlane, trackedBucket, func(p platform) {
			p.hub.Remove(kinds.ControlPlane.Named("default", "prod"))
		}, "warned"},
		"a hub without Spaces": {onPlane, trackedBucket, func(p platform) {
			p.hub.StopServing(kinds.ControlPlane)
			p.hub.Remove(kube.DefinitionOf(kinds.ControlPlane))
		}, "warned"},
		"a spoke that only Argo CD can dial": {"name: spoke", trackedBucket, func(p platform) {
			p.spoke.Fail(kubetest.Match{}, &net.OpError{Op: "dial", Err: errors.New("no route to host")})
		}, "warned"},
		"a spoke's Application is judged there, and not by its namesake": {"name: spoke", trackedChild, func(p platform) {
			p.hub.Put(healthyApp("child", onHub, configMap))
			p.spoke.Put(healthyApp("child", onHub, trackedBucket))
		}, "pending"},
		"cluster Secrets are in the controller's namespace": {"name: spoke", trackedBucket, func(p platform) {
			p.hub.Edit(root.Ref.Ref, "status: {controllerNamespace: default}")
		}, "warned"},
		"a child may opt out of its parent's health": {onHub, trackedBucket, func(p platform) {
			p.hub.Edit(kube.RefOf(kubetest.Parse(t, brokenBucket)), `metadata: {annotations: {argocd.argoproj.io/ignore-healthcheck: "true"}}`)
		}, "ready"},
		"a set's Application that a list leaves out": {onHub, strings.Replace(trackedChild, "Application", "ApplicationSet", 1), func(p platform) {
			p.hub.Put(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {namespace: argocd, name: child},
				status: {conditions: [{type: ResourcesUpToDate, status: "True"}], resources: [{name: hidden}]}}`)
			p.hub.Fail(kubetest.Match{Name: "hidden"}, kubetest.ErrForbidden)
		}, "warned"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlatform(t)
			p.hub.Put(healthyApp("root", c.destination, c.resource))
			if c.arrange != nil {
				c.arrange(p)
			}
			if got := p.result(t, root); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAnUnreadableCRDIsNamed(t *testing.T) {
	p := newPlatform(t)
	widget := p.hub.Put(`{apiVersion: example.com/v1, kind: Widget, metadata: {namespace: default, name: a}}`)
	p.hub.Fail(kubetest.Match{Kind: "CustomResourceDefinition"}, kubetest.ErrForbidden)
	tree := readiness.Target{Ref: clusters.RefOf(clusters.Kubernetes, widget)}.Check(t.Context(), p.registry.Snapshot())
	if !strings.Contains(tree.Why(), "its CRD") {
		t.Errorf("got %s: %s", tree.Outcome(), tree.Why())
	}
}

func TestOnlyTheClustersOwnRefusalShowsThatItKnowsUs(t *testing.T) {
	refusal := func(resource, user string) error {
		return apierrors.NewForbidden(schema.GroupResource{Resource: resource}, "default", fmt.Errorf("User %q cannot get it", user))
	}
	for name, c := range map[string]struct {
		err  error
		want readiness.State
	}{
		"its RBAC refuses a known user": {refusal("namespaces", "ci"), readiness.Ready},
		"the request is anonymous":      {refusal("namespaces", "system:anonymous"), readiness.Pending},
		"the Space refuses":             {refusal("controlplanes", "ci"), readiness.Pending},
		"a gateway refuses":             {gatewayError(http.StatusForbidden), readiness.Pending},
	} {
		registry, store := clusterstest.New(t)
		store.Fail(kubetest.Match{}, c.err)
		if got := readiness.APIReachable(clusters.Kubernetes)(t.Context(), registry.Snapshot()).Outcome(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
