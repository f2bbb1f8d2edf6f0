package crossplane

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// comparedMark holds SecretVersions as JSON, from a rehearsal until the take-over. Later versions must go on reading it.
const comparedMark = lifecycle.MarkPrefix + "compared-secrets"

// SecretVersions says, for each sensitive argument, which version of its Secrets held Terraform's value. A digest
// would survive an edit of a Secret's labels, but it would also let a reader of the mark guess at the value.
type SecretVersions map[string]string

// Mark adds the versions to an object that is about to be written. A write without them removes the mark.
func (v SecretVersions) Mark(obj *kube.Object) {
	if len(v) > 0 {
		text, _ := json.Marshal(v) //nolint:errchkjson // A map of strings always encodes.
		kube.Annotate(obj, comparedMark, string(text))
	}
}

// comparedVersions returns those that the live object is marked with.
func (r Resource) comparedVersions(ctx context.Context, m lifecycle.Manager) (SecretVersions, error) {
	live, err := m.Read(ctx, r.ref(), "")
	if err != nil || live == nil || kube.Annotation(live, comparedMark) == "" {
		return SecretVersions{}, err
	}
	var versions SecretVersions
	if err := json.Unmarshal([]byte(kube.Annotation(live, comparedMark)), &versions); err != nil {
		return nil, fmt.Errorf("the annotation %s of %s cannot be read (%w). Remove it with:\n\n  %s", comparedMark, r.Ref, err, r.unmarkCommand())
	}
	return versions, nil
}

// HasCompared reports whether the live object is marked with exactly these versions.
func (r Resource) HasCompared(ctx context.Context, m lifecycle.Manager, versions SecretVersions) (bool, error) {
	marked, err := r.comparedVersions(ctx, m)
	return maps.Equal(marked, versions), err
}

// secretsOf reads the Secrets of one argument, with nil for one that is missing.
func (r Resource) secretsOf(ctx context.Context, m lifecycle.Manager, ref upjet.SecretRef) ([]*kube.Object, error) {
	secrets := make([]*kube.Object, len(ref.Sources))
	for i, source := range ref.Sources {
		var err error
		if secrets[i], err = m.Read(ctx, clusters.Ref{Cluster: r.Cluster, Ref: r.secretNamed(source)}, ""); err != nil {
			return nil, err
		}
	}
	return secrets, nil
}

func (r Resource) secretNamed(source upjet.SecretSource) kube.Ref {
	return kube.Secret.Named(cmp.Or(source.Namespace, r.Namespace), source.Name)
}

func versionOf(ref upjet.SecretRef, secrets []*kube.Object) string {
	var versions []string
	for i, secret := range secrets {
		if secret != nil {
			versions = append(versions, ref.Sources[i].String()+"@"+secret.GetResourceVersion())
		}
	}
	return strings.Join(versions, ",")
}

// CheckSecretsUnchanged refuses a take-over with a Secret that is no longer the one that the rehearsal compared.
// Terraform's value is gone by then, and Crossplane would write the Secret's over the real one.
func (r Resource) CheckSecretsUnchanged(ctx context.Context, m lifecycle.Manager) error {
	if len(r.Spec.Secrets) == 0 {
		return nil
	}
	compared, err := r.comparedVersions(ctx, m)
	if err != nil {
		return err
	}
	var changed []string
	for _, ref := range r.Spec.Secrets {
		if compared[ref.Path] == "" {
			continue
		}
		secrets, err := r.secretsOf(ctx, m, ref)
		if err != nil {
			return err
		}
		if versionOf(ref, secrets) != compared[ref.Path] {
			changed = append(changed, ref.Path)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return problem("secret_refs", "A Secret of "+r.String()+" has changed since the rehearsal",
		"The Secret for %s is no longer the one that held Terraform's value, and Crossplane may write what it holds now over the real value.\n\n"+
			"If Terraform still has the original resource, apply once more with from set, which compares the two again. "+
			"Otherwise make sure that the Secret holds the real value, accept it with this command in cluster %q, and run again:\n\n  %s",
		strings.Join(changed, " and "), r.Cluster, r.unmarkCommand())
}

func (r Resource) unmarkCommand() string {
	command := "kubectl annotate " + strings.ToLower(r.Ref.GroupKind().String()) + " " + r.Name
	if r.Namespace != "" {
		command += " -n " + r.Namespace
	}
	return command + " " + comparedMark + "-"
}
