package argocd

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// projectGuard keeps a project while Applications use it. Without it they are no longer synced, and cannot be deleted cleanly.
func projectGuard() lifecycle.Guard {
	return lifecycle.Guard{
		HasNoDefaults: true, IgnoreDrift: restoreEmptyFields, CheckWritten: refuseDropped,
		Preview: previewProjectUsers, Check: refuseProjectInUse,
	}
}

const forgetProject = "To leave the project in place and stop managing it, use a removed block with destroy = false"

// previewProjectUsers only warns, because the same run may delete the Applications first.
func previewProjectUsers(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) {
	if d.Live.GetName() == DefaultProject {
		m.Warn("Argo CD always has a default project", "Its API refuses to delete that. If it is deleted through Kubernetes, the next "+
			"start of argocd-server makes a new one, which allows everything. "+forgetProject+".")
	}
	apps, err := projectUsers(ctx, m, d)
	switch {
	case err != nil:
		m.Warn(fmt.Sprintf("The apply may refuse to delete %s", d.Ref()), fmt.Sprintf("It needs to know who uses it, and failed at %v.", err))
	case len(apps) > 0:
		m.Warn(fmt.Sprintf("Applications still use %s", d.Ref()), fmt.Sprintf(
			"The apply is refused unless this run first destroys them or moves them to another project (%s). %s.",
			lifecycle.CountAndExamples(apps, hubOf(m, d.Cluster, d.Live).NameOf), forgetProject))
	}
}

// refuseProjectInUse gives the Applications time to go, as the same run may be destroying them with no declared dependency.
func refuseProjectInUse(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) error {
	for before := math.MaxInt; ; {
		apps, err := projectUsers(ctx, m, d)
		switch {
		case err != nil:
			return fmt.Errorf("it is not known whether Applications use it: %w", err)
		case len(apps) == 0:
			return nil
		case len(apps) >= before:
			return fmt.Errorf("it is still used by Applications (%s). Delete them first, or move them to another project. If this run "+
				"destroys them too, make their project refer to this resource. %s",
				lifecycle.CountAndExamples(apps, hubOf(m, d.Cluster, d.Live).NameOf), forgetProject)
		}
		before = len(apps)
		if err := m.AwaitLeaving(ctx, "The Applications of "+d.Ref().String(), d.Cluster, apps); err != nil && !lifecycle.Stayed(err) {
			return err
		}
	}
}

// projectUsers lists the Applications of a project, in Argo CD's namespace and in those that the project admits.
func projectUsers(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) ([]*kube.Object, error) {
	own, admitted := d.Live.GetNamespace(), kube.Strings(d.Live.Object, "spec", "sourceNamespaces")
	apps, unseen, err := hubOf(m, d.Cluster, d.Live).applicationsIn(ctx, m.Clusters.Snapshot(), admitted)
	if err != nil {
		return nil, err
	}
	if len(unseen) > 0 {
		m.Warn(fmt.Sprintf("Not every namespace was checked for users of %s", d.Ref()), fmt.Sprintf(
			"The provider's identity may not list Applications in namespaces %s, which the project admits. Any that use it there are "+
				"no longer synced once it is gone. Grant it list on applications there.", strings.Join(unseen, ", ")))
	}
	return slices.DeleteFunc(apps, func(app *kube.Object) bool {
		isAdmitted := slices.ContainsFunc(admitted, func(pattern string) bool { return matchesNamespace(pattern, app.GetNamespace()) })
		// Another Argo CD on the same cluster may have a project of the same name.
		isOurs := app.GetNamespace() == own || (isAdmitted && cmp.Or(controllerNamespace(app), own) == own)
		return !isOurs || readiness.ProjectOf(app) != d.Live.GetName()
	}), nil
}
