package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/gitserver"
)

const (
	handProdOver  = `-var=handed_over=["prod"]`
	reviewBranch  = "hand-over"
	throughReview = "-var=review_branch=" + reviewBranch
)

// migration is one run of examples/migration.
type migration struct {
	walkthrough
	// planes is the API server that the three planes share.
	planes *Cluster
	uids   map[kube.Ref]types.UID
}

// RunMigration hands one of three environments over to Git and takes it back, first on main and then through a review
// branch. It tells out what it does, and fails if any promise is broken. The demo and the acceptance test are both this.
func (s *Sandbox) RunMigration(ctx context.Context, workspace *Workspace, prefix string, out io.Writer) error {
	m := &migration{walkthrough: walkthrough{Sandbox: s, workspace: *workspace, prefix: prefix, out: out}, uids: map[kube.Ref]types.UID{}}
	if err := m.prepare(ctx); err != nil {
		return err
	}
	return alongside(ctx, m.rollOutDeployments, m.runSteps)
}

// alongside runs job, and helper for as long as that takes. If either fails, the other is cancelled.
func alongside(ctx context.Context, helper, job func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	untilDone, done := context.WithCancel(ctx)
	defer done()
	group.Go(func() error { return helper(untilDone) })
	group.Go(func() error {
		err := job(ctx)
		if err == nil {
			done()
		}
		return err
	})
	return group.Wait()
}

func (m *migration) runSteps(ctx context.Context) error {
	for _, step := range []struct {
		title string
		run   func(context.Context) error
		// inGit are the environments that Git owns after the step.
		inGit []string
	}{
		{"Terraform makes three environments and the carrier", m.create, nil},
		{"One variable and one apply hand prod over", m.handOver, []string{"prod"}},
		{"Git changes prod, and Terraform has nothing to say", m.changeInGit, []string{"prod"}},
		{"One apply takes prod back", m.takeBack, nil},
		{"A sync with prune deletes nothing", m.prune, nil},
		{"With main protected, prod goes over through a review branch", m.handOverThroughReview, []string{"prod"}},
		{"Git changes prod again", m.changeInGit, []string{"prod"}},
		{"Prod comes back through the review branch", m.takeBackThroughReview, nil},
		{"A sync with prune again deletes nothing", m.prune, nil},
	} {
		m.heading(step.title)
		err := step.run(ctx)
		if err == nil {
			err = m.expectInGit(ctx, step.inGit...)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", step.title, err)
		}
	}
	return nil
}

func (m *migration) prepare(ctx context.Context) (err error) {
	if m.planes, err = m.Spaces.SharedAPI(); err != nil {
		return err
	}
	for _, environment := range environments {
		m.Spaces.Behave(m.group(environment), Behaviour{API: SharedAPI})
	}
	if m.repository, err = m.NewRepository(ctx); err != nil {
		return err
	}
	if err := m.repository.CommitTree(ctx, "examples/migration/git"); err != nil {
		return err
	}
	gitVariables, err := m.repository.serveToExample(ctx, "repo_url")
	if err != nil {
		return err
	}
	if err := m.open("migration", append(gitVariables, "TF_VAR_spaces_kubeconfig=host.kubeconfig")...); err != nil {
		return err
	}
	// Argo CD takes each URL once, and a proxy gives the Spaces host one that no other run has registered.
	return WriteFiles(m.workspace.Dir, map[string]string{"host.kubeconfig": m.Kubeconfig(m.NewProxy(m.Host.URL).URL, m.Host.Token, "")})
}

func (m *migration) create(ctx context.Context) error {
	if err := m.install(ctx); err != nil {
		return err
	}
	return m.terraform(ctx, "21 added", "apply")
}

// flip is the one apply of a hand-over or a take-back, which has to make that change to each of prod's files once.
func (m *migration) flip(ctx context.Context, change fileChange, variables ...string) error {
	before, err := m.head(ctx)
	if err != nil {
		return err
	}
	if err := m.terraform(ctx, "0 added, 6 changed, 0 destroyed", append([]string{"apply"}, variables...)...); err != nil {
		return err
	}
	return m.expectCommits(ctx, before, change)
}

func (m *migration) handOver(ctx context.Context) error { return m.flip(ctx, added, handProdOver) }

func (m *migration) takeBack(ctx context.Context) error { return m.flip(ctx, deleted) }

// prodValues returns the label of the plane and the setting that changeInGit edits.
func (m *migration) prodValues(ctx context.Context) (string, error) {
	plane, planeErr := m.Host.Get(ctx, m.plane("prod").Ref)
	settings, settingsErr := m.planes.Get(ctx, m.settings("prod").Ref)
	if err := errors.Join(planeErr, settingsErr); err != nil {
		return "", err
	}
	return fmt.Sprintf("environment=%s log_level=%s", plane.GetLabels()["environment"], kube.String(settings.Object, "data", "log_level")), nil
}

func (m *migration) changeInGit(ctx context.Context) error {
	if err := m.editInGit(ctx, strings.NewReplacer("environment: prod", "environment: live", "log_level: info", "log_level: debug"),
		m.plane("prod").file, m.settings("prod").file); err != nil {
		return err
	}
	carriers, err := m.carriers(ctx)
	if err != nil {
		return err
	}
	for _, app := range carriers {
		if err := m.Refresh(ctx, app); err != nil {
			return err
		}
	}
	const changed = "environment=live log_level=debug"
	if err := poll(ctx, "prod has "+changed, func(ctx context.Context) (bool, error) {
		values, err := m.prodValues(ctx)
		return values == changed, err
	}); err != nil {
		return err
	}
	m.say("prod has %s", changed)
	return m.planIsEmpty(ctx, handProdOver)
}

func (m *migration) prune(ctx context.Context) error {
	carriers, err := m.carriers(ctx)
	if err != nil {
		return err
	}
	head, err := m.head(ctx)
	if err != nil {
		return err
	}
	var syncs errgroup.Group
	for _, app := range carriers {
		syncs.Go(func() error { return m.SyncByHand(ctx, app, fmt.Sprintf("{prune: true, revision: %q}", head)) })
	}
	if err := syncs.Wait(); err != nil {
		return err
	}
	m.say("Argo CD has synced its %d carriers with prune.", len(carriers))
	// The take-back has undone the change in Git, and the prune has changed nothing that Terraform declares.
	return m.planIsEmpty(ctx)
}

func (m *migration) handOverThroughReview(ctx context.Context) error {
	if err := m.repository.Protect("main", "main takes changes only through a pull request"); err != nil {
		return err
	}
	return m.reviewed(ctx, added, handProdOver)
}

func (m *migration) takeBackThroughReview(ctx context.Context) error { return m.reviewed(ctx, deleted) }

// reviewed applies while a reviewer squashes each push, which leaves Git no record that the branch was merged.
func (m *migration) reviewed(ctx context.Context, change fileChange, variables ...string) error {
	review := func(ctx context.Context) error {
		return m.repository.MergeEachPush(ctx, reviewBranch, gitserver.Squash)
	}
	return alongside(ctx, review, func(ctx context.Context) error { return m.flip(ctx, change, append(variables, throughReview)...) })
}
