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
