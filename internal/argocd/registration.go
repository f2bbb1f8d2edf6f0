package argocd

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/fnv"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Registration is the declared part of a cluster Secret, without its address and credential.
type Registration struct {
	Name                string
	Labels, Annotations map[string]string
	Project             string
	Namespaces          []string
	ClusterResources    bool
	Shard               *int64
}

// Secret returns the declared fields only.
func (r Registration) Secret(ref kube.Ref) *kube.Object {
	secret := ref.New()
	kube.SetMetadata(secret, r.Labels, r.Annotations)
	kube.Set(secret.Object, "cluster", "metadata", "labels", kinds.SecretTypeLabel)
	kube.SetSecretValue(secret, "name", r.Name)
	kube.SetSecretValue(secret, "project", r.Project)
	kube.SetSecretValue(secret, "namespaces", strings.Join(r.Namespaces, ","))
	if r.ClusterResources {
		kube.SetSecretValue(secret, "clusterResources", "true")
	}
	if r.Shard != nil {
		kube.SetSecretValue(secret, "shard", strconv.FormatInt(*r.Shard, 10))
	}
	return secret
}

// ReadRegistration is the inverse of Secret.
func ReadRegistration(secret *kube.Object) Registration {
	r := Registration{
		Name: kube.SecretValue(secret, "name"), Project: kube.SecretValue(secret, "project"),
		Labels: lifecycle.UserMetadata(secret.GetLabels()), Annotations: userAnnotations(secret),
		ClusterResources: kube.SecretValue(secret, "clusterResources") == "true",
	}
	r.Namespaces = append(r.Namespaces, splitList(kube.SecretValue(secret, "namespaces"))...)
	if shard, err := strconv.ParseInt(kube.SecretValue(secret, "shard"), 10, 64); err == nil {
		r.Shard = &shard
	}
	return r
}

// userAnnotations leaves out the annotations of tools, including the one that Argo CD's API puts on the Secrets that it makes.
func userAnnotations(secret *kube.Object) map[string]string {
	annotations := secret.GetAnnotations()
	if annotations["managed-by"] == "argocd.argoproj.io" {
		delete(annotations, "managed-by")
	}
	return lifecycle.UserMetadata(annotations)
}

// VisibleConfigKey holds, in a cluster Secret that was read through Argo CD's API, the part of its config that the API shows.
const VisibleConfigKey = "visibleConfig"

// ServerOf returns a cluster Secret's URL as Argo CD reads it.
func ServerOf(secret *kube.Object) string {
	return strings.TrimRight(kube.SecretValue(secret, "server"), "/")
}

var eksARN = regexp.MustCompile(`^arn:aws[a-z-]*:eks:[a-z0-9-]+:\d{12}:cluster/[0-9A-Za-z][\w-]*$`)

// IsEKSARN reports whether server names a cluster as Amazon's managed Argo CD does.
func IsEKSARN(server string) bool { return eksARN.MatchString(kube.CleanText(server)) }

// CleanServer is kube.CleanServer for an address that Argo CD is given, which may also be an EKS cluster's ARN.
func CleanServer(server string) (string, error) {
	switch server = kube.CleanText(server); {
	case IsEKSARN(server):
		return server, nil
	case strings.HasPrefix(server, "arn:aws"):
		return "", errors.New("an ARN must be an EKS cluster's, such as arn:aws:eks:eu-west-1:111122223333:cluster/prod")
	}
	return kube.CleanServer(server)
}

// SecretRef refers to the cluster Secret called name. Argo CD's API chooses the name itself, from server.
func (h Hub) SecretRef(name, server string) clusters.Ref {
	if !h.Transport().Can(StoredSecrets) {
		name = RESTSecretName(server)
	}
	return h.Ref(kube.Secret, name)
}

// RESTSecretName is the name of the Secret that Argo CD's API makes for a cluster. An ARN has no host to put in it.
func RESTSecretName(server string) string {
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(server))
	host := server
	if parsed, err := url.Parse(server); err == nil {
		host = strings.ToLower(strings.ReplaceAll(parsed.Hostname(), ":", "-"))
	}
	return fmt.Sprintf("cluster-%s-%d", host, sum.Sum32())
}

var restSecretName = regexp.MustCompile(`^cluster-.*-\d+$`)

// IsRESTSecretName reports whether name has the form that RESTSecretName gives.
func IsRESTSecretName(name string) bool { return restSecretName.MatchString(name) }

// Registrations lists the hub's cluster Secrets by name.
func (h Hub) Registrations(ctx context.Context, view clusters.View) ([]*kube.Object, error) {
	return h.list(ctx, view, kinds.ClusterSecrets(h.Namespace))
}

func (h Hub) list(ctx context.Context, view clusters.View, query kube.Query) ([]*kube.Object, error) {
	query.Namespace = h.Namespace
	objects, err := view.List(ctx, h.Cluster, query)
	if err != nil {
		return nil, fmt.Errorf("listing each %s in namespace %q of the hub: %w", query.Kind, h.Namespace, err)
	}
	return sortedByName(objects), nil
}

func sortedByName(objects []*kube.Object) []*kube.Object {
	return slices.SortedFunc(slices.Values(objects), func(a, b *kube.Object) int { return cmp.Compare(a.GetName(), b.GetName()) })
}

// SameNameOrURL returns the registrations, other than the Secrets named in own, that have this name or URL.
func (h Hub) SameNameOrURL(ctx context.Context, view clusters.View, name, server string, own ...string) ([]*kube.Object, error) {
	// With a thousand registrations, sorting or decoding them all would cost more than the write.
	secrets, err := view.List(ctx, clusters.ArgoCD, kinds.ClusterSecrets(h.Namespace))
	if err != nil {
		return nil, fmt.Errorf("listing the cluster Secrets in namespace %q of the hub: %w", h.Namespace, err)
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	encodedName := encode(name)
	servers := []string{encode(server), encode(server + "/")}
	var matches []*kube.Object
	for _, secret := range secrets {
		data := kube.Map(secret.Object, "data")
		sameName := data["name"] == encodedName
		sameURL := server != "" && slices.Contains(servers, kube.String(data, "server"))
		if (sameName || sameURL) && !slices.Contains(own, secret.GetName()) {
			matches = append(matches, secret)
		}
	}
	return sortedByName(matches), nil
}

// CurrentSameNameOrURL is SameNameOrURL on a shared watch, which saves each registration from listing every Secret.
// The watch may lag, so a match or an error is confirmed with the server.
func (h Hub) CurrentSameNameOrURL(ctx context.Context, name, server string, own ...string) ([]*kube.Object, error) {
	watched, subscription := h.Clusters.Watch()
	defer subscription.Close()
	if others, err := h.SameNameOrURL(ctx, watched, name, server, own...); err == nil && len(others) == 0 {
		return nil, nil
	}
	return h.SameNameOrURL(ctx, h.Clusters.Snapshot(), name, server, own...)
}

// ImplicitRegistration stands for the hub itself, which Argo CD knows without a Secret.
func ImplicitRegistration() *kube.Object {
	secret := kube.Secret.Named("", "").New()
	kube.SetSecretValue(secret, "name", kinds.InClusterName)
	kube.SetSecretValue(secret, "server", kinds.InClusterServer)
	return secret
}
