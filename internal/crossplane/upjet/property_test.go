package upjet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// generator makes a random kind together with a Terraform object for it.
type generator struct {
	*rand.Rand
	count int
}

func (g *generator) scalar() (example string, value any) {
	g.count++
	switch g.IntN(3) {
	case 0:
		return "number", int64(g.count)
	case 1:
		return "boolean", true
	}
	return "string", fmt.Sprint("value", g.count)
}

// block returns examples of the spec's and the status's schema, and a value.
func (g *generator) block(depth int) (spec, status, from kube.Fields) {
	spec, status, from = kube.Fields{}, kube.Fields{}, kube.Fields{}
	for range 1 + g.IntN(6) {
		example, value := g.scalar()
		name := fmt.Sprintf([]string{"a%d", "max_size_%d", "ipv%d_cidr"}[g.IntN(3)], g.count)
		var inSpec, inStatus any = example, example
		switch choice := g.IntN(8); {
		case choice == 0:
			spec[camelCase(name)+secretSuffix], from[name] = kube.Fields{"name": "string", "key": "string"}, "HUSH"
			continue
		case choice == 1:
			from[name] = "HUSH" // The CRD lacks it, as it does a sensitive output.
			continue
		case choice == 2:
			inSpec, inStatus, value = []any{example}, []any{example}, []any{value, value}
		case choice == 3:
			inSpec, inStatus, value = kube.Fields{"*": example}, kube.Fields{"*": example}, kube.Fields{"Some_key.x": value}
		case choice == 4 && depth > 0:
			inSpec, inStatus, value = g.block(depth - 1)
			value = []any{value}
		case choice == 5 && depth > 0:
			inSpec, inStatus, value = g.block(depth - 1)
			inSpec, inStatus, value = []any{inSpec}, []any{inStatus}, []any{value, plain(value)}
		}
		spec[camelCase(name)], status[camelCase(name)], from[name] = inSpec, inStatus, value
	}
	return spec, status, from
}

func leaves(value any, path string, into kube.Fields) kube.Fields {
	switch typed := value.(type) {
	case nil:
	case kube.Fields:
		for key, entry := range typed {
			leaves(entry, join(path, key), into)
		}
	case []any:
		for i, item := range typed {
			leaves(item, indexed(path, i), into)
		}
	default:
		into[path] = value
	}
	return into
}

func TestEveryValueIsPlacedReportedOrSecret(t *testing.T) {
	for seed := range uint64(300) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		forProvider, atProvider, from := g.block(3)
		atProvider["id"], from["id"] = "string", "an-id"
		k := read(t, crdOf("a.example.com", "Thing", forProvider, forProvider, atProvider))
		m := mapped(t, k, from)

		o, accounted := Overrides{SecretRefs: map[string]string{}}, kube.Fields{"id": "an-id"}
		for _, path := range m.Secrets {
			o.SecretRefs[path], accounted[path] = "a/b", k.SecretValues(from)[path].Items[0]
		}
		for _, u := range m.Unplaced {
			o.Unmanaged, accounted[u.Path] = append(o.Unmanaged, u.Path), "HUSH"
		}
		spec := built(t, k, m, o)
		equal(t, fmt.Sprint("the way back with seed ", seed), leaves(k.Attributes(m, "", spec.ForProvider), "", accounted), leaves(from, "", kube.Fields{}))
		equal(t, fmt.Sprint("differences with seed ", seed), k.Compare(m, spec, m.ForProvider).Paths(), nil)
		if strings.Contains(toJSON([]any{m, spec}), "HUSH") {
			t.Errorf("seed %d: a secret is in %s", seed, toJSON([]any{m, spec}))
		}

		// Each difference from an empty cloud can be ignored by its path, and an import finds that again.
		o.Ignore = k.Compare(m, spec, nil).Paths()
		spec = built(t, k, m, o)
		equal(t, fmt.Sprint("differences after ignore with seed ", seed), k.Compare(m, spec, nil).Paths(), nil)
		live := &kube.Object{Object: kube.Fields{"spec": kube.Fields{"forProvider": spec.ForProvider, "initProvider": spec.InitProvider}}}
		imported, overrides := k.Import(live)
		overrides.ExternalName = "an-id"
		again := built(t, k, imported, overrides)
		equal(t, fmt.Sprint("the import with seed ", seed), []any{again.ForProvider, again.InitProvider}, []any{spec.ForProvider, spec.InitProvider})
	}
}

// FuzzAnyInput gives every function values of the wrong shape. A password must not get through, whatever surrounds it.
func FuzzAnyInput(f *testing.F) {
	f.Add(`{"id":"a","region":"r","backup":[{"days":1}],"rule":[null,{"port":"1"}],"tags":{"a":null}}`, `{"rule":[{"port":2}]}`, "rule.0.port")
	f.Add(`{"id":7,"region":"r","tags":[1],"tags_all":"x","login":{"password":[{}]},"zones":[null]}`, `{"backup":null}`, "login.0.password")
	f.Add(`{"id":"a","region":"r","keys":{"a":1},"":1,"_":{}}`, `{"tags":{"":"b"},"rule":[null]}`, "tags.")
	k := database(f)
	f.Fuzz(func(t *testing.T, fromJSON, patchJSON, path string) {
		const secret = "the password of the fuzz test"
		parsed, _ := parseJSON(fromJSON)
		patch, _ := parseJSON(patchJSON)
		from := plainFields(asFields(parsed))
		from["password"] = secret
		_ = k.Fits(from)
		m, err := k.Map(from)
		shown := []any{m, err, k.Attributes(m, "", from), k.AttributesType(m)}
		for _, o := range []Overrides{{Ignore: []string{path}}, {Unmanaged: []string{path}}, {SecretRefs: map[string]string{path: "a/b"}}} {
			o.ForProvider, o.Unmanaged = asFields(patch), append(o.Unmanaged, "password")
			spec, err := k.Build(m, o)
			differences := k.Compare(m, spec, from)
			shown = append(shown, spec, err, differences.Table(), differences.Advice(true))
		}
		imported, _ := k.Import(&kube.Object{Object: kube.Fields{"spec": kube.Fields{"forProvider": from, "initProvider": patch}}})
		given := slices.ContainsFunc([]string{fromJSON, patchJSON, path}, func(text string) bool { return strings.Contains(text, secret) })
		if all := fmt.Sprint(shown, imported); !given && strings.Contains(all, secret) {
			t.Errorf("the password is in %s", all)
		}
	})
}
