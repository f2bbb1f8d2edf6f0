package bundle

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Change is the create, the update or the destroy of a bundle.
type Change struct {
	// Holder tells this resource from others that have the same objects. It is empty until the first create has chosen it.
	Holder string
	// Prior are the objects in state. One of a kind with no namespace has none, whatever its text said.
	Prior   []Item
	Desired []Item
	// Keep names the objects that stay on the cluster when they leave the bundle.
	Keep []string
	// Adopt takes over objects that exist already.
	Adopt bool
	// Waits is false if only Namespaces and CRDs are waited for.
	Waits   bool
	Consent lifecycle.Consent
}

// Step is what a change does to one object of the text.
type Step struct {
	Item
	// Prior is nil for an object that is new to the bundle, or has to be made again.
	Prior *Item
}

// Unchanged reports whether state has the object just as the text does.
func (s Step) Unchanged() bool {
	return s.Prior != nil && s.Prior.Manifest == s.Manifest && s.Prior.InGit == s.InGit
}

// AsChange is the step in lifecycle's terms.
func (s Step) AsChange() lifecycle.Change {
	change := lifecycle.Change{Desired: s.Managed}
	if s.Prior != nil {
		change.Prior = &s.Prior.Managed
	}
	return change
}

// Steps pairs the text with state by what each object is, as an edit can change its key and leave it the same object.
func (c Change) Steps() (steps []Step, dropped []Item) {
	unpaired := map[string]*Item{}
	for i, item := range c.Prior {
		unpaired[keyOf(item.Ref().Ref)] = &c.Prior[i]
	}
	for _, item := range c.Desired {
		step := Step{Item: item}
		ref := item.Ref().Ref
		for _, key := range []string{keyOf(ref), keyOf(ref.Named("", ref.Name))} {
			if prior := unpaired[key]; prior != nil {
				delete(unpaired, key)
				if prior.Manifest != "" {
					step.Prior = prior
				}
				break
			}
		}
		steps = append(steps, step)
	}
	return steps, slices.DeleteFunc(slices.Clone(c.Prior), func(item Item) bool { return unpaired[keyOf(item.Ref().Ref)] == nil })
}

// Keeps reports whether an object stays on the cluster when it leaves the bundle.
func (c Change) Keeps(item Item) bool {
	if ref := item.Ref(); ref.HoldsOthers() {
		// It would take a kept object along.
		defined := kube.ScopesWith([]*kube.Object{item.Declared})
		if slices.ContainsFunc(c.Prior, func(other Item) bool {
			inside := ref.Type == kube.Namespace && other.Declared.GetNamespace() == ref.Name
			return (inside || defined.Defines(other.Ref().Type)) && c.keepsItself(other)
		}) {
			return true
		}
	}
	return c.keepsItself(item)
}

func (c Change) keepsItself(item Item) bool {
	return item.InGit || slices.Contains(c.Keep, item.Key) || slices.Contains(c.Keep, keyOf(item.Ref().Ref)) || asksToStay(item.Declared)
}

// asksToStay knows the annotations by which a text keeps Helm and Argo CD from deleting an object.
func asksToStay(obj *kube.Object) bool {
	options := lifecycle.SyncOptionsOf(obj)
	return slices.Contains(options, "Prune=false") || slices.Contains(options, "Delete=false") ||
		kube.Annotation(obj, kinds.HelmResourcePolicyAnnotation) == "keep"
}

// WarnOfMisspelledKeep is for an entry of Keep that is no object's key, but ends in the name of one that is not kept.
// It is no error, as an entry may be that of an object which has left.
func (c Change) WarnOfMisspelledKeep(m lifecycle.Manager) {
	items := slices.Concat(c.Desired, c.Prior)
	for _, entry := range c.Keep {
		if slices.ContainsFunc(items, func(item Item) bool { return entry == item.Key || entry == keyOf(item.Ref().Ref) }) {
			continue
		}
		var meant []string
		for _, item := range items {
			if item.Declared.GetName() == path.Base(entry) && !c.Keeps(item) && !slices.Contains(meant, item.Key) {
				meant = append(meant, item.Key)
			}
		}
		if len(meant) > 0 {
			m.Warn(fmt.Sprintf("%q in keep is the key of no object", entry),
				"It keeps nothing. Remove it, or write one of these:\n\n  "+strings.Join(meant, "\n  "))
		}
	}
}

// Names lists objects for a message, each on a new line.
func Names(items []Item) string {
	const maxNamed = 30
	return "\n" + kube.Indented(kube.MapSlice(items, func(item Item) string {
		if item.OtherOwner != nil {
			return item.Ref().String() + ", last written by " + item.OtherOwner.String()
		}
		return item.Ref().String()
	}), maxNamed)
}

func refsOf(items []Item) []clusters.Ref {
	return kube.MapSlice(items, func(item Item) clusters.Ref { return item.Ref() })
}
