package carrier

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// sync has Argo CD apply the committed objects. It leaves that to automated sync where it can. Its own sync
// covers nothing but these objects and never prunes, because others may be holding back the rest of the folder.
func (d delivery) sync(ctx context.Context) error {
	wait := &arrival{delivery: d, reminder: newReminder(d.hub)}
	result, err := d.hub.Waiter.Until(ctx, wait.check, wait.reminder.Nudge, d.hub.Lifecycle.NewRepeater().Nudge)
	if err != nil || len(wait.unapplied) == 0 {
		return err
	}
	return d.hub.Sync(ctx, result.Tree.Ref, argocd.SyncRequest{Prune: new(false), Only: wait.unapplied})
}

// arrival is the wait until an Application has found the objects in Git, and has applied them or is not about to.
type arrival struct {
	delivery
	reminder *lifecycle.Reminder
	// unapplied is what the last poll found.
	unapplied []kube.Ref
}

func (a *arrival) check(ctx context.Context, view clusters.View) *readiness.Node {
	a.unapplied = nil
	r, err := a.reader(ctx, view)
	if err != nil {
		return &readiness.Node{Title: "The folder " + a.folder.path, Verdict: judgeNoReader(err)}
	}
	node := readiness.Read(clusters.RefOf(clusters.ArgoCD, r.object), r.object, nil)
	if flip := a.flips[0]; r.aim(ctx, view, flip) == gitops.Elsewhere {
		node.Verdict = readiness.Waiting(fmt.Sprintf("deploys to another cluster than %q", flip.Desired.Cluster), "").Terminal().WithHint(fmt.Sprintf(
			"The commit is made, so Argo CD may have made a second %s there. Correct the destination, remove any such copy, and run apply again.", flip.Ref()))
		return node
	}
	unseen := slices.IndexFunc(a.flips, func(flip lifecycle.Flip) bool { return !r.isApplication() || !gitops.Wants(r.object, flip.Live) })
	if unseen >= 0 {
		a.reminder.Behind(r.object)
		node.Verdict = a.judgeBehind(r, a.flips[unseen])
		return node
	}
	for _, flip := range a.flips {
		if a.hub.Lifecycle.TakenOverByGit(flip.Change)(ctx, view).State != readiness.Ready {
			a.unapplied = append(a.unapplied, flip.Ref().Ref)
		}
	}
	node.Verdict = readiness.ReadyVerdict()
	if len(a.unapplied) > 0 && r.object.Object["operation"] != nil && !readiness.RetriesInVain(r.object) {
		node.Verdict = readiness.Waiting("is syncing, and has not applied "+a.unapplied[0].String(),
			kube.String(r.object.Object, "status", "operationState", "message"))
	}
	return node
}

// judgeBehind keeps one reason for an error through all the refreshes, so that its grace runs out.
func (a *arrival) judgeBehind(r reader, unseen lifecycle.Flip) readiness.Verdict {
	const committed = "The commit is made, so correct this and run apply again."
	for _, condition := range kube.Maps(r.object.Object, "status", "conditions") {
		switch kind, message := kube.String(condition, "type"), kube.String(condition, "message"); {
		case kind == "ExcludedResourceWarning":
			return readiness.Waiting(kind, message).FailAfter(readiness.LongGrace).WithHint(committed)
		case kind == "InvalidSpecError", kind == "ComparisonError", kind == "ErrorOccurred" && kube.String(condition, "status") == "True":
			return readiness.Waiting(kind, message).FailAfter(readiness.ShortGrace).WithHint(committed)
		}
	}
	reason := "has not found " + a.folder.pathOf(unseen)
	if !r.isApplication() {
		reason = "has made no Application for " + a.folder.path
	}
	return readiness.Waiting(reason, "").FailAfter(readiness.LongGrace).WithHint(fmt.Sprintf(
		"The commit is on branch %q. Check that Argo CD reads the repository of the gitops block, and run apply again.", a.Branch))
}
