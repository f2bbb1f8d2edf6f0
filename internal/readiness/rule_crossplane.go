package readiness

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// crossplaneSettings are configuration: Crossplane writes no readiness for them.
var crossplaneSettings = []string{
	"Composition", "CompositionRevision", "EnvironmentConfig", "DeploymentRuntimeConfig", "ControllerConfig", "ImageConfig",
	"StoreConfig", "ProviderConfig", "ClusterProviderConfig", "ProviderConfigUsage", "ClusterProviderConfigUsage",
}

func crossplaneRule(group, kind string, obj *kube.Object) rule {
	ecosystem := strings.HasSuffix(group, ".crossplane.io") || strings.HasSuffix(group, ".upbound.io")
	judge := crossplaneCoreRule(group, kind)
	switch {
	case ecosystem && slices.Contains(crossplaneSettings, kind) && !IsManagedResource(obj):
		return rule{judge: exists}
	case judge != nil:
		return rule{judge: judge, children: packageChildren, alwaysCounts: true}
	case IsManagedResource(obj) || isComposed(obj):
		return rule{judge: judgeReconciled, children: compositionChildren, alwaysCounts: true}
	}
	return rule{}
}

func crossplaneCoreRule(group, kind string) func(*kube.Object) Verdict {
	switch kind + "." + group {
	case "Provider.pkg.crossplane.io", "Configuration.pkg.crossplane.io", "Function.pkg.crossplane.io",
		"Controller.pkg.upbound.io", "RemoteConfiguration.pkg.upbound.io", "AddOn.pkg.upbound.io":
		return judgePackage
	case "ProviderRevision.pkg.crossplane.io", "ConfigurationRevision.pkg.crossplane.io", "FunctionRevision.pkg.crossplane.io",
		"ControllerRevision.pkg.upbound.io", "RemoteConfigurationRevision.pkg.upbound.io", "AddOnRevision.pkg.upbound.io":
		return judgeRevision
	case "CompositeResourceDefinition.apiextensions.crossplane.io", "ManagedResourceDefinition.apiextensions.crossplane.io":
		return judgeDefinition
	case "Operation.ops.crossplane.io":
		return judgeCrossplaneOperation
	case "CronOperation.ops.crossplane.io":
		return judgeOperationSource("Scheduling")
	case "WatchOperation.ops.crossplane.io":
		return judgeOperationSource("Watching")
	}
	return nil
}

// IsManagedResource reports whether obj stands for something outside the cluster. Such kinds live
// in any API group, so they are known by their shape.
func IsManagedResource(obj *kube.Object) bool {
	return kube.Map(obj.Object, "spec", "forProvider") != nil
}

// isComposed recognises composites and claims.
func isComposed(obj *kube.Object) bool {
	spec := kube.Map(obj.Object, "spec")
	for _, field := range []string{"resourceRefs", "compositionRef", "compositionUpdatePolicy"} {
		if spec[field] != nil || kube.Value(spec, "crossplane", field) != nil {
			return true
		}
	}
	// A composite for which no Composition can be selected has only its Synced condition. Other kinds use the same
	// reasons, but a composite never reports success without a Ready condition.
	reason := conditionOf(obj, "Synced").reason
	return spec["compositeDeletePolicy"] != nil || reason == "ReconcileError" || reason == "ReconcilePaused" ||
		(reason == "ReconcileSuccess" && conditionOf(obj, "Ready").present())
}

func pausedByAnnotation(obj *kube.Object) bool {
	return kube.Annotation(obj, "crossplane.io/paused") == "true"
}

var pausedVerdict = waitingf("paused").Terminal().WithHint("Remove the annotation crossplane.io/paused.")

// judgeReconciled serves managed resources, composites and claims. Ready=True alone is not enough:
// it survives a failed update.
func judgeReconciled(obj *kube.Object) Verdict {
	synced := conditionOf(obj, "Synced")
	async := conditionOf(obj, "LastAsyncOperation")
	switch {
	case pausedByAnnotation(obj):
		return pausedVerdict
	case synced.is(isFalse) && synced.reason == "ReconcilePaused":
		// Not terminal: removing the annotation does not raise the generation, so this may be left over.
		return synced.verdict().FailAfter(ShortGrace).WithHint("Check that spec.managementPolicies is not empty.")
	case synced.is(isFalse) && strings.Contains(synced.message, "cannot determine creation result"):
		return synced.verdict().Terminal().
			WithHint("Check whether the external resource exists, then remove the annotation crossplane.io/external-create-pending.")
	case synced.is(isFalse) && strings.Contains(synced.message, "cannot resolve references"):
		return synced.verdict() // Routine for as long as the referenced resource takes to build.
	case synced.is(isFalse) && RejectsPolicies(synced.message):
		return synced.verdict().FailAfter(ShortGrace).
			WithHint("Upgrade the Crossplane provider, or start it with --enable-management-policies. Until then it does nothing with this object.")
	case synced.is(isFalse) && RefusesReplacement(synced.message):
		// Not terminal: Upjet gives this condition no generation, so it may be about a spec that has been corrected.
		return synced.verdict().FailAfter(LongGrace).WithHint("Crossplane never replaces a resource. Undo the change of that field.")
	case synced.is(isFalse):
		return synced.verdict().FailAfter(LongGrace)
	case async.is(isFalse):
		return async.verdict().FailAfter(LongGrace)
	}
	if running, ok := firstWith(obj, isFalse, "AsyncOperation"); ok {
		return running.verdict()
	}
	// Provider code sets Ready, and may leave an old observedGeneration on it. Only Synced's is reliable.
	if ready := conditionOf(obj, "Ready"); ready.status != isTrue || (ready.stale && !IsManagedResource(obj)) {
		return ready.verdict()
	}
	return allTrue(obj, "Synced")
}

// RejectsPolicies reports whether a condition's message says that the provider lacks the object's management policies.
func RejectsPolicies(message string) bool {
	return strings.Contains(message, "`spec.managementPolicies` is set to")
}

// RefusesReplacement reports whether a condition's message is Upjet's refusal of a change that needs a new resource.
func RefusesReplacement(message string) bool {
	ofEachEngine := []string{"requires replacing it", "require resource replacement", "lifecycle.prevent_destroy"}
	return slices.ContainsFunc(ofEachEngine, func(words string) bool { return strings.Contains(message, words) })
}

func compositionChildren(w *walk, parent *Node) {
	spec := kube.Map(parent.Object.Object, "spec")
	ref := func(fields kube.Fields) clusters.Ref {
		return clusters.Ref{Cluster: parent.Ref.Cluster, Ref: kube.Type{APIVersion: kube.String(fields, "apiVersion"), Kind: kube.String(fields, "kind")}.
			Named(cmp.Or(kube.String(fields, "namespace"), parent.Ref.Namespace), kube.String(fields, "name"))}
	}
	if composite := ref(kube.Map(spec, "resourceRef")); composite.Name != "" {
		w.addChild(parent, composite, required)
	}
	for _, fields := range append(kube.Maps(spec, "resourceRefs"), kube.Maps(spec, "crossplane", "resourceRefs")...) {
		if composed := ref(fields); composed.Name != "" && composed.Type != kube.Secret {
			w.addChild(parent, composed, optional)
		}
	}
}

func judgePackage(obj *kube.Object) Verdict {
	installed := conditionOf(obj, "Installed")
	healthy := conditionOf(obj, "Healthy")
	wanted := kube.String(obj.Object, "spec", "package")
	current := kube.String(obj.Object, "status", "currentIdentifier")
	switch {
	case installed.is(isFalse) && installed.reason == "InactivePackageRevision" &&
		kube.String(obj.Object, "spec", "revisionActivationPolicy") == "Manual":
		return installed.verdict().WithHint("Activation is manual: set the revision's spec.desiredState to Active.")
	case installed.is(isFalse) && installed.message != "":
		return installed.verdict().FailAfter(LongGrace)
	case !installed.is(isTrue):
		return installed.verdict()
	case wanted != current:
		// Crossplane 1.20 keeps the old conditions when the package changes.
		return waitingf("still runs %q, not %q", current, wanted)
	case healthy.is(isFalse):
		return unhealthyPackage(healthy)
	}
	return allTrue(obj, "Healthy")
}

// unhealthyPackage sets no grace while dependencies install, which can take longer than any grace for a family of providers.
func unhealthyPackage(health condition) Verdict {
	if strings.Contains(health.message, "missing dependencies") {
		return health.verdict().WithHint("Crossplane installs them one by one. If one never comes, see the conditions of the Lock named lock.")
	}
	return health.verdict().FailAfter(LongGrace)
}

// packageChildren adds a package's revision, which holds the detailed message.
func packageChildren(w *walk, pkg *Node) {
	if name := kube.String(pkg.Object.Object, "status", "currentRevision"); name != "" && pkg.State != Ready {
		revision := kube.Type{APIVersion: pkg.Ref.APIVersion, Kind: pkg.Ref.Kind + "Revision"}
		w.addChild(pkg, clusters.Ref{Cluster: pkg.Ref.Cluster, Ref: revision.Named("", name)}, optional)
	}
}

func judgeRevision(obj *kube.Object) Verdict {
	if unhealthy, ok := firstWith(obj, isFalse, "RevisionHealthy", "RuntimeHealthy", "Healthy"); ok {
		return unhealthyPackage(unhealthy)
	}
	switch {
	case !conditionOf(obj, "RevisionHealthy").present():
		return allTrue(obj, "Healthy") // Crossplane 1
	case strings.HasSuffix(obj.GetKind(), "ConfigurationRevision"):
		return allTrue(obj, "RevisionHealthy")
	}
	return allTrue(obj, "RevisionHealthy", "RuntimeHealthy")
}

func judgeDefinition(obj *kube.Object) Verdict {
	if established := conditionOf(obj, "Established"); established.reason == "InactiveManagedResource" && !established.is(isTrue) {
		return established.verdict().WithHint("Activate it with a ManagedResourceActivationPolicy.")
	}
	if kube.Map(obj.Object, "spec", "claimNames") != nil {
		return allTrue(obj, "Established", "Offered")
	}
	return allTrue(obj, "Established")
}

func judgeCrossplaneOperation(obj *kube.Object) Verdict {
	if failure, ok := firstWith(obj, isFalse, "Succeeded"); ok {
		return failure.verdict().Terminal()
	}
	return allTrue(obj, "Succeeded")
}

// judgeOperationSource is for the kinds that start Operations. They have no Ready condition, but one that says that they are active.
func judgeOperationSource(activeCondition string) func(*kube.Object) Verdict {
	return func(obj *kube.Object) Verdict {
		switch active, synced := conditionOf(obj, activeCondition), conditionOf(obj, "Synced"); {
		case pausedByAnnotation(obj):
			return pausedVerdict
		case active.is(isFalse) && active.reason == "ScheduleInvalid":
			return active.verdict().Terminal()
		case synced.is(isFalse):
			return synced.verdict().FailAfter(LongGrace)
		}
		return allTrue(obj, activeCondition, "Synced")
	}
}
