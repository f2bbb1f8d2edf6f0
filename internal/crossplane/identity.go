package crossplane

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// These are crossplane-runtime's words. It gives every failure the same reason.
const (
	connectFailed = "connect failed"
	observeFailed = "observe failed"
	doesNotExist  = "external resource does not exist"
)

// proveIdentity returns a probe that has observed the resource, and with Terraform's id if there is one.
func (r Resource) proveIdentity(ctx context.Context, m lifecycle.Manager) (*kube.Object, error) {
	seen, err := r.look(ctx, m, r.probe(r.Spec.ExternalName), 0, r.judgeObserver)
	if err == nil && (r.Mapping.ID == "" || observedID(seen) == r.Mapping.ID) {
		return seen, cmp.Or(r.checkSameAccount(r.From, seen), r.checkSpelling(seen))
	}
	if err != nil && (ctx.Err() != nil || !failsWith(seen, observeFailed)) {
		return nil, err
	}
	finding := fmt.Sprintf("Crossplane finds nothing under the external name %q.", r.Spec.ExternalName)
	if err == nil {
		finding = fmt.Sprintf("Under the external name %q Crossplane finds the id %q, and Terraform's resource has the id %q.",
			r.Spec.ExternalName, observedID(seen), r.Mapping.ID)
	} else if !failsWith(seen, doesNotExist) {
		finding = fmt.Sprintf("Crossplane cannot read what has the external name %q:\n\n  %s",
			r.Spec.ExternalName, strings.Join(strings.Fields(conditionOf(seen, "Synced").Message), " "))
	}
	advice := fmt.Sprintf("Check that the ProviderConfig %q leads to the right account and may read the resource, and that the region or parent is right. "+
		"The Crossplane provider's documentation gives the form of the external name, which goes in external_name.", r.account().name)
	if name := r.findExternalName(ctx, m); name != "" {
		advice = fmt.Sprintf("Another name does lead to Terraform's id. Set:\n\n  external_name = %s", kube.QuoteHCL(name))
	}
	return nil, problem("external_name", r.String()+" does not lead to the cloud resource",
		"%s\n\nNothing was written to the cloud. %s", finding, advice)
}

// checkSameAccount is for AWS, where many ids are plain names that each account may have.
func (r Resource) checkSameAccount(original kube.Fields, probe *kube.Object) error {
	want, got := kube.String(original, "arn"), kube.String(AtProvider(probe), "arn")
	if a, b := accountInARN(want), accountInARN(got); a == "" || b == "" || a == b {
		return nil
	}
	return problem("provider_config", r.String()+" leads to another account",
		"The resource is %s, and through the ProviderConfig %q Crossplane finds %s. Nothing was written to the cloud. "+
			"Set provider_config to one that reaches the resource's account.", want, r.account().name, got)
}

// accountInARN reads arn:partition:service:region:account:resource. The rest may change, as a revision does.
func accountInARN(arn string) string {
	if parts := strings.SplitN(arn, ":", 6); len(parts) == 6 {
		return parts[4]
	}
	return ""
}

// checkSpelling refuses an external name that the provider replaces with its own form, which every plan would take for drift.
func (r Resource) checkSpelling(probe *kube.Object) error {
	name := kube.Annotation(probe, ExternalNameAnnotation)
	if name == r.Spec.ExternalName {
		return nil
	}
	return problem("external_name", "Crossplane has another external name for "+r.String(),
		"It finds the resource under %q, and then rewrites that name, so each plan would replace the managed resource. Set:\n\n  external_name = %s",
		r.Spec.ExternalName, kube.QuoteHCL(name))
}

// findExternalName returns another name under which a probe sees Terraform's id, or "".
func (r Resource) findExternalName(ctx context.Context, m lifecycle.Manager) string {
	tried := map[string]bool{"": true, r.Spec.ExternalName: true}
	for _, name := range append([]string{r.Mapping.ExternalName}, r.Mapping.Guesses...) {
		if tried[name] || r.Mapping.ID == "" || ctx.Err() != nil {
			continue
		}
		tried[name] = true
		seen, err := r.look(ctx, m, r.probe(name), optionalPatience(ctx), giveUpOnError)
		if err == nil && observedID(seen) == r.Mapping.ID {
			return kube.Annotation(seen, ExternalNameAnnotation)
		}
	}
	return ""
}

func failsWith(obj *kube.Object, message string) bool {
	return obj != nil && conditionOf(obj, "Synced").isFalse() && strings.Contains(conditionOf(obj, "Synced").Message, message)
}

// judgeObserver is less patient than the shared rule, because a probe has nothing to build.
func (r Resource) judgeObserver(node *readiness.Node) {
	synced := conditionOf(node.Object, "Synced")
	switch {
	case !synced.isFalse() || node.State == readiness.Failed:
	case failsWith(node.Object, doesNotExist), readiness.RejectsPolicies(synced.Message):
		node.Verdict = node.Terminal()
	case failsWith(node.Object, connectFailed):
		node.Verdict = node.FailAfter(readiness.ShortGrace).WithHint(fmt.Sprintf(
			"Check that the ProviderConfig %q exists and that its credential works. To use another, set provider_config.", r.account().name))
	case node.Grace > 0:
		node.Verdict = node.FailAfter(readiness.ShortGrace)
	}
}

// giveUpOnError is for a look that the run can do without.
func giveUpOnError(node *readiness.Node) {
	if conditionOf(node.Object, "Synced").isFalse() {
		node.Verdict = node.Terminal()
	}
}
