package upjet

import (
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Import derives the Mapping of an existing managed resource, and the overrides with which Build gives its spec again.
func (k *Kind) Import(live *kube.Object) (Mapping, Overrides) {
	w := importer{m: Mapping{
		ID:           kube.String(live.Object, "status", "atProvider", "id"),
		ExternalName: kube.Annotation(live, "crossplane.io/external-name"),
		Imported:     true,
	}}
	spec := plainFields(kube.Map(live.Object, "spec"))
	if k.Tagged {
		dropCrossplaneTags(kube.Map(spec, "forProvider", "tags"))
	}
	if forProvider := w.entries(k.root, kube.Map(spec, "forProvider"), kube.Map(spec, "initProvider"), ""); len(forProvider) > 0 {
		w.m.ForProvider = forProvider
	}
	slices.Sort(w.m.Secrets)
	return w.m, w.o
}

type importer struct {
	m Mapping
	o Overrides
}

// entries joins a block or a map of forProvider with that of initProvider, whose own fields are the ignored ones.
func (w *importer) entries(f *field, spec, init kube.Fields, path string) kube.Fields {
	joined := kube.Fields{}
	for _, key := range keysOf(spec, init) {
		child := f.below(key)
		if child == nil || !child.inSpec {
			continue
		}
		isSecret := child.isSecretRef() && !child.inStatus
		at := w.m.pathBelow(f, path, key)
		if isSecret {
			at = w.m.pathBelow(f, path, strings.TrimSuffix(key, secretSuffix))
		}
		value, initial := spec[key], init[key]
		if value == nil && !child.hidden {
			value, initial = initial, nil
			w.o.Ignore = append(w.o.Ignore, at)
		}
		switch {
		case child.hidden:
			w.m.Unplaced = append(w.m.Unplaced, Unplaced{at, InClear})
			w.o.Unmanaged = append(w.o.Unmanaged, at)
		case isSecret:
			w.secret(value, at)
		case child.shape == Map && len(asFields(value))+len(asFields(initial)) == 0:
		default:
			joined[key] = w.value(child, value, initial, at)
		}
	}
	return joined
}

func (w *importer) value(f *field, value, initial any, path string) any {
	switch {
	case f.shape == Object, f.shape == Map:
		return w.entries(f, asFields(value), asFields(initial), path)
	case f.isBlock():
		blocks := make([]any, len(asList(value)))
		for i, block := range asList(value) {
			blocks[i] = w.value(f.element, block, itemAt(asList(initial), i), indexed(path, i))
		}
		return blocks
	}
	return value
}

func (w *importer) secret(value any, path string) {
	selectors := asList(value)
	if selectors == nil {
		selectors = []any{value}
	}
	if len(selectors) == 0 {
		return
	}
	texts := kube.MapSlice(selectors, func(selector any) string {
		part := func(name string) string { return kube.String(asFields(selector), name) }
		return SecretSource{part("namespace"), part("name"), part("key")}.String()
	})
	if w.o.SecretRefs == nil {
		w.o.SecretRefs = map[string]string{}
	}
	w.m.Secrets, w.o.SecretRefs[path] = append(w.m.Secrets, path), strings.Join(texts, ",")
}
