package upjet

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestMap(t *testing.T) {
	k := database(t)
	for name, c := range map[string]struct {
		from, spec string
		secrets    []string
		unplaced   []Unplaced
	}{
		"names change and keys stay": {
			from: `{route_53_zone_id: z, port_1: 1, tags: {cost_centre: "", a.b/c: x}}`,
			spec: `{route53ZoneId: z, port1: 1, tags: {cost_centre: "", a.b/c: x}}`,
		},
		"false and zero are values": {from: `{public: false, size: 0}`, spec: `{public: false, size: 0}`},
		"empty values are not":      {from: `{tier: "", zones: [], tags: {}, backup: [], size: null, password: "", env: {}, other: [{a: false}]}`},
		"a block of one is an object": {
			from: `{backup: [{days: 7, window: "", allow: [null]}], rule: [{port: 1}]}`,
			spec: `{backup: {days: 7, allow: {}}, rule: [{port: 1}]}`,
		},
		"an object is a block of one":  {from: `{backup: {days: 7}, rule: {port: 1}}`, spec: `{backup: {days: 7}, rule: [{port: 1}]}`},
		"scalars take the CRD's type":  {from: `{size: "1.5", tier: 3, public: "true"}`, spec: `{size: 1.5, tier: "3", public: true}`},
		"default tags are kept":        {from: `{tags: {a: "1"}, tags_all: {a: "1", b: "2", crossplane-name: old}}`, spec: `tags: {a: "1", b: "2"}`},
		"what needs no place is quiet": {from: `{name_prefix: ord, timeouts: {create: 1h}, arn: a, request_payer: BucketOwner, deletion_policy: DELETE}`},
		"a prefix of something else":   {from: `key_prefix: logs/`, unplaced: []Unplaced{{"key_prefix", NotInKind}}},
		"arguments in status": {
			from:     `{policy: "{}", request_payer: Requester, ingress: [{port: 22}], addresses: [a]}`,
			unplaced: []Unplaced{{"addresses", Doubtful}, {"ingress", StatusOnly}, {"policy", StatusOnly}, {"request_payer", StatusOnly}},
		},
		"values that do not fit": {
			from:     `{backup: [{days: 1}, {days: 2}], size: big, command: [a, [b]], rule: [{port: 1, extra: 2}]}`,
			spec:     `rule: [{port: 1}]`,
			unplaced: []Unplaced{{"backup", WrongType}, {"command", WrongType}, {"rule.0.extra", NotInKind}, {"size", WrongType}},
		},
		"expressions": {
			from:     `{tier: "${upper(x)}", command: [a, "${f (1)}"], document: "${aws:username}"}`,
			spec:     `document: "${aws:username}"`,
			unplaced: []Unplaced{{"command", Expression}, {"tier", Expression}},
		},
		"secrets": {
			from:    `{password: HUSH, keys: [HUSH], env: {A: HUSH}, login: [{user: a}, {user: b, password: HUSH}]}`,
			spec:    `login: [{user: a}, {user: b}]`,
			secrets: []string{"env", "keys", "login.1.password", "password"},
		},
		"a sensitive output":             {from: `access_key: HUSH`, unplaced: []Unplaced{{"access_key", NotInKind}}},
		"a reference is not a Secret":    {from: `client: HUSH`, unplaced: []Unplaced{{"client", NotInKind}}},
		"write-only with a reference":    {from: `{token_wo: null, token_wo_version: 2}`, spec: `tokenWoVersion: 2`, secrets: []string{"token_wo"}},
		"write-only with a plain twin":   {from: `{password_wo: null, password_wo_version: 2}`, secrets: []string{"password"}},
		"write-only that has no place":   {from: `{pin_wo: null, pin_wo_version: 2}`, unplaced: []Unplaced{{"pin_wo", WriteOnly}}},
		"write-only that nobody has set": {from: `{token_wo: null, token_wo_version: null}`},
	} {
		t.Run(name, func(t *testing.T) {
			m := mapped(t, k, state(t, c.from))
			equal(t, "forProvider", m.ForProvider, kube.MergePatch(fields(t, c.spec), kube.Fields{"region": "north"}))
			equal(t, "secrets", m.Secrets, c.secrets)
			equal(t, "unplaced", m.Unplaced, c.unplaced)
			if strings.Contains(toJSON(m), "HUSH") {
				t.Errorf("the mapping holds a secret: %s", toJSON(m))
			}
		})
	}
}

func TestMapKeepsLargeNumbersExact(t *testing.T) {
	m := mapped(t, database(t), kube.Fields{"id": "a", "size": json.Number("9007199254740993"), "port_1": 8080.0})
	equal(t, "forProvider", m.ForProvider, kube.Fields{"size": int64(9007199254740993), "port1": int64(8080)})
}

func TestMapKeepsAnEmptyStringThatIsRequired(t *testing.T) {
	crd := databaseCRD(t)
	kube.Set(topOf(crd), []any{kube.Fields{"message": "spec.forProvider.tier is a required parameter"}}, "spec", "x-kubernetes-validations")
	equal(t, "forProvider", mapped(t, read(t, crd), fields(t, `{id: a, tier: ""}`)).ForProvider, fields(t, `tier: ""`))
}

func TestMapDoubtsOnlyDefaultLabels(t *testing.T) {
	spec := fields(t, `labels: {"*": string}`)
	k := read(t, crdOf("a.example.com", "Thing", spec, spec, fields(t, `{id: string, labels: {"*": string}, terraformLabels: {"*": string}}`)))
	own := fields(t, `{id: a, labels: {a: b}, terraform_labels: {a: b, goog-terraform-provisioned: "true"}}`)
	equal(t, "its own", mapped(t, k, own).Unplaced, nil)
	kube.Set(own, "prod", "terraform_labels", "env")
	equal(t, "the provider's", mapped(t, k, own).Unplaced, []Unplaced{{"terraform_labels", Doubtful}})
}

func TestMapNeedsAnID(t *testing.T) {
	_, err := database(t).Map(fields(t, `{first: {id: a}}`))
	contains(t, fmt.Sprint(err), "has no id", "for_each")
}

func TestExternalName(t *testing.T) {
	k := database(t)
	for name, c := range map[string]struct {
		from, argument string
		names          []string
	}{
		"the id":                  {`{id: db-1, arn: "arn:db-1"}`, "", []string{"db-1", "arn:db-1"}},
		"an argument that is it":  {`{id: logs, bucket: logs, bucket_prefix: lo}`, "bucket", []string{"logs"}},
		"the end of the id":       {`{id: /groups/G/dbs/Orders, group: g, db: orders}`, "db", []string{"orders", "/groups/G/dbs/Orders", "Orders"}},
		"the middle of the id":    {`{id: "orders:main", db: orders}`, "db", []string{"orders", "orders:main", "main"}},
		"a name outside the id":   {`{id: "42", name: orders}`, "name", []string{"orders", "42"}},
		"never a sensitive value": {`{id: a/b, access_key: HUSH, password: b}`, "", []string{"a/b", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := mapped(t, k, fields(t, c.from))
			equal(t, "argument", m.NamingArgument, c.argument)
			equal(t, "names", append([]string{m.ExternalName}, m.Guesses...), c.names)
		})
	}
}

func TestSecretValues(t *testing.T) {
	values := database(t).SecretValues(state(t, `{password: HUSH, keys: [a, b], env: {A: c}, token_wo_version: 1}`))
	equal(t, "values", values, map[string]SecretValue{
		"password": {Items: []string{"HUSH"}}, "keys": {Items: []string{"a", "b"}}, "env": {Entries: map[string]string{"A": "c"}},
	})
	if printed := fmt.Sprintf("%v %+v %#v %s", values, values, values, toJSON(values)); strings.Contains(printed, "HUSH") {
		t.Errorf("printing shows the secret: %s", printed)
	}
}

func TestASecretThatIsPlainInTheCRDGoesNowhere(t *testing.T) {
	k := small(t, "storage.gcp.m.example.com", "BucketObject", `{content: string, bucket: string}`)
	m := mapped(t, k, fields(t, `{id: a, bucket: b, content: HUSH}`))
	equal(t, "unplaced", m.Unplaced, []Unplaced{{"content", InClear}})
	_, err := k.Build(m, Overrides{ForProvider: fields(t, `content: HUSH`)})
	contains(t, fmt.Sprint(err), "for_provider sets a sensitive argument")

	observed := fields(t, `{id: a, bucket: b, content: HUSH}`)
	differences := k.Compare(m, built(t, k, m, Overrides{Unmanaged: []string{"content"}}), observed)
	equal(t, "what would be erased", differences.Paths(), []string{"content"})
	imported, _ := k.Import(&kube.Object{Object: kube.Fields{"spec": kube.Fields{"forProvider": observed}}})
	if all := fmt.Sprint(m, err, differences, differences.Table(), differences.Advice(true), k.Attributes(m, "a", observed), imported); strings.Contains(all, "HUSH") {
		t.Errorf("the secret is in %s", all)
	}
}
