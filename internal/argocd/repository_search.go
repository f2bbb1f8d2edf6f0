package argocd

import (
	"context"
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// RESTName is the name of the Secret that Argo CD's API makes for r. Through that API every repository
// is seen under this name, whatever its Secret is really called.
func (r Repository) RESTName() string {
	prefix, key := "repo", r.URL+r.Project
	if r.Template {
		prefix, key = "creds", r.URL
	}
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(key))
	return fmt.Sprintf("%s-%d", prefix, sum.Sum32())
}

var restRepositoryName = regexp.MustCompile(`^(repo|creds)-\d+$`)

// IsRESTRepositoryName reports whether name has a form that RESTName gives.
func IsRESTRepositoryName(name string) bool { return restRepositoryName.MatchString(name) }

// IsRESTTemplateName reports whether name has the form that RESTName gives for a credential template.
func IsRESTTemplateName(name string) bool {
	return IsRESTRepositoryName(name) && strings.HasPrefix(name, "creds-")
}

// isSameAs reports whether Argo CD takes the two for one. It ignores a template's project.
func (r Repository) isSameAs(other Repository) bool {
	return r.Template == other.Template && (r.Template || other.Project == r.Project) && other.normalURL() == r.normalURL()
}

// shortSSH matches the start of git@host:path, which is ssh://git@host/path.
var shortSSH = regexp.MustCompile(`^([^/:@]*@[^:]+):`)

func (r Repository) normalURL() string {
	url := shortSSH.ReplaceAllString(strings.ToLower(strings.TrimSpace(r.URL)), "$1/")
	return strings.TrimSuffix(strings.TrimPrefix(url, "ssh://"), ".git")
}

// NamedRepository is a repository's Secret, with the name that imports it.
type NamedRepository struct {
	Name   string
	Secret *kube.Object
}

// Repositories lists the hub's repositories or its credential templates. Each goes by its Secret's name.
// Argo CD's API hides that, so there it goes by its own name if that is valid and unique, and otherwise by its RESTName.
func (h Hub) Repositories(ctx context.Context, templates bool) ([]NamedRepository, error) {
	selector := kinds.SecretTypeLabel + "=" + Repository{Template: templates}.secretType()
	secrets, err := h.list(ctx, h.Clusters.Snapshot(), kube.Query{Type: kube.Secret, Labels: selector})
	uses := map[string]int{}
	for _, secret := range secrets {
		uses[OwnName(secret)]++
	}
	stored := h.Transport().Can(StoredSecrets)
	return kube.MapSlice(secrets, func(secret *kube.Object) NamedRepository {
		name := OwnName(secret)
		if stored || uses[name] > 1 || IsRESTRepositoryName(name) || len(validation.IsDNS1123Subdomain(name)) > 0 {
			name = secret.GetName()
		}
		return NamedRepository{name, secret}
	}), err
}

// FindRepository looks for a repository by its URL and project, or by its name if the URL is not known.
// The result has no Secret if there is none.
func (h Hub) FindRepository(ctx context.Context, wanted Repository) (NamedRepository, error) {
	byName := wanted.URL == ""
	all, err := h.Repositories(ctx, wanted.Template || (byName && IsRESTTemplateName(wanted.Name)))
	if err != nil {
		return NamedRepository{}, err
	}
	matches := slices.DeleteFunc(all, func(r NamedRepository) bool {
		if byName {
			return OwnName(r.Secret) != wanted.Name && r.Secret.GetName() != wanted.Name
		}
		return !wanted.isSameAs(ReadRepository(r.Secret))
	})
	// Argo CD picks one of several at random, but the Secret of this very name is the one that was meant.
	if i := slices.IndexFunc(matches, func(r NamedRepository) bool { return r.Secret.GetName() == wanted.Name }); i >= 0 {
		return matches[i], nil
	}
	switch len(matches) {
	case 0:
		return NamedRepository{}, nil
	case 1:
		return matches[0], nil
	}
	return NamedRepository{}, fmt.Errorf("the hub has several such repositories: import the one you mean, by one of these ids: %s",
		strings.Join(kube.MapSlice(matches, func(r NamedRepository) string {
			return fmt.Sprintf("%s (%s)", r.Secret.GetName(), kube.SecretValue(r.Secret, "url"))
		}), ", "))
}

// RefuseDuplicateRepository fails if another Secret has r's URL and project, as Argo CD would pick one of them at random.
func (h Hub) RefuseDuplicateRepository(ctx context.Context, r Repository) error {
	all, err := h.Repositories(ctx, r.Template)
	for _, other := range all {
		found := ReadRepository(other.Secret)
		// The write itself refuses or resumes the very Secret that it would make. Over the API the URL's spelling decides which that is.
		sameSecret := other.Name == r.Name && (found.URL == r.URL || h.Transport().Can(StoredSecrets))
		if !sameSecret && r.isSameAs(found) {
			return fmt.Errorf("the hub already has %s, as %q: import it under that name, or delete it", r.URL, other.Name)
		}
	}
	return err
}
