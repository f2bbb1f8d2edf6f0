// Package bundle applies the objects of a YAML stream as one resource: in order, side by side, and so that a
// failure in the middle is resumed. Each object goes through lifecycle, and so gets the guard of its kind.
package bundle

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Aliases can make a short text stand for very large objects, so their size is limited too.
const (
	maxTextBytes     = 32 << 20
	maxManifestBytes = 64 << 20
)

// Item is one object of a bundle.
type Item struct {
	// Key names the object as the text does: Kind.group/namespace/name, without the parts that the text leaves out.
	Key string
	lifecycle.Managed
	// Manifest is Declared as YAML. It is empty for an object in state that is being deleted.
	Manifest string
	// Source is the document that declares it. It is empty for an object that comes from state.
	Source string
	// OtherOwner is set by a Survey that finds the object in another workspace's hands.
	OtherOwner *lifecycle.Owner
}

// Explain says which document an error is about.
func (i Item) Explain(err error) error {
	if err == nil || i.Source == "" {
		return err
	}
	return fmt.Errorf("%s: %w", i.Source, err)
}

// Text is what a YAML stream declares.
type Text struct {
	Items []Item
	// Skipped are the keys of the hooks that do not run at an install or an upgrade.
	Skipped []string
}

// Parse reads the objects in text, which get namespace if they name none. It needs no cluster.
func Parse(text, namespace string) (Text, error) {
	if len(text) > maxTextBytes {
		return Text{}, fmt.Errorf("the text has more than %d MiB: divide it between several resources", maxTextBytes>>20)
	}
	var parsed Text
	size := 0
	for _, document := range kube.SplitDocuments(text) {
		objects, err := document.Objects()
		if err != nil {
			return Text{}, fmt.Errorf("%s: %w", document, err)
		}
		for _, obj := range objects {
			if err := parsed.add(obj, document.String(), &size); err != nil {
				return Text{}, err
			}
		}
	}
	return parsed, parsed.place(namespace)
}

func (t *Text) add(obj *kube.Object, source string, size *int) error {
	if items, listed := obj.Object["items"]; listed && strings.HasSuffix(obj.GetKind(), "List") && obj.GetName() == "" {
		list, _ := items.([]any)
		for i, item := range list {
			fields, _ := item.(kube.Fields)
			if err := t.add(&kube.Object{Object: fields}, fmt.Sprintf("%s, item %d", source, i+1), size); err != nil {
				return err
			}
		}
		return nil
	}
	item := Item{Key: keyOf(kube.RefOf(obj)), Source: source}
	// State holds the whole text, and so the values of a Secret that is skipped too.
	if kube.RefOf(obj).Type == kube.Secret && hasValues(obj) {
		return item.Explain(fmt.Errorf("the values of %s would be stored in state: take it out of the text, and write it with idp_secret",
			kube.RefOf(obj)))
	}
	if isOtherHook(obj) {
		t.Skipped = append(t.Skipped, item.Key)
		return nil
	}
	var err error
	if item.Declared, err = declare(obj); err != nil {
		return item.Explain(err)
	}
	if item.Manifest, err = lifecycle.Manifest(item.Declared); err != nil {
		return item.Explain(err)
	}
	if *size += len(item.Manifest); *size > maxManifestBytes {
		return item.Explain(fmt.Errorf("the objects up to here have more than %d MiB: divide them between several resources", maxManifestBytes>>20))
	}
	t.Items = append(t.Items, item)
	return nil
}

// hasValues also looks at the copy that kubectl leaves in an annotation.
func hasValues(secret *kube.Object) bool {
	lastApplied, _ := kube.ParseYAML[kube.Fields](kube.Annotation(secret, kube.LastAppliedAnnotation))
	return slices.ContainsFunc([]any{secret.Object["data"], secret.Object["stringData"], lastApplied["data"], lastApplied["stringData"]},
		func(values any) bool {
			entries, isMap := values.(kube.Fields)
			return len(entries) > 0 || (!isMap && values != nil)
		})
}

func declare(obj *kube.Object) (*kube.Object, error) {
	if kube.RefOf(obj).Type == kube.Secret {
		delete(obj.Object, "data")
		delete(obj.Object, "stringData")
	}
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		return nil, errors.New("an object with generateName could not be found again: give it a name")
	}
	if _, err := waveOf(obj); err != nil {
		return nil, err
	}
	return lifecycle.Declare(obj)
}

func keyOf(ref kube.Ref) string {
	if ref.Namespace == "" {
		return ref.GroupKind().String() + "/" + ref.Name
	}
	return ref.GroupKind().String() + "/" + ref.Namespace + "/" + ref.Name
}

// place gives namespace to the objects that need one, and refuses an object that is there twice.
func (t *Text) place(namespace string) (err error) {
	objects := kube.MapSlice(t.Items, func(item Item) *kube.Object { return item.Declared })
	scopes := kube.ScopesWith(objects)
	first := map[string]Item{}
	for i, item := range t.Items {
		ref := kube.RefOf(item.Declared)
		if scopes.IsClusterScoped(ref.Type) {
			ref.Namespace = ""
		} else if ref.Namespace == "" && namespace != "" {
			ref.Namespace = namespace
			item.Declared.SetNamespace(namespace)
			if t.Items[i].Manifest, err = lifecycle.Manifest(item.Declared); err != nil {
				return item.Explain(err)
			}
		}
		if earlier, twice := first[keyOf(ref)]; twice {
			return item.Explain(fmt.Errorf("%s is in %s too: remove one of them", ref, earlier.Source))
		}
		first[keyOf(ref)] = item
	}
	return nil
}
