// Package carrier takes objects to Git and back. It keeps one folder of plain manifests for each cluster, and
// has the Application that reads the folder sync them.
package carrier

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitrepo"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Repository is the part of gitrepo.Repository that a Carrier uses.
type Repository interface {
	Branch(ctx context.Context) (gitrepo.Tree, error)
	Commit(ctx context.Context, edit gitrepo.Edit) (gitrepo.Result, error)
}

// Carrier is the lifecycle.Carrier of a gitops block. It is safe for concurrent use.
type Carrier struct {
	// Repository is nil in a plan that does not know the block's values yet.
	Repository Repository
	// URL, Branch and ReviewBranch are those of Repository.
	URL, Branch, ReviewBranch string
	// Root holds the folder of each cluster.
	Root string

	// parsed holds the content of each file that has been read, by its hash.
	parsed sync.Map
}

// folderFor never cleans the path, as that would let a cluster named ".." lead out of Root.
func (c *Carrier) folderFor(flips []lifecycle.Flip) (string, error) {
	if c.Repository == nil {
		return "", errors.New("the gitops block has values that are known only after apply")
	}
	cluster := flips[0].Desired.Cluster
	if err := gitrepo.CheckFolder("root/" + cluster); err != nil {
		return "", lifecycle.Refusef("cluster %q cannot have a folder in Git, so rename its block: %w", cluster, err)
	}
	return strings.TrimPrefix(c.Root+"/", "./") + cluster, nil
}

// current reads a folder from the branch that Argo CD syncs.
func (c *Carrier) current(ctx context.Context, path string) (folder, error) {
	tree, err := c.Repository.Branch(ctx)
	if err != nil {
		return folder{}, err
	}
	return c.read(tree, path)
}

// edit is a change to one folder.
type edit struct {
	verb, path string
	changes    func(folder) (map[string][]byte, error)
	// merged reports whether the folder has the edit, which a reviewer may have amended.
	merged func(folder) bool
}

// commit returns once the edit is on the branch that Argo CD syncs.
func (c *Carrier) commit(ctx context.Context, m lifecycle.Manager, e edit) error {
	result, err := c.Repository.Commit(ctx, gitrepo.Edit{Subject: e.verb, Changes: func(tree gitrepo.Tree) (map[string][]byte, error) {
		now, err := c.read(tree, e.path)
		if err != nil {
			return nil, err
		}
		return e.changes(now)
	}})
	if err != nil || !result.AwaitsMerge {
		return err
	}
	_, err = m.Waiter.Until(ctx, func(ctx context.Context, _ clusters.View) *readiness.Node {
		node := &readiness.Node{Title: fmt.Sprintf("The change to %s on branch %q", e.path, c.ReviewBranch), Verdict: readiness.ReadyVerdict()}
		hint := fmt.Sprintf("Merge branch %q into %q, and run apply again.", c.ReviewBranch, c.Branch)
		if now, err := c.current(ctx, e.path); err != nil {
			node.Verdict = readiness.Waiting("may not be merged yet", err.Error()).FailAfter(readiness.LongGrace).WithHint(hint)
		} else if !e.merged(now) {
			node.Verdict = readiness.Waiting(fmt.Sprintf("is not merged into %q yet", c.Branch), "").WithHint(hint)
		}
		node.PollAt(nextLook())
		return node
	})
	return err
}

// lookInterval is the time between looks at Git, whether ours or Argo CD's.
const lookInterval = 3 * time.Second

func newReminder(hub argocd.Hub) *lifecycle.Reminder {
	return hub.Lifecycle.NewReminder(lookInterval, func(ctx context.Context, obj *kube.Object) error {
		return hub.Refresh(ctx, clusters.ArgoCD, obj)
	})
}

// nextLook is the same moment for all the waits of a run, so that they share one request.
func nextLook() time.Time { return time.Now().Truncate(lookInterval).Add(lookInterval) }

// announce is how a plan names the files of an edit. Terraform shows only the first of the warnings that have one
// summary, so the summary names a file.
func (c *Carrier) announce(m lifecycle.Manager, verb string, changes map[string][]byte) {
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(changes)), gitrepo.IsPlaceholder)
	if len(paths) == 0 {
		return
	}
	summary := fmt.Sprintf("The apply %s %s", verb, paths[0])
	detail := fmt.Sprintf("The commit goes to branch %q.", c.Branch)
	if c.ReviewBranch != "" {
		detail = fmt.Sprintf("The commit goes to branch %q, and the apply waits until that is merged into %q.", c.ReviewBranch, c.Branch)
	}
	if len(paths) > 1 {
		summary += fmt.Sprintf(" and %d more", len(paths)-1)
		detail += "\n\n  " + strings.Join(paths, "\n  ")
	}
	m.Warn(summary, detail)
}
