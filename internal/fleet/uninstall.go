package fleet

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// previewGitRepoUpdate warns of an edit that can take a deployment away. No wait can make up for this warning:
// Fleet deletes the Bundles of the old paths before it finds out that a new path is misspelled.
func previewGitRepoUpdate(ctx context.Context, m lifecycle.Manager, u lifecycle.Update) {
	var losses []string
	remaining := foldersOf(u.Next)
	if dropped := slices.DeleteFunc(foldersOf(u.Live), func(folder string) bool { return slices.Contains(remaining, folder) }); len(dropped) > 0 {
		losses = append(losses, fmt.Sprintf("It no longer names the paths %q. Fleet uninstalls what they deployed, "+
			"even if a new path is misspelled and nothing takes its place.", dropped))
	}
	if dropsTarget(u.Live, u.Next) {
		losses = append(losses, "A target changes or goes. Fleet uninstalls the workloads from each cluster that no longer matches.")
	}
	if len(losses) == 0 {
		return
	}
	// The agents go by the value that was last deployed, and not by the one in this update.
	advice := "To keep them, set spec.keepResources to true (keep_resources in idp_fleet_git_repo) and apply that alone first."
	if keepsResources(u.Live) {
		if advice = doubtOfKeeping(ctx, m, u.Cluster, u.Live); advice == "" {
			return
		}
	}
	m.Warn(fmt.Sprintf("Updating %s may delete workloads", kube.RefOf(u.Live)), strings.Join(append(losses, advice), " "))
}

// foldersOf returns what Fleet makes Bundles of. spec.bundles takes the place of spec.paths.
func foldersOf(repo *kube.Object) []string {
	folders := kube.MapSlice(kube.Maps(repo.Object, "spec", "bundles"), func(bundle kube.Fields) string {
		return path.Join(kube.String(bundle, "base"), kube.String(bundle, "options"))
	})
	if len(folders) == 0 {
		folders = kube.Strings(repo.Object, "spec", "paths")
	}
	if len(folders) == 0 {
		return []string{"."}
	}
	return kube.MapSlice(folders, func(folder string) string { return path.Join(".", folder) })
}

func dropsTarget(live, next *kube.Object) bool {
	remaining := criteriaOf(next)
	remains := func(t Target) bool {
		return slices.ContainsFunc(remaining, func(other Target) bool { return reflect.DeepEqual(t, other) })
	}
	return !remains(Target{ClusterSelector: new("")}) && slices.ContainsFunc(criteriaOf(live), func(t Target) bool { return !remains(t) })
}

// criteriaOf returns the targets without their names.
func criteriaOf(repo *kube.Object) []Target {
	targets := kube.MapSlice(kube.Maps(repo.Object, "spec", "targets"), readTarget)
	if len(targets) == 0 {
		return []Target{{ClusterGroup: "default"}}
	}
	for i := range targets {
		targets[i].Name = ""
	}
	return targets
}
