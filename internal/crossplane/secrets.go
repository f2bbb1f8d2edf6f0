package crossplane

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// CheckSecrets compares each Secret with Terraform's value while there is one. Upjet reads a missing Secret
// as an empty value, with no error, so each must also have a value before anything may be updated.
// The versions are those to mark the object with.
func (r Resource) CheckSecrets(ctx context.Context, m lifecycle.Manager) (Outcome, SecretVersions, error) {
	if len(r.Spec.Secrets) == 0 {
		return NotNeeded, nil, nil
	}
	if r.From == nil && !r.Control.Exceeds(Observe) {
		compared, err := r.comparedVersions(ctx, m)
		return Unconfirmed, compared, err
	}
	var values map[string]upjet.SecretValue
	if r.From != nil {
		values = r.Kind.SecretValues(r.From)
	}
	outcome, compared := Held, SecretVersions{}
	var problems upjet.Problems
	for _, ref := range r.Spec.Secrets {
		secrets, err := r.secretsOf(ctx, m, ref)
		if err != nil {
			return "", nil, err
		}
		value, known := values[ref.Path]
		if known {
			compared[ref.Path] = versionOf(ref, secrets)
		} else {
			outcome = Unconfirmed
		}
		if fault := r.faultOfSecrets(ref, secrets, value, known); fault != "" {
			problems = append(problems, upjet.Problem{
				Argument: "secret_refs", Summary: fmt.Sprintf("The Secret for %s of %s is not right", ref.Path, r.Ref),
				Detail: fault + ". Crossplane would write what it finds there over the real value. " +
					"Put the real value in the Secret, for example with idp_secret, or correct secret_refs.",
			})
		}
	}
	if len(problems) > 0 {
		return "", nil, problems
	}
	return outcome, compared, nil
}

// faultOfSecrets says what is wrong with the Secrets of one argument, and quotes no value. want counts only if it is known.
func (r Resource) faultOfSecrets(ref upjet.SecretRef, secrets []*kube.Object, want upjet.SecretValue, known bool) string {
	for i, source := range ref.Sources {
		name, secret := r.secretNamed(source), secrets[i]
		if secret == nil {
			return fmt.Sprintf("Cluster %q has no %s", r.Cluster, name)
		}
		entries := map[string]string{}
		for key := range kube.Map(secret.Object, "data") {
			entries[key] = kube.SecretValue(secret, key)
		}
		switch whole := source.Key == ""; {
		case whole && len(entries) == 0:
			return fmt.Sprintf("%s is empty", name)
		case whole && known && !maps.Equal(entries, want.Entries):
			return fmt.Sprintf("%s does not hold exactly Terraform's keys and values", name)
		case whole:
		case entries[source.Key] == "":
			return fmt.Sprintf("%s has no value for the key %q; its keys are %q", name, source.Key, slices.Sorted(maps.Keys(entries)))
		case known && len(want.Items) != len(ref.Sources):
			return fmt.Sprintf("Terraform has %d values, and secret_refs names %d", len(want.Items), len(ref.Sources))
		case known && entries[source.Key] != want.Items[i]:
			return fmt.Sprintf("The key %q of %s holds another value than Terraform has", source.Key, name)
		}
	}
	return ""
}
