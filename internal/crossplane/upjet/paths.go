package upjet

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

func camelCase(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

func snakeCase(name string) string {
	var out strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

// spell returns Terraform's name for a name in the CRD.
func (m Mapping) spell(name string) string {
	if spelling, ok := m.Spellings[name]; ok {
		return spelling
	}
	return snakeCase(name)
}

// pathBelow extends the path of a map or a block by a key or a name in the CRD.
func (m Mapping) pathBelow(f *field, path, key string) string {
	switch {
	case f.shape == Map:
		return join(path, key)
	case f.name != "":
		path = join(path, "0") // The CRD has an object where Terraform has a list of one.
	}
	return join(path, m.spell(key))
}

func join(path, part string) string {
	if path == "" {
		return part
	}
	return path + "." + part
}

func indexed(path string, i int) string { return join(path, strconv.Itoa(i)) }

// covered reports whether path is one of the paths or lies under one.
func covered(path string, paths ...string) bool {
	return slices.ContainsFunc(paths, func(above string) bool { return path == above || strings.HasPrefix(path, above+".") })
}

// step is one level of a place in the spec: an index of a list, or else a key.
type step struct {
	key     string
	index   int
	isIndex bool
}

// place is where a Terraform path leads in the CRD.
type place struct {
	steps []step
	field *field
	// path is the path as this package spells it.
	path string
}

// find resolves a Terraform path. A sensitive argument leads to its reference.
func (k *Kind) find(m Mapping, path string) (place, bool) {
	at := place{field: k.root}
	for parts := strings.Split(path, "."); len(parts) > 0; parts = parts[1:] {
		f, part := at.field, parts[0]
		switch {
		case f.isSecretRef():
			return place{}, false
		case f.shape == Map:
			key := strings.Join(parts, ".") // A key may have dots in it.
			return place{append(at.steps, step{key: key}), f.element, join(at.path, key)}, true
		case f.shape == List:
			i, err := strconv.Atoi(part)
			if err != nil || i < 0 {
				return place{}, false
			}
			at = place{append(at.steps, step{index: i, isIndex: true}), f.element, indexed(at.path, i)}
			continue
		case f.shape == Object && f.name != "":
			if part != "0" || len(parts) == 1 {
				return at, part == "0"
			}
			parts = parts[1:]
			part = parts[0]
		}
		child := f.secretFor(part)
		if child != nil {
			at.path = m.pathBelow(f, at.path, strings.TrimSuffix(child.name, secretSuffix))
		} else if child = f.child(part); child != nil {
			at.path = m.pathBelow(f, at.path, child.name)
		} else {
			return place{}, false
		}
		at.steps, at.field = append(at.steps, step{key: child.name}), child
	}
	return at, true
}

// valueAt follows steps through a value, and returns nil if they lead nowhere.
func valueAt(value any, steps []step) any {
	for _, s := range steps {
		if s.isIndex {
			value = itemAt(asList(value), s.index)
		} else {
			value = asFields(value)[s.key]
		}
	}
	return value
}
