package preflight

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func (i *inspection) connectionSecrets(ctx context.Context) error {
	if i.hub.Clusters.Cloud() != nil {
		return nil // Nothing uses a connection secret there.
	}
	for _, group := range i.Groups {
		planes, err := i.view.List(ctx, clusters.Spaces, kube.Query{Type: kinds.ControlPlane, Namespace: group})
		if err != nil {
			return err
		}
		for _, plane := range planes {
			switch ref := kube.Map(plane.Object, "spec", "writeConnectionSecretToRef"); {
			case ref == nil:
				i.report(Warning, "Set connection_secret_name, or spec.writeConnectionSecretToRef in its manifest.",
					"Control plane %s/%s has no connection secret, which the Spaces plugin and the default credentials of idp_argocd_bootstrap need.",
					group, plane.GetName())
			case kube.String(ref, "namespace") != "" && kube.String(ref, "namespace") != group:
				i.report(Error, "Remove spec.writeConnectionSecretToRef.namespace.",
					"Control plane %s/%s asks for its connection secret in namespace %s, and Spaces supports only the plane's own.",
					group, plane.GetName(), kube.String(ref, "namespace"))
			}
		}
	}
	return nil
}
