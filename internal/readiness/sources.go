package readiness

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// origin is a branch of a repository, or a range of a chart's versions. All that follow one origin end up at one revision.
type origin struct{ repository, chart, follows string }

// source is an origin, and the revision of it that one Application or GitRepo is at. That is empty if it is not known.
type source struct {
	origin
	at Revision
}

var (
	schemeAndUser = regexp.MustCompile(`^([a-z+]+://)?([^/]*@)?`)
	portOrColon   = regexp.MustCompile(`^([^/:]+):(\d+/)?`)
)

// originOf gives the HTTPS and SSH spellings of a repository's URL one name.
func originOf(url, chart, follows string) origin {
	url = portOrColon.ReplaceAllString(schemeAndUser.ReplaceAllString(strings.ToLower(url), ""), "$1/")
	return origin{
		repository: strings.TrimSuffix(strings.TrimRight(url, "/"), ".git"),
		chart:      chart,
		follows:    cmp.Or(strings.TrimPrefix(follows, "refs/heads/"), "HEAD"),
	}
}

func argoCDOrigin(fields kube.Fields) origin {
	return originOf(kube.String(fields, "repoURL"), kube.String(fields, "chart"), kube.String(fields, "targetRevision"))
}

func isKind(obj *kube.Object, t kube.Type) bool {
	return obj != nil && obj.GroupVersionKind().GroupKind() == t.GroupKind()
}

// sourcesOf is empty for anything but an Application or a GitRepo.
func sourcesOf(obj *kube.Object) []source {
	switch {
	case isKind(obj, kinds.Application):
		return applicationSources(obj)
	case isKind(obj, kinds.GitRepo):
		spec := kube.Map(obj.Object, "spec")
		follows := cmp.Or(kube.String(spec, "revision"), kube.String(spec, "branch"), "master")
		return []source{{originOf(kube.String(spec, "repo"), "", follows), Revision(kube.String(obj.Object, "status", "commit"))}}
	}
	return nil
}

func applicationSources(app *kube.Object) []source {
	spec := kube.Map(app.Object, "spec")
	var compared []Revision
	if comparedToSpec(app) {
		compared = revisionsIn(kube.Map(app.Object, "status", "sync"))
	}
	if kube.Map(spec, "sourceHydrator") != nil {
		return hydratorSources(app, revisionAt(compared, 0))
	}
	declared := kube.Maps(spec, "sources")
	if len(declared) == 0 {
		declared = []kube.Fields{kube.Map(spec, "source")}
	}
	sources := make([]source, len(declared))
	for i, fields := range declared {
		sources[i] = source{argoCDOrigin(fields), revisionAt(compared, i)}
	}
	return sources
}

// hydratorSources are the dry source and the synced branch. The dry commit counts once its rendering is what Argo CD compares.
func hydratorSources(app *kube.Object, compared Revision) []source {
	hydrator := kube.Map(app.Object, "spec", "sourceHydrator")
	operation := kube.Map(app.Object, "status", "sourceHydrator", "currentOperation")
	dry := source{origin: argoCDOrigin(kube.Map(hydrator, "drySource"))}
	if hydrator["hydrateTo"] == nil || compared.matches(Revision(kube.String(operation, "hydratedSHA"))) {
		dry.at = Revision(kube.String(operation, "drySHA"))
	}
	synced := source{dry.origin, compared}
	synced.follows = kube.String(hydrator, "syncSource", "targetBranch")
	return []source{dry, synced}
}

// revisionsIn reads a comparison, a sync's result or an entry of the history. It has one revision for each source.
func revisionsIn(record kube.Fields) []Revision {
	texts := kube.Strings(record, "revisions")
	if len(texts) == 0 {
		texts = []string{kube.String(record, "revision")}
	}
	revisions := make([]Revision, len(texts))
	for i, text := range texts {
		// After an error, Argo CD leaves the branch's name in place of a commit.
		if ValidateRevision(text) == nil {
			revisions[i] = Revision(text)
		}
	}
	return revisions
}

func revisionAt(revisions []Revision, index int) Revision {
	if index < len(revisions) {
		return revisions[index]
	}
	return ""
}

func knownRevisions(revisions []Revision) []Revision {
	return slices.Compact(slices.DeleteFunc(revisions, func(revision Revision) bool { return revision == "" }))
}

func currentRevisions(obj *kube.Object) []Revision {
	var revisions []Revision
	for _, source := range sourcesOf(obj) {
		revisions = append(revisions, source.at)
	}
	return knownRevisions(revisions)
}

// revisionNote says which commit an Application or a GitRepo is at. It is empty for other kinds, and before the first comparison.
func revisionNote(obj *kube.Object) string {
	if obj == nil {
		return ""
	}
	current := currentRevisions(obj)
	state := kube.Map(obj.Object, "status", "operationState")
	synced := knownRevisions(revisionsIn(kube.Map(state, "syncResult")))
	var notes []string
	switch {
	case len(current) > 0:
		notes = append(notes, "at "+describeRevisions(current))
	case isKind(obj, kinds.Application) && conditionOf(obj, "ComparisonError").message != "":
		notes = append(notes, "at "+sourcesOf(obj)[0].follows+", for which Argo CD reports no commit")
	}
	switch {
	case len(synced) == 0 || !slices.ContainsFunc(synced, func(r Revision) bool { return !slices.Contains(current, r) }):
	case kube.String(state, "phase") == "Running":
		notes = append(notes, "still syncing "+describeRevisions(synced))
	case len(current) == 0:
		notes = append(notes, "its last sync was of "+describeRevisions(synced))
	}
	return oneLine(strings.Join(notes, "; "))
}
