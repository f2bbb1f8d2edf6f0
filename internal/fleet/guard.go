package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Guards returns those of Fleet's kinds.
func Guards() lifecycle.Guards {
	return lifecycle.Guards{
		kinds.FleetCluster.GroupKind(): {BeforeCreate: awaitPredecessor, Await: awaitCluster, Delete: deleteCluster},
		kinds.GitRepo.GroupKind(): {
			Adjust: keepSecretHashes, IgnoreDrift: ignoreSecretHashes, PreviewUpdate: previewGitRepoUpdate, Await: awaitGitRepo,
			Harm: gitRepoHarm, Preview: previewGitRepoDeletion, Check: refuseUnplannedUninstall,
		},
	}
}

// keepsResources is for a GitRepo or a Bundle.
func keepsResources(obj *kube.Object) bool { return kube.Bool(obj.Object, "spec", "keepResources") }

func gitRepoHarm(repo *kube.Object) string {
	if keepsResources(repo) {
		return ""
	}
	return "would delete its workloads"
}

// previewGitRepoDeletion warns of what the user has not asked for. A destroy cannot turn keepResources on by itself,
// because the agents go by the value that was last deployed.
func previewGitRepoDeletion(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) {
	if keepsResources(d.Live) {
		if doubt := doubtOfKeeping(ctx, m, d.Cluster, d.Live); doubt != "" {
			m.Warn(fmt.Sprintf("Deleting %s may delete its workloads", d.Ref()), doubt)
		}
		return
	}
	if !askedToUninstall(d) {
		m.Warn(fmt.Sprintf("Deleting %s deletes its workloads", d.Ref()),
			"Fleet uninstalls them, as spec.keepResources is not true, and the configuration has not asked for that. To keep them, "+
				"set it to true (keep_resources in idp_fleet_git_repo) and apply that alone first.")
	}
	if kube.Bool(d.Live.Object, "spec", "deleteNamespace") && !kube.Bool(d.Declared.Object, "spec", "deleteNamespace") {
		m.Warn(fmt.Sprintf("Deleting %s deletes the namespaces of its workloads", d.Ref()),
			"Someone else has set spec.deleteNamespace, so they go with everything in them. To keep them, remove that field first.")
	}
}

// askedToUninstall reports whether keepResources is false by the user's own word. State also holds a value that someone
// else has set, and only the field's owner tells the two apart. A false that Fleet has rewritten is absent, and has no owner.
func askedToUninstall(d lifecycle.Deletion) bool {
	isSet := func(obj *kube.Object) bool { return kube.Value(obj.Object, "spec", "keepResources") != nil }
	ours := kube.FieldsOwnedBy(d.Live, kube.FieldManager).Has(fieldpath.MakePathOrDie("spec", "keepResources"))
	return isSet(d.Declared) && !keepsResources(d.Declared) && (ours || !isSet(d.Live))
}

// doubtOfKeeping is empty if the setting of a GitRepo that is to keep its workloads has reached each of its clusters.
func doubtOfKeeping(ctx context.Context, m lifecycle.Manager, manager string, repo *kube.Object) string {
	view, ofRepo := m.Clusters.Snapshot(), labels.Set{kinds.FleetRepoNameLabel: repo.GetName()}
	bundles, err := view.List(ctx, manager, kube.Query{Type: kinds.FleetBundle, Namespace: repo.GetNamespace(), Labels: ofRepo.String()})
	if err != nil {
		return fmt.Sprintf("It is to keep them, and whether its Bundles have that setting yet cannot be checked: %v.", err)
	}
	if behind := slices.DeleteFunc(slices.Clone(bundles), keepsResources); len(behind) > 0 {
		return fmt.Sprintf("It is to keep them, but some of its Bundles (%s) do not have spec.keepResources yet. "+
			"Let it become ready first.", lifecycle.CountAndExamples(behind, (*kube.Object).GetName))
	}
	// Each Cluster has a namespace of its own for its deployments.
	ofRepo[kinds.FleetBundleNamespaceLabel] = repo.GetNamespace()
	deployments, err := view.List(ctx, manager, kube.Query{Type: kinds.BundleDeployment, Labels: ofRepo.String()})
	if err != nil {
		return fmt.Sprintf("It is to keep them, and whether its clusters have deployed that setting yet cannot be checked: %v.", err)
	}
	if behind := slices.DeleteFunc(slices.Clone(deployments), losesNothing); len(behind) > 0 {
		return fmt.Sprintf("It is to keep them, but some of its BundleDeployments (%s) have not deployed that setting, and an agent goes by "+
			"what it last deployed. End any pause of the GitRepo or of a Cluster, and let the GitRepo become ready first.",
			lifecycle.CountAndExamples(behind, func(d *kube.Object) string { return d.GetNamespace() + "/" + d.GetName() }))
	}
	return ""
}

// losesNothing reports whether a BundleDeployment's agent has installed nothing, or has installed it with keepResources.
// The id of a deployment is "<digest of the content>:<digest of the options>".
func losesNothing(deployment *kube.Object) bool {
	applied := kube.String(deployment.Object, "status", "appliedDeploymentID")
	_, appliedOptions, _ := strings.Cut(applied, ":")
	_, wantedOptions, _ := strings.Cut(kube.String(deployment.Object, "spec", "deploymentID"), ":")
	return applied == "" || (appliedOptions == wantedOptions && kube.Bool(deployment.Object, "spec", "options", "keepResources"))
}

// refuseUnplannedUninstall is for a change that no refresh has seen.
func refuseUnplannedUninstall(_ context.Context, _ lifecycle.Manager, d lifecycle.Deletion) error {
	if keepsResources(d.Declared) && !keepsResources(d.Live) {
		return errors.New("the plan was to keep its workloads, but someone has turned spec.keepResources off, so Fleet would delete them. " +
			"Turn it on again, as an apply of the configuration does, and then destroy")
	}
	return nil
}
