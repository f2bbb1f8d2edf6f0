package upjet

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// reporting is a kind that has these attributes in its status only.
func reporting(t *testing.T, group, kind, attributes string) *Kind {
	t.Helper()
	return read(t, crdOf(group, kind, kube.Fields{}, kube.Fields{}, kube.MergePatch(fields(t, attributes), kube.Fields{"id": "string"})))
}

func TestWhetherStatusHoldsAnArgumentDependsOnTheKind(t *testing.T) {
	const attributes = `{accessPolicies: string, instanceType: string, policy: string, subnetIds: set}`
	from := fields(t, `{id: a, access_policies: "{}", instance_type: small, policy: "{}", subnet_ids: [a]}`)
	for _, c := range []struct {
		group, kind string
		want        []Unplaced
	}{
		{"opensearch.aws.m.upbound.io", "Domain", []Unplaced{{"access_policies", StatusOnly}, {"policy", Doubtful}, {"subnet_ids", Doubtful}}},
		{"ec2.aws.upbound.io", "VPCEndpoint", []Unplaced{{"policy", Doubtful}, {"subnet_ids", StatusOnly}}},
		{"sql.gcp.upbound.io", "DatabaseInstance", []Unplaced{{"instance_type", StatusOnly}, {"policy", Doubtful}, {"subnet_ids", Doubtful}}},
		{"store.other.example.com", "Bucket", []Unplaced{{"policy", StatusOnly}, {"subnet_ids", Doubtful}}},
	} {
		equal(t, c.kind, mapped(t, reporting(t, c.group, c.kind, attributes), from).Unplaced, c.want)
	}
}

func TestAServiceAccountIsNamedByItsAccountID(t *testing.T) {
	k := small(t, "cloudplatform.gcp.upbound.io", "ServiceAccount", `{name: string, project: string}`)
	m := mapped(t, k, fields(t, `{id: &id projects/p/serviceAccounts/ci@p.example.com, name: *id, account_id: ci, project: p}`))
	equal(t, "external name", m.ExternalName, "ci")
	equal(t, "unplaced", m.Unplaced, nil)
}

func TestAKeyAliasIsNamedWithoutItsPrefix(t *testing.T) {
	k := small(t, "kms.aws.m.upbound.io", "Alias", `targetKeyId: string`)
	m := mapped(t, k, fields(t, `{id: alias/team/logs, name: alias/team/logs, name_prefix: alias/team/, target_key_id: k}`))
	equal(t, "external name", m.ExternalName, "team/logs")
	equal(t, "unplaced", m.Unplaced, nil)
	equal(t, "the argument that equals the external name", m.NamingArgument, "")
	equal(t, "type", k.AttributesType(m).Attributes["name"], Type{Shape: String})
	equal[any](t, "name", k.Attributes(m, m.ExternalName, fields(t, `id: alias/team/logs`))["name"], "alias/team/logs")
}

func TestAnEmptyCommentStaysOnAWS(t *testing.T) {
	const arguments = `{comment: string, description: string, delegationSetId: string}`
	from := fields(t, `{id: a, comment: "", description: null, delegation_set_id: ""}`)
	equal(t, "on AWS", mapped(t, small(t, "route53.aws.upbound.io", "Zone", arguments), from).ForProvider, fields(t, `comment: ""`))
	equal(t, "elsewhere", mapped(t, small(t, "dns.other.example.com", "Zone", arguments), from).ForProvider, nil)
}

func TestAWarningNamesWhatOtherResourcesMayFill(t *testing.T) {
	k := small(t, "iam.aws.m.upbound.io", "Role", `{managedPolicyArns: set, inlinePolicy: [{name: string}]}`)
	m := mapped(t, k, fields(t, `{id: a, managed_policy_arns: [a], inline_policy: []}`))
	contains(t, built(t, k, m, Overrides{}).Warning, `ignore = ["managed_policy_arns"]`)
	equal(t, "once ignored", built(t, k, m, Overrides{Ignore: []string{"managed_policy_arns"}}).Warning, "")
	equal(t, "once stated", built(t, k, m, Overrides{ForProvider: fields(t, `managedPolicyArns: [a]`)}).Warning, "")
}

func TestSomeBlocksAreComparedInOrder(t *testing.T) {
	k := small(t, "cloudfront.aws.upbound.io", "Distribution", `{orderedCacheBehavior: [{path: string}], origin: [{path: string}]}`)
	spec := Spec{ForProvider: fields(t, `{orderedCacheBehavior: &both [{path: a}, {path: b}], origin: *both}`)}
	swapped := fields(t, `{orderedCacheBehavior: &both [{path: b}, {path: a}], origin: *both}`)
	equal(t, "the same order", k.Compare(Mapping{}, spec, spec.ForProvider).Paths(), nil)
	equal(t, "another order", k.Compare(Mapping{}, spec, swapped).Paths(), []string{"ordered_cache_behavior.0.path", "ordered_cache_behavior.1.path"})
}

func TestKeyVaultKindsHaveTheirOwnNames(t *testing.T) {
	for _, c := range []struct{ kind, from, want string }{
		{"Secret", `{id: "https://v.example.com/secrets/token/0af", name: token}`, "token/0af"},
		{"Key", `id: odd`, "odd"},
		{"AccessPolicy", `{id: /vaults/v/objectId/o, object_id: o, application_id: ""}`, "o"},
		{"AccessPolicy", `{id: /vaults/v/objectId/o/applicationId/a, object_id: o, application_id: a}`, "o/a"},
	} {
		k := small(t, "keyvault.azure.m.upbound.io", c.kind, `{name: string, objectId: string, applicationId: string}`)
		equal(t, c.kind, mapped(t, k, fields(t, c.from)).ExternalName, c.want)
	}
}
