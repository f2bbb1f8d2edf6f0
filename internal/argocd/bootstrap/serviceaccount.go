package bootstrap

import (
	"cmp"
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const rbacGroup = "rbac.authorization.k8s.io"

// ServiceAccount is Argo CD's identity in a cluster. Empty fields are as in `argocd cluster add`.
type ServiceAccount struct {
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// ClusterRole is an existing role to bind, for a caller that may not create an all-powerful one.
	ClusterRole string `json:"clusterRole,omitempty"`
}

// accountUse is one registration's use of a service account. Its JSON is part of the inventory.
type accountUse struct {
	ServiceAccount
	Cluster string `json:"cluster"`
	// User is the registration's id among the account's users.
	User string `json:"user"`
	// Scopes are the namespaces in which the account has rights. None means the whole cluster.
	Scopes []string `json:"scopes,omitempty"`
}

func useOf(spec Spec, user string) accountUse {
	use := accountUse{ServiceAccount: spec.Credentials.ServiceAccount, Cluster: spec.Cluster, User: user}
	if len(spec.Namespaces) > 0 && !spec.ClusterResources {
		use.Scopes = spec.Namespaces
	}
	return use
}

func (u accountUse) tokenRef() clusters.Ref {
	return clusters.Ref{Cluster: u.Cluster, Ref: u.tokenSecret()}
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
func (u accountUse) objects() []*kube.Object {
	account := u.account()
	token := u.tokenSecret().New()
	token.Object["type"] = "kubernetes.io/service-account-token"
	kube.Annotate(token, "kubernetes.io/service-account.name", account.Name)
	objects := []*kube.Object{account.New(), token}

	scopes := u.Scopes
	if len(scopes) == 0 {
		scopes = []string{""}
	}
	for _, namespace := range scopes {
		kind, rules := "Role", []kube.Fields{{"apiGroups": []any{"*"}, "resources": []any{"*"}, "verbs": []any{"*"}}}
		if namespace == "" {
			kind, rules = "ClusterRole", append(rules, kube.Fields{"nonResourceURLs": []any{"*"}, "verbs": []any{"*"}})
		}
		roleRef := kube.Fields{"apiGroup": rbacGroup, "kind": "ClusterRole", "name": u.ClusterRole}
		// A binding's role cannot change, so the name says which role it is for.
		bindingName := account.Name + "-" + u.ClusterRole
		if u.ClusterRole == "" {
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

func (r Registrar) usesAccount(ctx context.Context, spec Spec) bool {
	return !spec.External && r.source(ctx, r.clusters.Snapshot(), spec) == FromServiceAccount
}
