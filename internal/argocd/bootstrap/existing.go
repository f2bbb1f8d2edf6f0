package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// This file adopts a cluster Secret whose credential the configuration does not have, and state must not.

// CheckExisting fails unless live, which may be nil, has a config for the source "existing" to keep.
func CheckExisting(spec Spec, live *kube.Object) error {
	server, err := argocd.CleanServer(spec.Server)
	switch {
	case err != nil:
		return err
	case live == nil:
		return errors.New(`the credentials source "existing" keeps the credential of a cluster Secret that was imported or moved, ` +
			`and cannot make a Secret: import the registration, or choose a source such as "token"`)
	case argocd.ServerOf(live) != server:
		return fmt.Errorf(`the credentials source "existing" keeps a credential for %s, which is not sent to another address: `+
			`set server back to that, or choose a source such as "token"`, argocd.ServerOf(live))
	}
	return nil
}

// keepAccess is writeAccess for the source "existing". Argo CD's API shows no config, and keeps it when it is sent none.
func keepAccess(secret, live *kube.Object) {
	kube.SetSecretValue(secret, "config", kube.SecretValue(live, "config"))
	saltIn(live).writeTo(secret)
	for _, mark := range []string{digestAnnotation, proxyMark} {
		if value := kube.Annotation(live, mark); value != "" {
			kube.Annotate(secret, mark, value)
		}
	}
}

// Describe returns the credentials, CA and TLS server name with which a write would leave secret's config as it is.
// They hold nothing secret. The Source is empty if the default for cluster does that.
func (r Registrar) Describe(ctx context.Context, cluster string, secret *kube.Object) Spec {
	if r.hasDefaultAccess(ctx, cluster, secret) {
		return Spec{}
	}
	config := configIn(secret)
	spec := Spec{
		Cluster: cluster, Server: argocd.ServerOf(secret), CACertificate: string(config.TLS.CA), TLSServerName: config.TLS.ServerName,
		Credentials: Credentials{Source: FromNowhere},
	}
	if aws := config.AWS; aws != nil && aws.ClusterName != "" && !argocd.IsEKSARN(spec.Server) {
		spec.Credentials = Credentials{Source: FromAWS, AWS: aws}
	}
	if r.gives(ctx, spec, secret) {
		return spec
	}
	return Spec{Credentials: Credentials{Source: FromExisting}}
}

func (r Registrar) hasDefaultAccess(ctx context.Context, cluster string, secret *kube.Object) bool {
	if r.clusters.Check(cluster) != nil || argocd.IsEKSARN(argocd.ServerOf(secret)) {
		return false
	}
	specs := []Spec{{Cluster: cluster}, {Cluster: cluster, Server: argocd.ServerOf(secret)}}
	return slices.ContainsFunc(specs, func(spec Spec) bool {
		if !r.usesAccount(ctx, spec) {
			return r.gives(ctx, spec, secret)
		}
		// The marks tell, so the cluster need not be asked. Release 0.1 wrote a digest and no inventory.
		made, listed := inventoryOn(secret)
		return len(made.Accounts) > 0 || (!listed && kube.Annotation(secret, digestAnnotation) != "")
	})
}

// gives reports whether spec leads to the address and credential that secret has.
func (r Registrar) gives(ctx context.Context, spec Spec, secret *kube.Object) bool {
	access, err := r.Access(ctx, r.clusters.Snapshot(), spec)
	return err == nil && access.IsIn(secret)
}
