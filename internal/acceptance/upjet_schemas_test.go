package acceptance

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// upjetCRDsVariable names a folder of real CRDs, with their types' Terraform schemas in terraform-schemas.json.
const upjetCRDsVariable = "IDP_UPJET_CRDS"

// upjetType is a Terraform type, an ordinary state of it, and what its adoption asks of the user.
type upjetType struct {
	name, kind, state, externalName string
	secrets, unmanaged, doubtful    []string
}

// ownUpjetTypes are in testdata/upjet_schemas, so that the tests never pass for want of a folder.
var ownUpjetTypes = []upjetType{{
	name: "example_cache", kind: "Cache.store.schemas.example.com", externalName: "sessions",
	state:   `{id: north/sessions, name: sessions, region: north, size: 2, password: p, policy: "{}", endpoints: [a]}`,
	secrets: []string{"password"}, unmanaged: []string{"policy"}, doubtful: []string{"endpoints"},
}}

var realUpjetTypes = []upjetType{{
	name: "aws_s3_bucket", kind: "Bucket.s3.aws.m.upbound.io", externalName: "acme-logs",
	state: `{id: acme-logs, bucket: acme-logs, bucket_prefix: "", arn: "arn:aws:s3:::acme-logs", region: eu-west-1, bucket_region: eu-west-1,
		acceleration_status: "", policy: "", request_payer: BucketOwner, force_destroy: false, object_lock_enabled: false,
		tags: {team: data}, tags_all: {team: data, env: prod}, versioning: [{enabled: false, mfa_delete: false}],
		grant: [{id: 79a5, type: CanonicalUser, permissions: [FULL_CONTROL], uri: ""}],
		server_side_encryption_configuration: [{rule: [{bucket_key_enabled: false,
			apply_server_side_encryption_by_default: [{kms_master_key_id: "", sse_algorithm: AES256}]}]}]}`,
}, {
	name: "aws_s3_bucket", kind: "Bucket.s3.aws.upbound.io", externalName: "acme-logs",
	state: `{id: acme-logs, bucket: acme-logs, bucket_prefix: acme-, region: eu-west-1, policy: '{"Statement":[]}',
		versioning: [{enabled: true, mfa_delete: false}]}`,
	unmanaged: []string{"policy", "versioning"},
}, {
	name: "aws_db_instance", kind: "Instance.rds.aws.m.upbound.io", externalName: "db-ABCDEF",
	state: `{id: db-ABCDEF, resource_id: db-ABCDEF, identifier: orders, identifier_prefix: "", region: eu-west-1, engine: postgres,
		engine_version: "16", engine_version_actual: "16.4", instance_class: db.t4g.small, allocated_storage: 20, db_name: orders,
		username: app, password: p, port: 5432, address: orders.example.com, endpoint: "orders.example.com:5432", status: available,
		replicas: [], master_user_secret: [], vpc_security_group_ids: [sg-1], skip_final_snapshot: false, tags: {}, tags_all: {}}`,
	secrets: []string{"password"},
}, {
	name: "aws_db_instance", kind: "Instance.rds.aws.upbound.io", externalName: "db-ABCDEF",
	state: `{id: db-ABCDEF, identifier: orders, region: eu-west-1, instance_class: db.t4g.small, manage_master_user_password: true,
		master_user_secret: [{kms_key_id: k, secret_arn: a, secret_status: active}]}`,
	doubtful: []string{"master_user_secret"},
}, {
	name: "aws_iam_role", kind: "Role.iam.aws.m.upbound.io", externalName: "deployer",
	state: `{id: deployer, name: deployer, name_prefix: "", path: /, arn: "arn:aws:iam::1:role/deployer", unique_id: AROA, description: "",
		assume_role_policy: '{"Statement":[]}', max_session_duration: 3600, managed_policy_arns: ["arn:aws:iam::aws:policy/ReadOnlyAccess"],
		inline_policy: [{name: logs, policy: "{}"}], force_detach_policies: false}`,
}, {
	name: "aws_security_group", kind: "SecurityGroup.ec2.aws.m.upbound.io", externalName: "sg-1",
	state: `{id: sg-1, name: terraform-2026, name_prefix: terraform-, description: Managed by Terraform, region: eu-west-1, vpc_id: vpc-1,
		owner_id: "1", ingress: [{from_port: 443, to_port: 443, protocol: tcp}], egress: [{from_port: 0, to_port: 0, protocol: "-1"}]}`,
	unmanaged: []string{"egress", "ingress"},
}, {
	name: "google_storage_bucket", kind: "Bucket.storage.gcp.m.upbound.io", externalName: "acme-logs",
	state: `{id: acme-logs, name: acme-logs, location: EU, project: acme, project_number: 12, deletion_policy: DELETE, url: "gs://acme-logs",
		storage_class: STANDARD, labels: {team: data}, effective_labels: {team: data}, terraform_labels: {team: data}, rpo: DEFAULT,
		public_access_prevention: inherited, uniform_bucket_level_access: true, hierarchical_namespace: [{enabled: false}],
		soft_delete_policy: [{effective_time: "2026-01-01T00:00:00Z", retention_duration_seconds: 604800}],
		lifecycle_rule: [{action: [{type: Delete, storage_class: ""}], condition: [{age: 30, with_state: ANY}]}]}`,
}, {
	name: "google_sql_database_instance", kind: "DatabaseInstance.sql.gcp.m.upbound.io", externalName: "orders",
	state: `{id: orders, name: orders, project: acme, region: europe-west1, database_version: POSTGRES_16, deletion_protection: true,
		deletion_policy: DELETE, instance_type: CLOUD_SQL_INSTANCE, connection_name: "acme:europe-west1:orders", available_maintenance_versions: [],
		ip_address: [{ip_address: 192.0.2.1, type: PRIMARY}], server_ca_cert: [{cert: c, common_name: cn}],
		settings: [{tier: db-custom-1-3840, version: 3, disk_size: 10, disk_autoresize: true, edition: ENTERPRISE,
			backup_configuration: [{enabled: true, start_time: "03:00"}], ip_configuration: [{ipv4_enabled: true}]}]}`,
	unmanaged: []string{"server_ca_cert"}, doubtful: []string{"ip_address"},
}, {
	name: "azurerm_resource_group", kind: "ResourceGroup.azure.m.upbound.io", externalName: "shop",
	state: `{id: /subscriptions/0/resourceGroups/shop, name: shop, location: westeurope, managed_by: "", tags: {}}`,
}, {
	name: "azurerm_postgresql_flexible_server", kind: "FlexibleServer.dbforpostgresql.azure.m.upbound.io", externalName: "orders",
	state: `{id: /subscriptions/0/resourceGroups/shop/providers/Microsoft.DBforPostgreSQL/flexibleServers/orders, name: orders,
		resource_group_name: shop, location: westeurope, version: "16", sku_name: B_Standard_B1ms, storage_mb: 32768, zone: "1",
		administrator_login: app, administrator_password: p, administrator_password_wo_version: 0, fqdn: orders.example.com,
		authentication: [{active_directory_auth_enabled: false, password_auth_enabled: true, tenant_id: ""}]}`,
	secrets: []string{"administrator_password"},
}}

// terraformBlock is a block as `terraform providers schema -json` prints it.
type terraformBlock struct {
	Attributes map[string]struct {
		Type                          any
		Required, Optional, Sensitive bool
		WriteOnly                     bool `json:"write_only"`
	}
	Blocks map[string]struct {
		Nesting  string `json:"nesting_mode"`
		MinItems int    `json:"min_items"`
		MaxItems int    `json:"max_items"`
		Block    terraformBlock
	} `json:"block_types"`
}

// upjetCase is a type with its schema and its CRD.
type upjetCase struct {
	upjetType
	schema terraformBlock
	crd    *kube.Object
}

func upjetCases(t *testing.T) []upjetCase {
	t.Helper()
	cases := readUpjetCases(t, "testdata/upjet_schemas", ownUpjetTypes)
	if folder := os.Getenv(upjetCRDsVariable); folder != "" {
		return append(cases, readUpjetCases(t, folder, realUpjetTypes)...)
	}
	t.Logf("%s is not set, so no real CRD is tried", upjetCRDsVariable)
	return cases
}

func readUpjetCases(t *testing.T, folder string, types []upjetType) []upjetCase {
	t.Helper()
	var schemas map[string]struct{ Block terraformBlock }
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "terraform-schemas.json")))(t), &schemas); err != nil {
		t.Fatal(err)
	}
	crds := map[string]*kube.Object{}
	for _, file := range must(filepath.Glob(filepath.Join(folder, "*.yaml")))(t) {
		for _, crd := range must(kube.ParseDocuments(string(must(os.ReadFile(file))(t))))(t) {
			crds[must(upjet.ReadKind(crd, ""))(t).String()] = crd
		}
	}
	return kube.MapSlice(types, func(one upjetType) upjetCase {
		if crds[one.kind] == nil || schemas[one.name].Block.Attributes == nil {
			t.Fatalf("%s lacks the CRD of %s or the schema of %s", folder, one.kind, one.name)
		}
		return upjetCase{one, schemas[one.name].Block, crds[one.kind]}
	})
}

// generate fills a block. It sets each optional value with the given chance, and otherwise leaves it as state would.
func (b terraformBlock) generate(random *rand.Rand, chance float64) kube.Fields {
	object := kube.Fields{}
	for _, name := range slices.Sorted(maps.Keys(b.Attributes)) {
		// The text is digits, because an older version of a CRD may have a number where Terraform now has a string.
		attribute, text := b.Attributes[name], fmt.Sprint(random.Uint32())
		if attribute.Sensitive {
			text = sandbox.Marker
		}
		object[name] = nil
		if !attribute.WriteOnly && !strings.HasSuffix(name, "_wo") && (attribute.Required || random.Float64() < chance) {
			object[name] = generateValue(random, attribute.Type, text)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Blocks)) {
		nested, items := b.Blocks[name], []any{}
		for len(items) < nested.MinItems || len(items) < 2 && (nested.MaxItems != 1 || len(items) == 0) && random.Float64() < chance {
			items = append(items, nested.Block.generate(random, chance))
		}
		if object[name] = items; nested.Nesting == "single" {
			object[name] = append(items, nil)[0]
		}
	}
	return object
}

func generateValue(random *rand.Rand, terraformType any, text string) any {
	compound, _ := terraformType.([]any)
	switch {
	case terraformType == "string":
		return text
	case terraformType == "number":
		return 1 + random.Int64N(1000)
	case terraformType == "bool":
		return true
	case compound[0] == "map":
		return kube.Fields{"Some_key.example.com/a": generateValue(random, compound[1], text)}
	case compound[0] == "object":
		attributes, _ := compound[1].(kube.Fields)
		object := kube.Fields{}
		for _, name := range slices.Sorted(maps.Keys(attributes)) {
			object[name] = generateValue(random, attributes[name], text)
		}
		return object
	}
	return []any{generateValue(random, compound[1], text+"a"), generateValue(random, compound[1], text+"b")}
}

// acknowledge answers what a mapping asks for, as a user would.
func acknowledge(kind *upjet.Kind, m upjet.Mapping) upjet.Overrides {
	o := upjet.Overrides{SecretRefs: map[string]string{}}
	for _, path := range m.Secrets {
		if o.SecretRefs[path] = "credentials/password"; !kind.Namespaced {
			o.SecretRefs[path] = "default/" + o.SecretRefs[path]
		}
	}
	for _, unplaced := range m.Unplaced {
		o.Unmanaged = append(o.Unmanaged, unplaced.Path)
	}
	return o
}

func TestUpjetOrdinaryStates(t *testing.T) {
	t.Parallel()
	cases := upjetCases(t)
	all := kube.MapSlice(cases, func(c upjetCase) *upjet.Kind { return must(upjet.ReadKind(c.crd, ""))(t) })
	for i, c := range cases {
		t.Run(c.kind, func(t *testing.T) {
			kind, from := all[i], c.schema.generate(rand.New(rand.NewPCG(0, 0)), 0)
			maps.Copy(from, must(kube.ParseYAML[kube.Fields](c.state))(t))
			for j, other := range all {
				if err := other.Fits(from); (err == nil) != (cases[j].name == c.name) {
					t.Errorf("fitting %s to %s gave: %v", c.name, other, err)
				}
			}
			m := must(kind.Map(from))(t)
			must(kind.Build(m, acknowledge(kind, m)))(t)
			var unmanaged, doubtful []string
			for _, unplaced := range m.Unplaced {
				if unplaced.Reason == upjet.Doubtful {
					doubtful = append(doubtful, unplaced.Path)
				} else {
					unmanaged = append(unmanaged, unplaced.Path)
				}
			}
			want, got := [][]string{{c.externalName}, c.secrets, c.unmanaged, c.doubtful}, [][]string{{m.ExternalName}, m.Secrets, unmanaged, doubtful}
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("external name, secret_refs, unmanaged and warnings (-want +got):\n%s", diff)
			}
		})
	}
}

func TestUpjetSchemas(t *testing.T) {
	t.Parallel()
	cases := upjetCases(t)
	// The real kinds get a server of their own, where no other test's stand-in or discovery meets them.
	cluster := must(platform.StartCluster(t.Context(), "upjet-schemas"))(t)
	t.Cleanup(cluster.Stop)
	for _, c := range cases {
		delete(kube.Map(c.crd.Object, "spec"), "conversion") // No webhook runs here.
		if err := cluster.PutObjects(t.Context(), c.crd); err != nil {
			t.Fatal(err)
		}
		for _, version := range kube.Maps(c.crd.Object, "spec", "versions") {
			kind := must(upjet.ReadKind(c.crd, kube.String(version, "name")))(t)
			t.Run(c.kind+"/"+kube.String(version, "name"), func(t *testing.T) {
				for seed, chance := range []float64{1, 0.7, 0.5, 0.3, 0} {
					from := c.schema.generate(rand.New(rand.NewPCG(uint64(seed), 0)), chance)
					ordinary := must(kube.ParseYAML[kube.Fields](c.state))(t)
					for _, name := range []string{"id", "name", "bucket", "region"} {
						if ordinary[name] != nil {
							from[name] = ordinary[name]
						}
					}
					m := must(kind.Map(from))(t)
					expectNothingLost(t, kind, c.schema, from, m)
					expectAccepted(t, cluster, kind, m)
				}
			})
		}
	}
}

// expectNothingLost checks against Terraform's schema, which knows what the CRD cannot: which attributes are arguments.
func expectNothingLost(t *testing.T, kind *upjet.Kind, schema terraformBlock, from kube.Fields, m upjet.Mapping) {
	t.Helper()
	if strings.Contains(fmt.Sprint(m), sandbox.Marker) {
		t.Errorf("a sensitive value is in %v", m)
	}
	accounted := slices.Concat(m.Secrets, []string{"id", "tags_all", "timeouts"})
	for _, unplaced := range m.Unplaced {
		if accounted = append(accounted, unplaced.Path); unplaced.Reason == upjet.WrongType {
			t.Errorf("%s does not fit its field", unplaced.Path)
		}
	}
	var check func(block terraformBlock, from, back kube.Fields, path string)
	check = func(block terraformBlock, from, back kube.Fields, path string) {
		for name, attribute := range block.Attributes {
			isSet := (attribute.Required || attribute.Optional) && from[name] != nil && !strings.HasSuffix(name, "_wo_version")
			if isSet && back[name] == nil && !slices.Contains(accounted, path+name) {
				t.Errorf("%s%s is dropped in silence", path, name)
			}
		}
		for name, nested := range block.Blocks {
			placed := kube.Maps(back, name)
			for i, item := range kube.Maps(from, name) {
				if i < len(placed) {
					check(nested.Block, item, placed[i], fmt.Sprintf("%s%s.%d.", path, name, i))
				} else if !kube.IsHollow(item) && !slices.Contains(accounted, path+name) {
					t.Errorf("%s%s is dropped in silence", path, name)
				}
			}
		}
	}
	check(schema, from, kind.Attributes(m, m.ExternalName, m.ForProvider), "")
}

// expectAccepted has the server judge the spec. A server-side apply is always strict about fields, which the last step shows.
func expectAccepted(t *testing.T, cluster *sandbox.Cluster, kind *upjet.Kind, m upjet.Mapping) {
	t.Helper()
	dryRun := func(spec upjet.Spec, policies ...any) error {
		obj := kind.Named("", "adopted").New()
		if kind.Namespaced {
			obj.SetNamespace("default")
		}
		obj.Object["spec"] = kube.Fields{"forProvider": spec.ForProvider, "managementPolicies": policies}
		if spec.InitProvider != nil {
			kube.Set(obj.Object, spec.InitProvider, "spec", "initProvider")
		}
		return cluster.DryRun(t.Context(), obj)
	}
	o := acknowledge(kind, m)
	spec := must(kind.Build(m, o))(t)
	for _, path := range kind.Compare(m, spec, nil).Paths() {
		more := o
		more.Ignore = []string{path}
		if _, err := kind.Build(m, more); err == nil {
			o.Ignore = append(o.Ignore, path)
		}
	}
	ignoring := must(kind.Build(m, o))(t)
	full := []any{"Observe", "Create", "Update", "Delete"}
	if err := errors.Join(dryRun(spec, "Observe"), dryRun(spec, full...), dryRun(ignoring, full...)); err != nil {
		t.Error(err)
	}
	spec.ForProvider["noSuchField"] = "a"
	if err := dryRun(spec, "Observe"); err == nil || !strings.Contains(err.Error(), "noSuchField") {
		t.Errorf("an unknown field gave: %v", err)
	}
}
