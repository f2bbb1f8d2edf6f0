package sandbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// What the stand-in writes to a ControlPlane. The real finalizer's name is not published.
const (
	SpacesFinalizer          = "sandbox.idp-bridge.io/provisioner"
	DefaultCrossplaneVersion = "2.1.7-up.2"
)

func (sp *Spaces) reconcile(ctx context.Context, id string) error {
	cached, _, _ := sp.cache.GetByKey(id)
	obj, exists := cached.(*kube.Object)
	if !exists {
		sp.forget(id)
		return nil
	}
	p, b := sp.track(id, obj)
	if obj.GetDeletionTimestamp() != nil {
		return sp.finalize(ctx, id, obj, b)
	}
	if patch := admission(obj, b); len(patch) > 0 {
		return sp.patch(ctx, obj, patch)
	}

	saved, restoreError, err := sp.backupToRestore(ctx, obj)
	if err != nil {
		return err
	}
	b.RestoreError = cmp.Or(b.RestoreError, restoreError)

	remaining := time.Until(p.changedAt.Add(b.ReadyAfter))
	if remaining > 0 {
		sp.queue.AddAfter(id, remaining)
	}
	if remaining > 0 || b.Stuck || b.ProvisioningError != "" || b.RestoreError != "" {
		return sp.setStatus(ctx, obj, unsettledStatus(b, !p.readyAt.IsZero()))
	}
	if p.readyAt.IsZero() {
		if obj.Object["status"] == nil && b.API == OwnAPI {
			return sp.setStatus(ctx, obj, unsettledStatus(b, false))
		}
		if p, err = sp.provision(ctx, id, b); err != nil {
			return err
		}
	}
	if restore := kube.Map(obj.Object, "spec", "restore"); restore != nil && restore["finishedAt"] == nil {
		if p.owned {
			if err := p.api.PutObjects(ctx, saved...); err != nil {
				return err
			}
		}
		return sp.patch(ctx, obj, kube.Fields{"spec": kube.Fields{"restore": kube.Fields{"finishedAt": now()}}})
	}
	if err := sp.setStatus(ctx, obj, provisionedStatus(obj, sp.advance(id, workloadOf(obj), b), b)); err != nil {
		return err
	}
	if remaining := time.Until(p.readyAt.Add(b.SecretAfter)); remaining > 0 {
		sp.queue.AddAfter(id, remaining)
		return nil
	}
	return sp.publish(ctx, id, obj, p, b)
}

func (sp *Spaces) track(id string, obj *kube.Object) (plane, Behaviour) {
	sp.mu.Lock()
	replaced := sp.planes[id] != nil && sp.planes[id].uid != obj.GetUID()
	sp.mu.Unlock()
	if replaced {
		sp.forget(id)
	}
	sp.mu.Lock()
	defer sp.mu.Unlock()
	p := cmp.Or(sp.planes[id], &plane{uid: obj.GetUID(), token: newToken()})
	if p.generation < obj.GetGeneration() {
		p.generation, p.changedAt = obj.GetGeneration(), time.Now()
	}
	sp.planes[id] = p
	return *p, sp.behaviour(id)
}

func (sp *Spaces) forget(id string) {
	sp.mu.Lock()
	p := sp.planes[id]
	delete(sp.planes, id)
	sp.mu.Unlock()
	if p != nil && p.owned {
		p.api.Stop()
	}
}

// admission is what Spaces adds to a ControlPlane that lacks it.
func admission(obj *kube.Object, b Behaviour) kube.Fields {
	patch := kube.Fields{}
	if !slices.Contains(obj.GetFinalizers(), SpacesFinalizer) {
		kube.Set(patch, append(obj.GetFinalizers(), SpacesFinalizer), "metadata", "finalizers")
		kube.Set(patch, "{}", "metadata", "annotations", "internal.spaces.upbound.io/features")
	}
	replaced := b.VersionWithChannel == VersionReplaced && kube.String(obj.Object, "spec", "crossplane", "autoUpgrade", "channel") != "None"
	if given := workloadOf(obj).version; given == "" || (replaced && given != DefaultCrossplaneVersion) {
		kube.Set(patch, DefaultCrossplaneVersion, "spec", "crossplane", "version")
	}
	if kube.String(obj.Object, "spec", "class") == "" {
		kube.Set(patch, "default", "spec", "class")
	}
	return patch
}

func (sp *Spaces) patch(ctx context.Context, obj *kube.Object, patch kube.Fields, subresource ...string) error {
	kube.Set(patch, obj.GetResourceVersion(), "metadata", "resourceVersion")
	return sp.host.Edit(ctx, kube.RefOf(obj), toJSON(patch), subresource...)
}

func (sp *Spaces) provision(ctx context.Context, id string, b Behaviour) (plane, error) {
	var api *Cluster
	var err error
	switch b.API {
	case OwnAPI:
		api, err = sp.startAPI(ctx)
	case SharedAPI:
		api, err = sp.sharedAPI()
	case NoAPI:
	}
	if err != nil {
		return plane{}, err
	}
	sp.mu.Lock()
	defer sp.mu.Unlock()
	p := sp.planes[id]
	p.api, p.owned, p.readyAt = api, b.API == OwnAPI, time.Now()
	return *p, nil
}

func (sp *Spaces) finalize(ctx context.Context, id string, obj *kube.Object, b Behaviour) error {
	if !slices.Contains(obj.GetFinalizers(), SpacesFinalizer) {
		return nil
	}
	if b.StuckDeleting {
		// Ready stays as it was, as it does in Spaces.
		return sp.setStatus(ctx, obj, status{message: "Deleting: waiting for the host namespace"})
	}
	var problems []error
	if secret := sp.connectionSecret(id, obj, ""); secret != nil {
		problems = append(problems, sp.host.Remove(ctx, kube.RefOf(secret)))
	}
	if b.Plugin != PluginOff {
		problems = append(problems, sp.sandbox.Hub.Remove(ctx, kube.RefOf(sp.pluginSecret(id, obj, "", b))))
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	remaining := slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool { return name == SpacesFinalizer })
	return sp.patch(ctx, obj, kube.Fields{"metadata": kube.Fields{"finalizers": remaining}})
}

// publish writes the connection secret, and the plugin's cluster Secret, when their content changes.
func (sp *Spaces) publish(ctx context.Context, id string, obj *kube.Object, p plane, b Behaviour) error {
	secret := sp.connectionSecret(id, obj, p.token)
	if secret == nil {
		return nil
	}
	content := toJSON([]any{secret.Object, b.Plugin})
	if content == p.published {
		return nil
	}
	err := sp.host.PutObjects(ctx, secret)
	if err == nil && b.Plugin != PluginOff {
		err = sp.sandbox.Hub.PutObjects(ctx, sp.pluginSecret(id, obj, p.token, b))
	}
	if err == nil {
		sp.mu.Lock()
		defer sp.mu.Unlock()
		sp.planes[id].published = content
	}
	return err
}

func (sp *Spaces) connectionSecret(id string, obj *kube.Object, token string) *kube.Object {
	name := kube.String(obj.Object, "spec", "writeConnectionSecretToRef", "name")
	if name == "" {
		return nil
	}
	secret := kube.Secret.Named(obj.GetNamespace(), name).New()
	secret.SetLabels(obj.GetLabels())
	kube.SetSecretValue(secret, "kubeconfig", sp.sandbox.Kubeconfig(sp.Endpoint(id), token, ""))
	return secret
}

func (sp *Spaces) pluginSecret(id string, obj *kube.Object, token string, b Behaviour) *kube.Object {
	secret := kube.Secret.Named(ArgoCDNamespace, obj.GetName()).New()
	if b.Plugin == PluginByUID {
		secret.SetName(string(obj.GetUID()))
	}
	secret.SetLabels(obj.GetLabels())
	kube.Set(secret.Object, "cluster", "metadata", "labels", "argocd.argoproj.io/secret-type")
	kube.SetSecretValue(secret, "name", id)
	kube.SetSecretValue(secret, "server", sp.Endpoint(id))
	kube.SetSecretValue(secret, "config", toJSON(kube.Fields{"bearerToken": token, "tlsClientConfig": kube.Fields{"caData": sp.sandbox.pki.bundle}}))
	return secret
}
