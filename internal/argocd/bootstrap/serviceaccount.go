package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	rbacGroup = "rbac.authorization.k8s.io"
	// madeFor marks the objects that we made, with the hub they serve. Others are used and never deleted.
	madeFor = lifecycle.MarkPrefix + "made-for"
)

// ServiceAccount is Argo CD's identity in a cluster. Empty fields are as in `argocd cluster add`.
type ServiceAccount struct {
	Name, Namespace string
	// ClusterRole is an existing role to bind, for a caller that may not create an all-powerful one.
	ClusterRole string
}

func (s ServiceAccount) account() kube.Ref {
	return kube.Type{APIVersion: "v1", Kind: "ServiceAccount"}.Named(cmp.Or(s.Namespace, "kube-system"), cmp.Or(s.Name, "argocd-manager"))
}

func (s ServiceAccount) tokenSecret() kube.Ref {
	return kube.Secret.Named(s.account().Namespace, s.account().Name+"-long-lived-token")
}

func (s ServiceAccount) token(ctx context.Context, view clusters.View, cluster string) (string, error) {
	secret, err := view.Get(ctx, clusters.Ref{Cluster: cluster, Ref: s.tokenSecret()})
	if err != nil && kube.Classify(err) != kube.Gone {
		return "", err
	}
	if err != nil || kube.SecretValue(secret, "token") == "" {
		return "", kube.NotYetf("%s in cluster %q has no token yet; the cluster's service account token controller fills it", s.tokenSecret(), cluster)
	}
	return kube.SecretValue(secret, "token"), nil
}

// objects are the account, its token and its rights, in the order to create them.
func (s ServiceAccount) objects(registration argocd.Registration) []*kube.Object {
	account := s.account()
	token := s.tokenSecret().New()
	token.Object["type"] = "kubernetes.io/service-account-token"
	kube.Annotate(token, "kubernetes.io/service-account.name", account.Name)
	objects := []*kube.Object{account.New(), token}

	scopes := registration.Namespaces
	if len(scopes) == 0 || registration.ClusterResources {
		scopes = []string{""}
	}
	for _, namespace := range scopes {
		kind, rules := "Role", []kube.Fields{{"apiGroups": []any{"*"}, "resources": []any{"*"}, "verbs": []any{"*"}}}
		if namespace == "" {
			kind, rules = "ClusterRole", append(rules, kube.Fields{"nonResourceURLs": []any{"*"}, "verbs": []any{"*"}})
		}
		roleRef := kube.Fields{"apiGroup": rbacGroup, "kind": "ClusterRole", "name": s.ClusterRole}
		// A binding's role cannot change, so the name says which role it is for.
		bindingName := account.Name + "-" + s.ClusterRole
		if s.ClusterRole == "" {
			role := kube.Type{APIVersion: rbacGroup + "/v1", Kind: kind}.Named(namespace, account.Name+"-role").New()
			kube.SetList(role.Object, rules, "rules")
			objects = append(objects, role)
			roleRef["kind"], roleRef["name"], bindingName = kind, role.GetName(), role.GetName()+"-binding"
		}
		binding := kube.Type{APIVersion: rbacGroup + "/v1", Kind: kind + "Binding"}.Named(namespace, bindingName).New()
		binding.Object["roleRef"] = roleRef
		kube.SetList(binding.Object, []kube.Fields{{"kind": account.Kind, "name": account.Name, "namespace": account.Namespace}}, "subjects")
		objects = append(objects, binding)
	}
	return objects
}

func (r Registrar) accountObjects(ctx context.Context, spec Spec) []*kube.Object {
	if spec.External || r.source(ctx, r.clusters.Snapshot(), spec) != FromServiceAccount {
		return nil
	}
	return spec.Credentials.ServiceAccount.objects(spec.Registration)
}

// dependents ties the account's objects to this hub, so that another hub that registers the same
// cluster uses them and never deletes them.
func (r Registrar) dependents(ctx context.Context, cluster string, objects []*kube.Object) ([]lifecycle.Dependent, error) {
	endpoint, err := r.clusters.Snapshot().Endpoint(ctx, clusters.ArgoCD)
	hub := endpoint.Server + " " + r.hub.Namespace
	return kube.MapSlice(objects, func(obj *kube.Object) lifecycle.Dependent {
		kube.Annotate(obj, madeFor, hub)
		return lifecycle.Dependent{
			Cluster: cluster, Desired: obj, UseExisting: true,
			Ours: func(live *kube.Object) bool { return kube.Annotation(live, madeFor) == hub },
		}
	}), err
}

// provideAccount makes what is missing of the service account, and waits for its token.
func (r Registrar) provideAccount(ctx context.Context, spec Spec) error {
	dependents, err := r.dependents(ctx, spec.Cluster, r.accountObjects(ctx, spec))
	if err != nil || len(dependents) == 0 {
		return err
	}
	for _, dependent := range dependents {
		if err := r.lifecycle.WriteDependent(ctx, dependent); kube.Classify(err) == kube.Forbidden {
			return fmt.Errorf("making Argo CD's service account: %w. "+
				"If this identity may not grant all rights, bind an existing role with credentials.cluster_role", err)
		} else if err != nil {
			return fmt.Errorf("making Argo CD's service account: %w", err)
		}
	}
	token := clusters.Ref{Cluster: spec.Cluster, Ref: spec.Credentials.ServiceAccount.tokenSecret()}
	_, err = r.waiter.Until(ctx, readiness.Target{Ref: token}.Check)
	return err
}

// removeAccount deletes the objects that we made for spec, other than those in keep.
func (r Registrar) removeAccount(ctx context.Context, spec Spec, keep []*kube.Object) error {
	unused := slices.DeleteFunc(r.accountObjects(ctx, spec), func(obj *kube.Object) bool {
		return slices.Contains(kube.MapSlice(keep, kube.RefOf), kube.RefOf(obj))
	})
	dependents, err := r.dependents(ctx, spec.Cluster, unused)
	if err != nil {
		return err
	}
	for _, dependent := range slices.Backward(dependents) {
		if err := r.lifecycle.RemoveDependent(ctx, dependent); err != nil {
			return err
		}
	}
	return nil
}
