package sandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/gitserver"
)

// fileChange is a letter of git log --name-status.
type fileChange string

const (
	added   fileChange = "A"
	deleted fileChange = "D"
)

// serveRepository returns the variables that point the example at it.
func (m *migration) serveRepository(ctx context.Context) (_ []string, err error) {
	if m.repository, err = m.NewRepository(ctx); err != nil {
		return nil, err
	}
	if err := m.repository.CommitTree(ctx, "examples/migration/git"); err != nil {
		return nil, err
	}
	const username = "platform"
	token := newToken()
	url, err := m.repository.ServeHTTPS(ctx, func(user, password string) bool { return user == username && password == token })
	return []string{
		"TF_VAR_repo_url=" + url, "TF_VAR_git_username=" + username, "TF_VAR_git_password=" + token, "TF_VAR_git_ca_certificate=" + m.CA(),
	}, err
}

func (m *migration) head(ctx context.Context) (string, error) {
	return m.repository.Git(ctx, "rev-parse", "main")
}

// expectCommits checks that main has had that change to each of prod's files once since a commit, and no other change.
func (m *migration) expectCommits(ctx context.Context, since string, change fileChange) error {
	log, err := m.repository.Git(ctx, "log", "--reverse", "--no-renames", "--name-status", "--format=%h %s", since+"..main", "--", ":!*.gitkeep")
	if err != nil {
		return err
	}
	var got, wanted []string
	for line := range strings.Lines(log) {
		if letter, file, isFile := strings.Cut(strings.TrimSpace(line), "\t"); isFile {
			got = append(got, letter+" "+file)
			m.say("  %s %s", letter, file)
		} else {
			m.say("%s", letter)
		}
	}
	for _, o := range m.objects("prod") {
		if o.file != "" {
			wanted = append(wanted, string(change)+" "+o.file)
		}
	}
	slices.Sort(got)
	if slices.Sort(wanted); !slices.Equal(got, wanted) {
		return fmt.Errorf("main has had the changes %q, and should have had %q", got, wanted)
	}
	return nil
}

// editInGit commits an edit of each file, as the team that now owns them would.
func (m *migration) editInGit(ctx context.Context, edit *strings.Replacer, names ...string) error {
	files := map[string]string{}
	for _, name := range names {
		content, err := m.repository.File(ctx, "main", name)
		if err != nil {
			return err
		}
		if files[name] = edit.Replace(content); files[name] == content {
			return fmt.Errorf("there is nothing to edit in %s:\n%s", name, content)
		}
	}
	_, err := m.repository.Commit(ctx, files)
	return err
}

// MergeEachPush plays a reviewer who merges a branch into main whenever it has moved, until ctx ends.
func (r *Repository) MergeEachPush(ctx context.Context, branch string, style gitserver.MergeStyle) error {
	// A merge that is cut short would leave the repository locked.
	whole := context.WithoutCancel(ctx)
	tip := func() (string, error) {
		return r.Git(whole, "for-each-ref", "--format=%(objectname)", "refs/heads/"+branch)
	}
	merged, err := tip()
	if err != nil {
		return err
	}
	err = wait.PollUntilContextCancel(ctx, pollInterval, false, func(context.Context) (done bool, err error) {
		pushed, err := tip()
		if err != nil || pushed == merged {
			return false, err
		}
		merged = pushed
		return false, r.Merge(whole, branch, style)
	})
	if wait.Interrupted(err) {
		return nil
	}
	return err
}
