package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/settings"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func (i *inspection) settings(ctx context.Context) (map[string]string, error) {
	configMap, err := i.view.Get(ctx, i.hub.SettingsRef())
	if err != nil {
		return nil, err
	}
	return kube.StringMap(configMap.Object, "data"), nil
}

// settingsRemedy returns remedy, unless the operator would undo it. Then it asks for operatorEntry in the operator's own object.
func (i *inspection) settingsRemedy(ctx context.Context, remedy, operatorEntry string) string {
	configMap, err := i.view.Get(ctx, i.hub.SettingsRef())
	if err != nil || settings.OperatorInstance(configMap) == "" {
		return remedy
	}
	return fmt.Sprintf("Set %s in spec.extraConfig of ArgoCD %s/%s.", operatorEntry, i.hub.Namespace, settings.OperatorInstance(configMap))
}

// version asks the REST API, or else reads the tag of the application controller's image.
func (i *inspection) version(ctx context.Context) (*version.Version, error) {
	if i.ArgoCDVersion != "" {
		return version.ParseGeneric(i.ArgoCDVersion)
	}
	api, err := i.hub.API(ctx)
	if err != nil {
		return nil, err
	}
	if api != nil {
		text, err := api.Version(ctx)
		if err != nil {
			return nil, err
		}
		return version.ParseGeneric(text)
	}
	for _, kind := range []string{"StatefulSet", "Deployment"} {
		workloads, err := i.view.List(ctx, clusters.ArgoCD, kube.Query{
			Type:      kube.Type{APIVersion: "apps/v1", Kind: kind},
			Namespace: i.hub.Namespace,
			Labels:    "app.kubernetes.io/component=application-controller",
		})
		if err != nil {
			return nil, err
		}
		for _, workload := range workloads {
			for _, container := range kube.Maps(workload.Object, "spec", "template", "spec", "containers") {
				image, _, _ := strings.Cut(kube.String(container, "image"), "@")
				if found, err := version.ParseGeneric(image[strings.LastIndex(image, ":")+1:]); err == nil {
					return found, nil
				}
			}
		}
	}
	return nil, errors.New("no application controller with a version in its image tag was found: set argocd_version")
}

func (i *inspection) podExclusion(ctx context.Context) error {
	running, err := i.version(ctx)
	if err != nil || running.Major() != 3 || running.Minor() < 1 || running.Minor() > 4 {
		return err
	}
	data, err := i.settings(ctx)
	if err != nil {
		return fmt.Errorf("whether Argo CD %s has the Pod exclusion that it needs: %w", running, err)
	}
	if err := kube.CheckYAMLSize(data[settings.ExclusionsKey]); err != nil {
		return fmt.Errorf("reading %s: %w", settings.ExclusionsKey, err)
	}
	var exclusions []settings.Exclusion
	if err := yaml.Unmarshal([]byte(data[settings.ExclusionsKey]), &exclusions); err != nil {
		return fmt.Errorf("%s is not valid: %w", settings.ExclusionsKey, err)
	}
	covers := func(list []string, value string) bool {
		return len(list) == 0 || slices.Contains(list, value) || slices.Contains(list, "*")
	}
	if !slices.ContainsFunc(exclusions, func(e settings.Exclusion) bool { return covers(e.APIGroups, "") && covers(e.Kinds, "Pod") }) {
		severity := Error
		if running.Minor() == 1 {
			severity = Warning // 3.1 has the faulty code too, but no crash has been reported for it.
		}
		remedy := i.settingsRemedy(ctx, "Add a resource_exclusion for kind Pod in idp_argocd_settings, or upgrade to 3.5.",
			settings.ExclusionsKey+" with an item for kind Pod")
		i.report(severity, remedy,
			"The application controller of Argo CD %s can crash on the Pods of a control plane, which stalls every Application.", running)
	}
	return nil
}

func (i *inspection) hubSettings(ctx context.Context) error {
	data, err := i.settings(ctx)
	if kube.Classify(err) == kube.Gone {
		return i.missingSettings(ctx)
	} else if err != nil {
		return err
	}
	tracking := data[settings.TrackingMethodKey]
	// Argo CD 3 tracks by annotation by default. podExclusion reports a version that cannot be read.
	running, err := i.version(ctx)
	if tracking == "" && err == nil && running.Major() >= 3 {
		tracking = "annotation"
	}
	if !strings.HasPrefix(tracking, "annotation") {
		remedy := i.settingsRemedy(ctx, `Set tracking_method = "annotation" in idp_argocd_settings.`, settings.TrackingMethodKey+": annotation")
		i.report(Warning, remedy,
			"Argo CD is not set to track by annotation. Crossplane copies labels to what it composes, and Argo CD then prunes those objects.")
	}
	if data[settings.RespectRBACKey] == "" {
		i.report(Error, i.settingsRemedy(ctx, `Set respect_rbac = "normal" in idp_argocd_settings.`, settings.RespectRBACKey+": normal"),
			"%s is not set, so kinds that a control plane does not let Argo CD list will block its syncs.", settings.RespectRBACKey)
	}
	return nil
}

// missingSettings tells a managed Argo CD, which runs without argocd-cm, from a wrong namespace.
func (i *inspection) missingSettings(ctx context.Context) error {
	switch found, err := i.hub.HasProject(ctx, i.view); {
	case found:
		i.report(Warning, "For Amazon's managed Argo CD, an idp_argocd_settings makes it. Any other Argo CD needs to be installed again.",
			"Namespace %q has no %s, so Argo CD's settings could not be checked.", i.hub.Namespace, argocd.SettingsConfigMap)
	case err == nil, kube.Classify(err) == kube.NotYet:
		i.report(Error, argocd.NotInNamespaceHint, "Argo CD is not in namespace %q, which has no %s and no AppProject.",
			i.hub.Namespace, argocd.SettingsConfigMap)
	default:
		return fmt.Errorf("whether Argo CD is in namespace %q, which has no %s: %w", i.hub.Namespace, argocd.SettingsConfigMap, err)
	}
	return nil
}
