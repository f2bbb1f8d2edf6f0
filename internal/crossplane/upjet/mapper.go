package upjet

import (
	"maps"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// mapper collects a Mapping in one walk over a Terraform object.
type mapper struct {
	Mapping
	kind    *Kind
	secrets map[string]SecretValue
}

func (k *Kind) walk(from kube.Fields) *mapper {
	from = plainFields(from)
	w := &mapper{kind: k, secrets: map[string]SecretValue{}}
	id, _ := scalar(String, from["id"])
	w.ID, _ = id.(string)
	w.NamingArgument = k.namingArgument(from, w.ID)
	w.ExternalName, w.Guesses = k.externalNames(from, w.ID, w.NamingArgument)

	if k.hasTags() {
		// Upjet sets tags_all from tags, so the provider's default tags would be removed if they were not copied.
		tags := kube.Fields{}
		maps.Copy(tags, kube.Map(from, "tags_all"))
		maps.Copy(tags, kube.Map(from, "tags"))
		if k.Tagged {
			dropCrossplaneTags(tags)
		}
		if from["tags"] == nil || asFields(from["tags"]) != nil {
			from["tags"] = tags
		}
		delete(from, "tags_all")
	}
	if forProvider := w.block(k.root, from, ""); len(forProvider) > 0 {
		w.ForProvider = forProvider
	}
	if name := k.nameOfID(from, w.ID); name != "" && w.ExternalName == w.ID {
		w.ExternalName, w.IDArgument, w.NamingArgument = name, w.NamingArgument, ""
	}
	for _, paths := range []*[]string{&w.Secrets, &w.Singles} {
		slices.Sort(*paths)
		*paths = slices.Compact(*paths)
	}
	return w
}

// dropCrossplaneTags leaves those tags to the tagger, which would otherwise fight us over their values.
func dropCrossplaneTags(tags kube.Fields) {
	for _, key := range TagKeys {
		delete(tags, key)
	}
}

func (w *mapper) block(f *field, from kube.Fields, path string) kube.Fields {
	spec := kube.Fields{}
	for _, name := range keysOf(from) {
		value, at := from[name], join(path, name)
		child, ref := f.child(name), f.secretFor(name)
		if child != nil {
			w.learn(child, name, value, at)
		}
		switch {
		case ref != nil:
			w.learnSpelling(strings.TrimSuffix(ref.name, secretSuffix), name)
			w.secret(ref, value, at)
		case child == nil && needsNoPlace(from, name, path == "", w.NamingArgument), child == nil && isBlank(value):
			w.Spare = append(w.Spare, at)
		case child == nil, spec[child.name] != nil, child.isSecretRef() && !child.inStatus:
			w.report(at, NotInKind, value)
		case child.hidden:
			w.report(at, InClear, value)
		case !child.inSpec:
			w.statusOnly(from, name, path)
		case isAbsent(value) && (value != "" || child.shape != String || !w.kind.keepsEmpty(child)):
		default:
			if placed := w.value(child, value, at); placed != nil && (child.shape != Map || len(asFields(placed)) > 0) {
				spec[child.name] = placed
			}
		}
		// State never has a write-only value. Its version shows that there is one.
		if base, ok := strings.CutSuffix(name, "_wo_version"); ok && !isBlank(value) {
			w.writeOnly(f, base, path)
		}
	}
	return spec
}

// needsNoPlace recognises attributes that a CRD lacks on purpose.
func needsNoPlace(from kube.Fields, name string, topLevel bool, namingArgument string) bool {
	if topLevel && (name == "timeouts" || name == namingArgument || isCloudDefault(name, from[name])) || strings.HasSuffix(name, "_wo_version") {
		return true
	}
	// A prefix has done its work once the name is made.
	base, isPrefix := strings.CutSuffix(name, "_prefix")
	prefix := kube.String(from, name)
	return isPrefix && prefix != "" && strings.HasPrefix(kube.String(from, base), prefix)
}

func (w *mapper) learn(f *field, name string, value any, path string) {
	w.learnSpelling(f.name, name)
	if f.shape == Object && asFields(value) != nil {
		w.Singles = append(w.Singles, withoutIndexes(path))
	}
}

func withoutIndexes(path string) string {
	isIndex := func(part string) bool { return strings.Trim(part, "0123456789") == "" }
	return strings.Join(slices.DeleteFunc(strings.Split(path, "."), isIndex), ".")
}

func (w *mapper) learnSpelling(crdName, name string) {
	if snakeCase(crdName) == name {
		return
	}
	if w.Spellings == nil {
		w.Spellings = map[string]string{}
	}
	w.Spellings[crdName] = name
}

func (w *mapper) report(path string, reason Reason, value any) {
	if !isBlank(value) {
		w.Unplaced = append(w.Unplaced, Unplaced{path, reason})
	}
}

// statusOnly tells lost arguments from outputs. Any scalar or map that is not known as an argument passes for an output.
func (w *mapper) statusOnly(from kube.Fields, name, path string) {
	switch value, reason := from[name], w.kind.statusReason(name); {
	case path == "" && reason != "":
		if !isCloudDefault(name, value) {
			w.report(name, reason, value)
		}
	case asList(value) != nil, name == "terraform_labels" && hasDefaultLabels(from):
		w.report(join(path, name), Doubtful, value)
	}
}

func (w *mapper) secret(ref *field, value any, path string) {
	if isAbsent(value) || asFields(value) != nil && len(asFields(value)) == 0 {
		return
	}
	text := func(value any) string {
		converted, _ := scalar(String, value)
		text, _ := converted.(string)
		return text
	}
	var secret SecretValue
	switch entries := asFields(value); {
	case entries != nil:
		secret.Entries = map[string]string{}
		for key, entry := range entries {
			secret.Entries[key] = text(entry)
		}
	case ref.shape == List && asList(value) != nil:
		secret.Items = kube.MapSlice(asList(value), text)
	default:
		secret.Items = []string{text(value)}
	}
	w.Secrets, w.secrets[path] = append(w.Secrets, path), secret
}

func (w *mapper) writeOnly(f *field, base, path string) {
	for _, name := range []string{base + "_wo", base} {
		if f.secretFor(name) != nil {
			w.Secrets = append(w.Secrets, join(path, name))
			return
		}
	}
	w.Unplaced = append(w.Unplaced, Unplaced{join(path, base+"_wo"), WriteOnly})
}

// value converts a value that is not null. It returns nil if it has reported the value instead.
func (w *mapper) value(f *field, value any, path string) any {
	reason := WrongType
	switch list, fields := asList(value), asFields(value); {
	case f.isBlock():
		if placed := w.blocks(f, value, path); placed != nil {
			return placed
		}
	case f.shape == Map && fields != nil:
		entries := kube.Fields{}
		for _, key := range keysOf(fields) {
			if fields[key] == nil {
				continue
			}
			if placed := w.value(f.element, fields[key], join(path, key)); placed != nil {
				entries[key] = placed
			}
		}
		return entries
	case f.shape == List && list != nil:
		return w.list(f, list, path)
	case f.shape == JSON:
		return value
	default:
		converted, ok := scalar(f.shape, value)
		if text, _ := converted.(string); expression.MatchString(text) {
			reason = Expression
		} else if ok && f.element == nil {
			return converted
		}
	}
	w.Unplaced = append(w.Unplaced, Unplaced{path, reason})
	return nil
}

// list places all of a list or none of it, since the rest of a list is another value.
func (w *mapper) list(f *field, list []any, path string) any {
	items, before := []any{}, len(w.Unplaced)
	for _, item := range list {
		if item == nil && f.element.shape == String {
			item = "" // The SDK stores an empty string in a list as null.
		}
		items = append(items, w.value(f.element, item, path))
		if len(w.Unplaced) > before {
			w.Unplaced = append(w.Unplaced[:before], Unplaced{path, w.Unplaced[before].Reason})
			return nil
		}
	}
	return items
}

// blocks converts one block or several to an object or an array, whichever this version of the CRD has.
func (w *mapper) blocks(f *field, value any, path string) any {
	list := asList(value)
	if single := asFields(value); single != nil {
		if f.shape == Object && f.name == "" {
			return w.block(f, single, path) // It is the value of a map's entry.
		}
		list = []any{single}
	}
	// A null in the list is a block in which nothing is set.
	isOther := func(item any) bool { return item != nil && asFields(item) == nil }
	if len(list) == 0 || f.shape == Object && len(list) > 1 || slices.ContainsFunc(list, isOther) {
		return nil
	}
	blocks := make([]any, len(list))
	for i, item := range list {
		blocks[i] = w.block(f.item(), asFields(item), indexed(path, i))
	}
	if f.shape == Object {
		return blocks[0]
	}
	return blocks
}
