package upjet

import (
	"errors"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestBuild(t *testing.T) {
	k := database(t)
	m := mapped(t, k, state(t, `{size: 1, tier: a, document: "${f()}", backup: [{days: 1, window: w}], tags: {a.b: x, c: z}, policy: p,
		rule: [{port: 1}, {port: 2, cidr: c}], password: HUSH, keys: [HUSH], env: {A: HUSH}, login: [{password: HUSH}], token_wo_version: 1}`))
	o := Overrides{
		ForProvider: fields(t, `{tier: null, document: fixed, backup: {days: 2}}`),
		SecretRefs:  map[string]string{"password": "db/pw", "keys": "a/1, b/2", "env": "vars", "login.0.password": "db/login"},
		Ignore:      []string{"size", "tags.a.b", "rule.1.cidr", "backup.0.window", "password"},
		Unmanaged:   []string{"policy", "token_wo", "ingress", "arn"},
	}
	before := toJSON([]any{m, o})
	spec := built(t, k, m, o)

	contains(t, spec.Warning, "Ignoring rule.1.cidr has no effect if rule is a set", `ignore = ["rule"]`)
	equal(t, "spec", spec, Spec{
		ExternalName: "orders",
		ForProvider: fields(t, `{region: north, document: fixed, backup: {days: 2}, tags: {c: z}, rule: [{port: 1}, {port: 2}], tokenWoVersion: 1,
			keysSecretRef: [{name: a, key: "1"}, {name: b, key: "2"}], envSecretRef: {name: vars}, login: [{passwordSecretRef: {name: db, key: login}}]}`),
		InitProvider: fields(t, `{size: 1, tags: {a.b: x}, rule: [{}, {cidr: c}], backup: {window: w}, passwordSecretRef: {name: db, key: pw}}`),
		Secrets: []SecretRef{
			{"env", []SecretSource{{Name: "vars"}}},
			{"keys", []SecretSource{{Name: "a", Key: "1"}, {Name: "b", Key: "2"}}},
			{"login.0.password", []SecretSource{{Name: "db", Key: "login"}}},
			{"password", []SecretSource{{Name: "db", Key: "pw"}}},
		},
		Intended: []string{"backup.0.days", "document", "tier"},
		Warning:  spec.Warning,
	})
	equal(t, "the arguments", toJSON([]any{m, o}), before)

	live := &kube.Object{Object: kube.Fields{"spec": kube.Fields{"forProvider": spec.ForProvider, "initProvider": spec.InitProvider}}}
	kube.Annotate(live, "crossplane.io/external-name", "orders")
	imported, overrides := k.Import(live)
	spec.Intended = nil
	equal(t, "the imported spec", built(t, k, imported, overrides), spec)
}

func TestBuildRefuses(t *testing.T) {
	k := database(t)
	type refs = map[string]string
	for name, c := range map[string]struct {
		from, patch    string
		o              Overrides
		argument, want string
	}{
		"a lost argument":        {from: `{policy: HUSH, key: HUSH}`, o: Overrides{Unmanaged: []string{"arn"}}, argument: "unmanaged", want: `unmanaged = ["arn", "key", "policy"]`},
		"a secret":               {from: `{password: HUSH, keys: [HUSH]}`, argument: "secret_refs", want: `secret_refs = { keys = "<name>/<key>,...", password = "<name>/<key>" }`},
		"a secret left out":      {from: `password: HUSH`, argument: "secret_refs", want: "erases a secret that the cloud gives back"},
		"no region":              {from: `region: null`, argument: "for_provider", want: `for_provider = yamlencode({ region = "<region>" })`},
		"an expression":          {from: `tier: "${f(HUSH)}"`, o: Overrides{Unmanaged: []string{"tier"}}, argument: "from", want: "Upjet evaluates as HCL"},
		"a patched expression":   {patch: `command: ["${f(HUSH)}"]`, argument: "for_provider", want: "command.0 has text like"},
		"a secret in clear":      {patch: `password: HUSH`, argument: "for_provider", want: "password is sensitive"},
		"a nested secret":        {patch: `login: [{password: HUSH}]`, argument: "for_provider", want: "login.0.password is sensitive"},
		"a write-only secret":    {patch: `tokenWo: HUSH`, argument: "for_provider", want: "tokenWo is sensitive"},
		"an unchecked Secret":    {patch: `passwordSecretRef: {name: a, key: b}`, argument: "for_provider", want: "name the Secret in secret_refs"},
		"an unknown field":       {patch: `backup: {nights: HUSH}`, argument: "for_provider", want: "has no spec.forProvider.backup.nights"},
		"removing the unknown":   {patch: `nights: null`, argument: "for_provider", want: "has no spec.forProvider.nights"},
		"Terraform's name":       {patch: `port_1: 1`, argument: "for_provider", want: "Write port1 for port_1"},
		"an output":              {patch: `arn: a`, argument: "for_provider", want: "only reports arn"},
		"a list for an object":   {patch: `backup: [{days: 1}]`, argument: "for_provider", want: "backup must be one object"},
		"a number for a string":  {patch: `tier: 15`, argument: "for_provider", want: "tier must be a string"},
		"a value for a Secret":   {o: Overrides{SecretRefs: refs{"password": "HUSH"}}, argument: "secret_refs", want: `must have the form "<name>/<key>"`},
		"another namespace":      {o: Overrides{SecretRefs: refs{"password": "ns/a/b"}}, argument: "secret_refs", want: `must have the form "<name>/<key>"`},
		"two Secrets for one":    {o: Overrides{SecretRefs: refs{"password": "a/b,c/d"}}, argument: "secret_refs", want: "must have the form"},
		"a Secret for no secret": {o: Overrides{SecretRefs: refs{"tier": "a/b"}}, argument: "secret_refs", want: "takes no Secret for tier"},
		"a Secret in no block":   {o: Overrides{SecretRefs: refs{"login.3.password": "a/b"}}, argument: "secret_refs", want: "does not have the block"},
		"both Secret and not":    {o: Overrides{SecretRefs: refs{"password": "a/b"}, Unmanaged: []string{"password"}}, argument: "unmanaged", want: "in secret_refs too"},
		"unmanaged, misspelt":    {o: Overrides{Unmanaged: []string{"polcy"}}, argument: "unmanaged", want: `has nothing at "polcy"`},
		"unmanaged, but placed":  {o: Overrides{Unmanaged: []string{"size"}}, argument: "unmanaged", want: `ignore = ["size"]`},
		"ignore with no index":   {from: `backup: [{days: 1}]`, o: Overrides{Ignore: []string{"backup.days"}}, argument: "ignore", want: "index after each block"},
		"ignore of no tag":       {from: `tags: {a: b}`, o: Overrides{Ignore: []string{"tags.A"}}, argument: "ignore", want: `has nothing at "tags.A"`},
		"ignore of nothing":      {o: Overrides{Ignore: []string{""}}, argument: "ignore", want: `has nothing at ""`},
		"ignore of an output":    {o: Overrides{Ignore: []string{"arn"}}, argument: "ignore", want: "is not in the spec"},
		"ignore of the region":   {o: Overrides{Ignore: []string{"region"}}, argument: "ignore", want: "needs region in spec.forProvider"},
		"ignore of an item":      {from: `zones: [a]`, o: Overrides{Ignore: []string{"zones.0"}}, argument: "ignore", want: "one item of a list"},
		"a blank external name":  {o: Overrides{ExternalName: " "}, argument: "external_name", want: "use idp_object"},
	} {
		t.Run(name, func(t *testing.T) {
			c.o.ForProvider = fields(t, c.patch)
			_, err := k.Build(mapped(t, k, state(t, c.from)), c.o)
			problems, _ := errors.AsType[Problems](err)
			if len(problems) != 1 {
				t.Fatalf("want one problem, got: %v", err)
			}
			equal(t, "argument", problems[0].Argument, c.argument)
			contains(t, problems[0].Detail, c.want)
			if strings.Contains(err.Error(), "HUSH") {
				t.Errorf("the error quotes a value: %v", err)
			}
		})
	}
}

func TestBuildWarns(t *testing.T) {
	k := database(t)
	m := mapped(t, k, state(t, `addresses: [a]`))
	contains(t, built(t, k, m, Overrides{Ignore: []string{"size"}}).Warning, `unmanaged = ["addresses"]`, "Ignoring size has no effect")
	equal(t, "once acknowledged", built(t, k, m, Overrides{Unmanaged: []string{"addresses"}}).Warning, "")
}

func TestBuildForAClusterScopedKindWithoutFrom(t *testing.T) {
	spec := fields(t, `passwordSecretRef!: {namespace: string, name: string, key: string}`)
	k := read(t, crdOf("db.example.com", "User", spec, kube.Fields{}, kube.Fields{"id": "string"}))
	_, err := k.Build(Mapping{}, Overrides{ExternalName: "ann"})
	if err == nil {
		t.Fatal("a required Secret was not asked for")
	}
	contains(t, err.Error(), `password = "<namespace>/<name>/<key>"`)
	got := built(t, k, Mapping{}, Overrides{ExternalName: "ann", SecretRefs: map[string]string{"password": "a/b/c"}})
	equal(t, "forProvider", got.ForProvider, fields(t, `passwordSecretRef: {namespace: a, name: b, key: c}`))
}
