package lifecycle

import (
	"context"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// HandOver waits for proof that Argo CD or Fleet tracks an object, and then lets go of it. If the
// object was ours, Git must also have every field that we declared. It returns the object.
func (m Manager) HandOver(ctx context.Context, cluster string, declared *kube.Object, wasOurs bool) (*kube.Object, error) {
	ref := clusters.RefOf(cluster, declared)
	node, err := m.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		live, err := view.Get(ctx, ref)
		node := readiness.Read(ref, live, err)
		if err != nil {
			node.Hint = "With managed_by = \"gitops\" the provider waits for Git to make the object. " + node.Hint
			return node
		}
		// An unfinished create has no state, but is ours all the same.
		if node.Verdict = m.judgeTracking(ctx, view, live); node.State == readiness.Ready && (wasOurs || !Settled(live)) {
			node.Verdict = judgeCoverage(ctx, view, cluster, declared, live)
		}
		if node.State != readiness.Ready {
			// Argo CD looks at Git every three minutes, so a commit just made needs that long.
			node.Title, node.Verdict = "The hand-over of "+ref.String(), node.FailAfter(readiness.LongGrace)
		}
		return node
	})
	if err != nil {
		return nil, err
	}
	return node.Object, m.Edit(ctx, ref, node.Object.GetUID(), func(live *kube.Object) kube.Fields {
		patch := withoutManagers(live, kube.FieldManager)
		for _, field := range []string{"labels", "annotations"} {
			for key := range kube.Map(live.Object, "metadata", field) {
				if strings.HasPrefix(key, MarkPrefix) {
					kube.Set(patch, nil, "metadata", field, key)
				}
			}
		}
		return patch
	})
}

func judgeCoverage(ctx context.Context, view clusters.View, cluster string, declared, live *kube.Object) readiness.Verdict {
	applied, err := appliedFromGit(ctx, view, cluster, live)
	if err != nil {
		return readiness.Waiting("what Git declares for it is not known", err.Error())
	}
	if missing := absentFields(declared, applied); len(missing) > 0 {
		return readiness.Waiting("these fields are absent from Git", strings.Join(missing, ", ")).
			WithHint("Add them in Git, or remove them from the configuration in an apply of their own. After the hand-over nothing would keep or remove them.")
	}
	return readiness.ReadyVerdict()
}

// Disown ends other managers' hold on an object's fields, and leaves the fields as they are.
func (m Manager) Disown(ctx context.Context, cluster string, obj *kube.Object, managers ...string) error {
	return m.Edit(ctx, clusters.RefOf(cluster, obj), obj.GetUID(), func(live *kube.Object) kube.Fields { return withoutManagers(live, managers...) })
}

// withoutManagers edits managedFields itself. An empty apply would also delete each field that
// only that manager owns, such as a label that an ApplicationSet selects.
func withoutManagers(live *kube.Object, managers ...string) kube.Fields {
	entries := kube.Maps(live.Object, "metadata", "managedFields")
	kept := slices.DeleteFunc(slices.Clone(entries), func(entry kube.Fields) bool { return slices.Contains(managers, kube.String(entry, "manager")) })
	patch := kube.Fields{}
	if len(kept) == len(entries) {
		return patch
	}
	if len(kept) == 0 {
		kept = []kube.Fields{{}} // The server would ignore an empty list.
	}
	kube.SetList(patch, kept, "metadata", "managedFields")
	return patch
}
