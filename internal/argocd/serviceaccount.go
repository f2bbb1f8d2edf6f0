package argocd

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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
func (s ServiceAccount) objects(r Registration) []*kube.Object {
	account := s.account()
	token := s.tokenSecret().New()
	token.Object["type"] = "kubernetes.io/service-account-token"
	kube.Annotate(token, "kubernetes.io/service-account.name", account.Name)
	objects := []*kube.Object{account.New(), token}

	scopes := r.Namespaces
	if len(scopes) == 0 || r.ClusterResources {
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

func (h Hub) accountObjects(ctx context.Context, b Bootstrap) []*kube.Object {
	if b.External || h.source(ctx, h.Clusters.Snapshot(), b) != FromServiceAccount {
		return nil
	}
	return b.Credentials.ServiceAccount.objects(b.Registration)
}

// maker tells this hub's objects from those of another hub that registers the same cluster.
func (h Hub) maker(ctx context.Context) (string, error) {
	endpoint, err := h.Clusters.Snapshot().Endpoint(ctx, clusters.ArgoCD)
	return endpoint.Server + " " + h.HubNamespace, err
}

// provideAccount makes what is missing of the service account. What someone else made is used as it is.
func (h Hub) provideAccount(ctx context.Context, b Bootstrap) error {
	objects := h.accountObjects(ctx, b)
	if len(objects) == 0 {
		return nil
	}
	maker, err := h.maker(ctx)
	if err != nil {
		return err
	}
	store, err := h.Clusters.Store(ctx, b.Cluster)
	if err != nil {
		return err
	}
	for _, obj := range objects {
		kube.Annotate(obj, madeFor, maker)
		live, err := store.Get(ctx, kube.RefOf(obj))
		switch {
		case kube.Classify(err) == kube.Gone:
			_, err = store.Create(ctx, obj)
		case err == nil && kube.Annotation(live, madeFor) == maker:
			_, err = store.Patch(ctx, kube.RefOf(obj), obj.Object)
		}
		if kube.Classify(err) == kube.Forbidden {
			return fmt.Errorf("making Argo CD's service account in cluster %q: %w. If this identity may not grant all rights, bind an existing role with credentials.cluster_role", b.Cluster, err)
		} else if err != nil && kube.Classify(err) != kube.Conflict {
			return fmt.Errorf("making %s in cluster %q: %w", kube.RefOf(obj), b.Cluster, err)
		}
	}
	_, err = h.Until(ctx, readiness.Target{Ref: clusters.Ref{Cluster: b.Cluster, Ref: b.Credentials.ServiceAccount.tokenSecret()}}.Check)
	return err
}

// removeAccount deletes the objects that we made for b, other than those in keep.
func (h Hub) removeAccount(ctx context.Context, b Bootstrap, keep []*kube.Object) error {
	for _, obj := range slices.Backward(h.accountObjects(ctx, b)) {
		ref := clusters.RefOf(b.Cluster, obj)
		if slices.ContainsFunc(keep, func(kept *kube.Object) bool { return kube.RefOf(kept) == ref.Ref }) {
			continue
		}
		live, err := h.Read(ctx, ref, "")
		if err != nil {
			return err
		}
		if maker, err := h.maker(ctx); err != nil {
			return err
		} else if live == nil || kube.Annotation(live, madeFor) != maker {
			continue
		}
		if err := h.Delete(ctx, ref, live.GetUID()); err != nil {
			return err
		}
	}
	return nil
}
