package carrier

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitrepo"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// reader is the Application that reads a folder, or the ApplicationSet that makes one once the folder exists.
type reader struct {
	object *kube.Object
	// spec is the Application's, or that of the set's template. source is the one of its sources that has the folder.
	spec, source kube.Fields
	// generator is the top-level generator by which a set finds the folder.
	generator kube.Fields
	// doubt is zero for an Application that certainly reads the folder. The candidate with the least is the reader.
	doubt int
}

// The reasons for doubt, from the slightest. An Application comes before the set that has made it.
const (
	notMadeYet = 1 << iota
	// mayBeOtherBranch is for HEAD, where the branch has no name that is usual for a default one.
	mayBeOtherBranch
	// mayBeOtherRepository allows for Argo CD reading a mirror, or reaching the server under another name.
	mayBeOtherRepository
)

func (r reader) String() string { return r.object.GetKind() + " " + r.object.GetName() }

func (r reader) isApplication() bool { return r.object.GetKind() == kinds.Application.Kind }

// aim says where the reader deploys. For a set, only a destination without parameters can tell.
func (r reader) aim(ctx context.Context, view clusters.View, flip lifecycle.Flip) gitops.Aim {
	app := r.object
	if !r.isApplication() {
		destination := argocd.FixedDestination(r.object.Object, r.generator)
		if destination == nil {
			return gitops.UnknownAim
		}
		app = kinds.Application.Named(r.object.GetNamespace(), r.object.GetName()).New()
		kube.Set(app.Object, destination, "spec", "destination")
	}
	return gitops.AimOf(ctx, view, app, flip.Desired.Cluster, flip.Live)
}

// findReader returns an error of class NotYet if nothing reads the files, which are in folder.
func (c *Carrier) findReader(ctx context.Context, hub argocd.Hub, view clusters.View, folder string, files []string) (reader, error) {
	apps, err := hub.Applications(ctx, view)
	if err != nil {
		return reader{}, err
	}
	found := c.applicationsReading(apps, folder, files)
	if !slices.ContainsFunc(found, func(r reader) bool { return r.doubt == 0 }) {
		sets, err := hub.Sets(ctx, view)
		if err != nil && len(found) == 0 {
			return reader{}, err
		}
		found = append(found, c.setsGenerating(sets, folder, files)...)
	}
	slices.SortStableFunc(found, func(a, b reader) int { return a.doubt - b.doubt })
	switch {
	case len(found) == 0:
		return reader{}, kube.NotYetf("no Application or ApplicationSet in namespace %q of the hub reads %s from branch %q. "+
			"Apply the module gitops-carrier, with an entry in its clusters unless this is a control plane or the hub. "+
			"If a set of your own is to read it, first commit a %s/.gitkeep, so that the set makes its Application",
			hub.Namespace, files[0], c.Branch, folder)
	case len(found) > 1 && found[0].doubt == found[1].doubt:
		return reader{}, lifecycle.Refusef("both %s and %s read %s, so an object committed there would be applied twice. Leave the folder to one of them",
			found[0], found[1], folder)
	}
	if skipped := slices.IndexFunc(files, func(file string) bool { return !found[0].reads(file) }); skipped >= 0 {
		return reader{}, lifecycle.Refusef("%s would skip %s. Change its directory.include or directory.exclude", found[0], files[skipped])
	}
	return found[0], nil
}

func (c *Carrier) applicationsReading(apps []*kube.Object, folder string, files []string) (found []reader) {
	for _, app := range apps {
		spec := kube.Map(app.Object, "spec")
		for _, source := range argocd.SourcesOf(spec) {
			doubt, onBranch := c.doubtAbout(kube.String(source, "repoURL"), kube.String(source, "targetRevision"))
			r := reader{object: app, spec: spec, source: source, doubt: doubt}
			// Any repository has a root to recurse from, so only the whole path makes another URL likely to be ours.
			likely := doubt < mayBeOtherRepository || r.top() == folder
			if onBranch && likely && slices.ContainsFunc(files, r.reads) {
				found = append(found, r)
				break
			}
		}
	}
	return found
}

// pathParameter is the Git generator's parameter for the folder, in either of the template languages.
var pathParameter = regexp.MustCompile(`^\{\{-?\s*\.?(\w+\.)?path(\.path)?\s*-?\}\}/?$`)

func (c *Carrier) setsGenerating(sets []*kube.Object, folder string, files []string) (found []reader) {
	for _, set := range sets {
		spec := kube.Map(set.Object, "spec", "template", "spec")
		sources := argocd.SourcesOf(spec)
		at := slices.IndexFunc(sources, func(source kube.Fields) bool { return pathParameter.MatchString(kube.String(source, "path")) })
		if at < 0 {
			continue
		}
		generator, doubt := c.generatorFor(set, folder)
		r := reader{object: set, spec: spec, source: kube.MergePatch(sources[at], kube.Fields{"path": folder}), generator: generator, doubt: doubt | notMadeYet}
		if generator != nil && slices.ContainsFunc(files, r.reads) {
			found = append(found, r)
		}
	}
	return found
}

// generatorFor returns the first of a set's top-level generators that finds the folder, or nil.
func (c *Carrier) generatorFor(set *kube.Object, folder string) (_ kube.Fields, doubt int) {
	for _, generator := range kube.Maps(set.Object, "spec", "generators") {
		for _, git := range gitGenerators([]kube.Fields{generator}) {
			if doubt, onBranch := c.doubtAbout(kube.String(git, "repoURL"), kube.String(git, "revision")); onBranch && generatesFor(git, folder) {
				return generator, doubt
			}
		}
	}
	return nil, 0
}

func gitGenerators(generators []kube.Fields) (found []kube.Fields) {
	for _, generator := range generators {
		if git := kube.Map(generator, "git"); git != nil {
			found = append(found, git)
		}
		found = append(found, gitGenerators(slices.Concat(kube.Maps(generator, "matrix", "generators"), kube.Maps(generator, "merge", "generators")))...)
	}
	return found
}

// generatesFor follows Argo CD, where an exclusion wins whatever its place in the list.
func generatesFor(git kube.Fields, folder string) (included bool) {
	for _, directory := range kube.Maps(git, "directories") {
		if matches, _ := path.Match(kube.String(directory, "path"), folder); matches {
			if kube.Bool(directory, "exclude") {
				return false
			}
			included = true
		}
	}
	return included
}

func (c *Carrier) doubtAbout(url, revision string) (doubt int, onBranch bool) {
	if !gitrepo.SameRepository(c.URL, url) {
		doubt = mayBeOtherRepository
	}
	head := revision == "" || revision == "HEAD"
	if head && c.Branch != "main" && c.Branch != "master" {
		doubt |= mayBeOtherBranch
	}
	return doubt, head || strings.TrimPrefix(revision, "refs/heads/") == c.Branch
}

// top is the folder that the source names. It is "" for a source that only lends its files to another.
func (r reader) top() string {
	if named := kube.String(r.source, "path"); named != "" {
		return path.Clean(named)
	}
	return ""
}

func (r reader) reads(file string) bool {
	directory := kube.Decode[argocd.Directory](kube.Map(r.source, "directory"))
	relative, inside := strings.CutPrefix(file, strings.TrimPrefix(r.top()+"/", "./"))
	matches := func(pattern string) bool {
		compiled, err := glob.Compile(pattern)
		return err == nil && compiled.Match(relative)
	}
	return inside && (directory.Recurse || !strings.Contains(relative, "/")) &&
		(directory.Include == "" || matches(directory.Include)) && !matches(directory.Exclude)
}

// refuseRendering is for a reader that would not apply a file as it stands.
func (r reader) refuseRendering() error {
	for _, tool := range []string{"helm", "kustomize", "plugin"} {
		if r.source[tool] != nil {
			return lifecycle.Refusef("%s reads %s through %s, so what it would apply is not known. %s", r, r.top(), tool, useOwnFolder)
		}
	}
	return nil
}
