package readiness

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Revision is a Git commit, a chart version or an OCI digest. The empty one asks for none.
type Revision string

var (
	commitPattern  = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)
	versionPattern = regexp.MustCompile(`^v?\d+\.\d+(\.\d+)?([-+][0-9A-Za-z.+-]+)?$`)
	digestPattern  = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

// ValidateRevision refuses a text that no Application or GitRepo could ever report.
func ValidateRevision(text string) error {
	switch {
	case commitPattern.MatchString(text), versionPattern.MatchString(text), digestPattern.MatchString(text):
		return nil
	case text == "":
		return errors.New("the revision is empty: give a commit, or null to accept any")
	case strings.TrimSpace(text) != text:
		return errors.New("the revision starts or ends with white space: remove it, for example with trimspace")
	}
	return errors.New("a revision is a commit's SHA of at least 7 digits, a chart's exact version, or an OCI digest. " +
		"A branch or a tag can move, so give its commit, which git rev-parse prints")
}

// ValidateRevisionTarget refuses a revision for a target that could not show one.
func ValidateRevisionTarget(t kube.Type, hasReadyWhen bool) error {
	switch t.Named("", "").GroupKind() {
	case kinds.Application.GroupKind(), kinds.GitRepo.GroupKind():
		return nil
	case kinds.ApplicationSet.GroupKind():
		if hasReadyWhen {
			return errors.New("an ApplicationSet's revision is that of its Applications, which ready_when leaves out: " +
				"remove one of the two, or select the Applications by label")
		}
		return nil
	}
	return fmt.Errorf("revision is for an Argo CD Application or ApplicationSet, or a Fleet GitRepo, and %s of %s is none of these: "+
		"remove it, or name the Application or GitRepo that deploys this object", t.Kind, t.APIVersion)
}

func (r Revision) isCommit() bool { return commitPattern.MatchString(string(r)) }

// matches lets either commit be the abbreviated one, because Argo CD can report a pinned commit as its spec has it.
func (r Revision) matches(other Revision) bool {
	if r.isCommit() && other.isCommit() {
		length := min(len(r), len(other))
		return strings.EqualFold(string(r[:length]), string(other[:length]))
	}
	return other != "" && strings.TrimPrefix(string(r), "v") == strings.TrimPrefix(string(other), "v")
}

// String is how messages name the revision.
func (r Revision) String() string {
	if r.isCommit() {
		return fmt.Sprintf("commit %.12s", strings.ToLower(string(r)))
	}
	return "revision " + string(r)
}

func describeRevisions(revisions []Revision) string {
	var names []string
	for _, revision := range revisions {
		names = append(names, revision.String())
	}
	return strings.Join(names, " and ")
}
