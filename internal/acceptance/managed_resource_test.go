package acceptance

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestManagedResourceInThreeSteps(t *testing.T) {
	e := newWorld(t).withUpjet(platform.Hub, bucketKind, clusterDatabaseKind)
	bucket, database := e.ref(bucketKind, "logs"), e.ref(clusterDatabaseKind, "orders")
	const secret = "secret_refs = { password = \"GROUP/database/password\" }\n"
	dependant := func(bucket, database string) string {
		return fmt.Sprintf("resource \"terraform_data\" \"dependant\" {\n triggers_replace = [%[1]s.arn, %[1]s.bucket, %[1]s.versioning[0].keep_days, %[2]s.endpoint]\n}\n",
			bucket, database)
	}

	// The bucket is unknown in the first plan. terraform_data would keep a password in state, so the database is a literal.
	rehearsal := e.config(`resource "terraform_data" "logs" { input = ` + e.bucket("logs") + "}\nlocals { orders = " + e.database("db-1") + "}\n" +
		e.managed(bucketKind, "logs", fromObject("terraform_data.logs.output")+`from_address = "terraform_data.logs"`) +
		e.managed(clusterDatabaseKind, "orders", fromObject("local.orders")+secret) +
		dependant("terraform_data.logs.output", "local.orders")).start("apply")
	rehearsal.exits(0, "4 added", "from = <the address in from>")
	e.expectProof("logs", "held", "not needed", "unconfirmed") // Crossplane's tags are a diff.
	e.expectProof("orders", "held", "held", "held")
	e.expectManaged("GROUP-orders", "logs")
	e.expectPolicies(bucket, "Observe")
	e.equal("the bucket's spec", kube.Map(e.get(e.cluster, bucket).Object, "spec", "forProvider"), kube.Fields{
		"region": cloudRegion, "storageClass": "cold", "objectLock": false, "forceDestroy": false,
		"versioning": kube.Fields{"enabled": true, "keepDays": int64(7)}, "tags": kube.Fields{"cost_center": "7", "ByDefault": "yes"},
	})
	e.planIsEmpty()
	e.expectWrites()

	removed := regexp.MustCompile(`removed \{\s+from = terraform_data[^{}]*\{[^{}]*\}\s*\}`).FindString(rehearsal.printed())
	declare := func(both, forDatabase string) *world {
		return e.config(removed + "\n" + e.managed(bucketKind, "logs", underUpdate+both) +
			e.managed(clusterDatabaseKind, "orders", underUpdate+secret+both+forDatabase) +
			dependant("idp_managed_resource.logs.attributes", "idp_managed_resource.orders.attributes"))
	}
	uid := e.get(e.cluster, bucket).GetUID()
	declare("", "").apply("will no longer be managed by Terraform", "will add the tags crossplane-", "0 added, 2 changed, 0 destroyed")
	e.expectPolicies(database, "Observe", "Update")
	e.expectWrites("update buckets/logs: tags")
	e.equal("the default tag", kube.String(e.cloud.Get(bucketID("logs")), "tags", "ByDefault"), "yes")
	e.planIsEmpty()

	const larger = `for_provider = "size: large"`
	declare("", larger).apply("0 added, 1 changed, 0 destroyed")
	e.expectWrites("update buckets/logs: tags", "update db-1: size")
	e.equal("the size in attributes", kube.String(e.stored("orders"), "attributes", "value", "size"), "large")

	manifests := kube.String(e.stored("logs"), "manifest") + "---\n" + kube.String(e.stored("orders"), "manifest")
	e.gitSyncs(manifests, "")
	e.syncByHand()
	declare("managed_by = \"gitops\"\n", larger).apply("0 added, 2 changed, 0 destroyed")
	e.expectManager(e.cluster, database, kube.FieldManager, false)
	e.gitSyncs(strings.Replace(manifests, "storageGb: 20", "storageGb: 40", 1), "")
	e.eventually("Git's change has reached the cloud", func() bool { return kube.Int(e.cloud.Get(databaseID("db-1")), "storageGb") == 40 })
	e.planIsEmpty()
	e.expectWrites("update buckets/logs: tags", "update db-1: size", "update db-1: storageGb")
	e.equal("the bucket's UID", e.get(e.cluster, bucket).GetUID(), uid)
}

func TestManagedResourceRefusalsAtPlan(t *testing.T) {
	e := newWorld(t).withUpjet(platform.Hub, bucketKind, clusterBucketKind, databaseKind)
	e.put(platform.Hub, fmt.Sprintf(`{apiVersion: %s, kind: Bucket, metadata: {name: GROUP-theirs, annotations: {crossplane.io/external-name: taken}},
 spec: {managementPolicies: [Observe], forProvider: {region: %s}}}`, e.own(clusterBucketKind).Type().APIVersion, cloudRegion))
	e.config(e.managed(databaseKind, "misfit", fromObject(e.bucket("misfit"))) +
		e.managed(bucketKind, "unplaced", fromChanged(e.bucket("unplaced"), `cors_rule = [{ origin = "*" }], novelty = "set"`)) +
		e.managed(databaseKind, "exposed", fromObject(e.database("db-1"))) +
		e.managed(bucketKind, "misspelt", fromObject(e.bucket("misspelt"))+`ignore = ["storage_klass"]`) +
		e.managed(bucketKind, "second", fromObject(e.bucket("taken"))) +
		e.managed(bucketKind, "twin-a", fromObject(e.bucket("twice"))) + e.managed(clusterBucketKind, "twin-b", fromObject(e.bucket("twice"))) +
		e.managed(databaseKind, "sizeless", underUpdate+"external_name = \"db-2\"\nfor_provider = \"region: "+cloudRegion+"\""))
	e.logged("plan", 1,
		"The kind does not fit from", `kind = "Bucket.storage.`, // Other tests have buckets that fit as well.
		`unmanaged = ["cors_rule", "novelty"]`,
		`secret_refs = { password = "<name>/<key>" }`,
		`has nothing at "storage_klass"`,
		"Bucket GROUP/second would be a duplicate", "Bucket GROUP-theirs",
		`already stands for the cloud resource with the external name "twice"`,
		"spec.forProvider.size is a required parameter")
	e.expectManaged("GROUP-theirs")
	e.expectWrites()
}

func TestManagedResourceFailedProofsLeaveNothing(t *testing.T) {
	e := newWorld(t).withUpjet(plane, bucketKind, databaseKind)
	misnamed, mistaken, stale, richer := e.bucket("misnamed"), e.database("db-1"), e.bucket("stale"), e.database("db-2")
	unkept, changed := e.database("db-3"), e.database("db-4")
	e.database("db-other")
	e.inCloud(bucketID("stale"), `{versioning: {keepDays: 30}}`)
	e.putSecret(plane, "changed", "password: "+databasePassword+"-not")
	declare := func(forMisnamed, forMistaken, forStale, forRicher string) {
		e.config(e.managed(bucketKind, "misnamed", fromObject(misnamed)+forMisnamed) +
			e.managed(databaseKind, "mistaken", fromObject(mistaken)+passwordInSecret+forMistaken) +
			e.managed(bucketKind, "stale", fromObject(stale)+forStale) +
			e.managed(databaseKind, "richer", fromChanged(richer, "description = null")+passwordInSecret+forRicher) +
			e.managed(databaseKind, "unkept", fromObject(unkept)+`secret_refs = { password = "unkept/password" }`) +
			e.managed(databaseKind, "changed", fromObject(changed)+`secret_refs = { password = "changed/password" }`))
	}
	declare(`external_name = "buckets/misnamed"`, `external_name = "db-other"`, "", "")
	advice := []string{`external_name = "misnamed"`, `external_name = "db-1"`, `ignore = ["versioning.0.keep_days"]`, `for_provider = yamlencode({ description = "orders" })`}
	e.logged("apply", 1, append([]string{
		`finds nothing under the external name "buckets/misnamed"`, `finds the id "db-other", and Terraform's resource has the id "db-1"`,
		"field Terraform observed versioning.0.keep_days 7 30", `description (absent) "orders"`,
		"has no Secret GROUP/unkept", "Secret GROUP/changed holds another value than Terraform has",
	}, advice...)...)
	e.expectManaged()
	e.expectResources(0)

	// Each error's own advice is the way on.
	declare(advice[0], advice[1], advice[2], advice[3])
	e.putSecret(plane, "unkept", "password: "+databasePassword)
	e.putSecret(plane, "changed", "password: "+databasePassword)
	e.logged(savePlan, 2)
	e.logged("apply "+planFile, 0, "6 added")
	e.expectManaged("changed", "misnamed", "mistaken", "richer", "stale", "unkept")
	e.noLeak("managed resource", fmt.Sprint(e.get(plane, e.ref(databaseKind, "changed"))))
	e.planIsEmpty()
	e.expectWrites()
}

func TestManagedResourceTakeOverIsProvedAgain(t *testing.T) {
	e := newWorld(t).withUpjet(plane, databaseKind)
	drifted, locked := e.ref(databaseKind, "drifted"), e.ref(databaseKind, "locked")
	declare := func(forDrifted, forLocked string) *world {
		return e.config(e.managed(databaseKind, "drifted", forDrifted+"\n"+`unmanaged = ["password"]`) + e.managed(databaseKind, "locked", forLocked+passwordInSecret))
	}
	fromDrifted, fromLocked := fromObject(e.database("db-1")), fromObject(e.database("db-2"))
	declare(fromDrifted, fromLocked).apply()

	e.putSecret(plane, "database", "password: another")
	declare(underUpdate, underUpdate).fails("plan", "has changed since the rehearsal", "idp-bridge.io/compared-secrets-")
	e.putSecret(plane, "database", "password: "+databasePassword)
	declare(fromDrifted, fromLocked).apply("1 changed")
	e.planIsEmpty()

	// Neither change shows in the status of the objects that observe. Without its mark, the second passes the plan.
	e.edit(plane, locked, `{metadata: {annotations: {idp-bridge.io/compared-secrets: null}}}`)
	e.inCloud(databaseID("db-1"), "{storageGb: 100}")
	e.remove(plane, kube.Secret.Named(e.group, "database"))
	declare(underUpdate, underUpdate).fails("apply", "storage_gb 20 100", "has no Secret GROUP/database")
	e.expectPolicies(drifted, "Observe")
	e.expectPolicies(locked, "Observe")

	e.putSecret(plane, "database", "password: "+databasePassword)
	ignoring := underUpdate + "ignore = [\"storage_gb\"]\n"
	declare(ignoring, underUpdate).apply("2 changed")
	e.expectPolicies(drifted, "Observe", "Update")
	e.expectWrites()

	declare(ignoring+`for_provider = "{engine: other, size: large}"`, underUpdate).fails("apply", "is refused", `cannot change the value of the argument "engine"`)
	e.expectWrites()
	declare(ignoring+`for_provider = "{size: large, description: null}"`, underUpdate).apply("1 changed")
	e.expectWrites("update db-1: description size")
	e.planIsEmpty()
}

func TestManagedResourceRehearsalFollowsTheOriginal(t *testing.T) {
	e := newWorld(t).withUpjet(plane, bucketKind)
	ref := e.ref(bucketKind, "this")
	declare := func(arguments string) *world {
		return e.config(`resource "terraform_data" "class" { input = "warm" }` + "\n" + e.managed(bucketKind, "this", "sensitive = true\n"+arguments))
	}
	first := e.bucket("first")
	e.config(e.managed(bucketKind, "this", fromObject(first))).apply()

	// The original changes in the same run, so its new value is unknown in the plan.
	e.inCloud(bucketID("first"), "{storageClass: warm}")
	declare(fromChanged(first, "storage_class = terraform_data.class.output")).apply("1 added, 1 changed, 0 destroyed")
	e.equal("the class", kube.String(e.get(plane, ref).Object, "spec", "forProvider", "storageClass"), "warm")

	// The provider's cache would keep the old object on the first bucket.
	declare(fromObject(e.bucket("second"))).apply("1 added, 0 changed, 1 destroyed")
	e.equal("the observed id", kube.String(e.get(plane, ref).Object, "status", "atProvider", "id"), "buckets/second")
	e.expectWrites()

	declare(underUpdate+`for_provider = "{versioning: {keepDays: 30}}"`).apply("will write what for_provider asks for", "1 changed")
	e.expectWrites("update buckets/second: tags versioning")
	e.equal("the versioning", kube.Map(e.cloud.Get(bucketID("second")), "versioning"), kube.Fields{"enabled": true, "keepDays": int64(30)})
	e.planIsEmpty()
}

// A server-side apply cannot remove the last key of a map that stays.
func TestManagedResourceEmptiesAMap(t *testing.T) {
	e := newWorld(t).withUpjet(plane, bucketKind)
	bucket := fromObject(e.bucket("logs"))
	specAfter := func(arguments string) kube.Fields {
		run := e.config(e.managed(bucketKind, "this", arguments)).start("apply")
		run.exits(0)
		e.equal("a warning of a refusal", strings.Contains(run.printed(), "This update will fail"), false)
		return kube.Map(e.get(plane, e.ref(bucketKind, "this")).Object, "spec")
	}
	specAfter(bucket)

	spec := specAfter(bucket + `ignore = ["tags.cost_center", "tags.ByDefault"]`)
	e.equal("the enforced tag", kube.String(spec, "forProvider", "tags", "cost_center"), "")
	e.equal("the ignored tag", kube.String(spec, "initProvider", "tags", "cost_center"), "7")

	// Crossplane has a share in initProvider, as it wrote an empty one when there was none.
	spec = specAfter(bucket)
	e.equal("the enforced tag", kube.String(spec, "forProvider", "tags", "cost_center"), "7")
	e.equal("the number of ignored fields", len(kube.Map(spec, "initProvider")), 0)
	e.planIsEmpty()
	e.expectWrites()
}

func TestManagedResourceDestroyUnderEachControl(t *testing.T) {
	e := newWorld(t).withUpjet(plane, databaseKind, clusterDatabaseKind)
	declare := func(protection string) *world {
		config := ""
		for _, control := range []string{"observe", "update", "full"} {
			arguments := fmt.Sprintf("control = %q\n%s\n", control, protection)
			config += e.managed(databaseKind, control, arguments+e.described(control)) +
				e.managed(clusterDatabaseKind, "wide-"+control, arguments+e.described("wide-"+control))
		}
		return e.config(config)
	}
	declare("").apply("6 added")
	e.expectProof("full", "unconfirmed", "not needed", "held") // With no from there is no id to compare.
	e.edit(plane, e.ref(clusterDatabaseKind, "wide-observe"), `{spec: {managementPolicies: [Observe, Delete]}}`)
	e.fails("destroy", "deletion_protection", "Deleting this would delete the cloud resource")
	e.expectResources(6)

	declare("deletion_protection = false").apply("3 changed")
	e.expectWrites()
	e.start("destroy").exits(0, "Destroying Database GROUP/full deletes the real resource", "Destroying Database GROUP/update leaves the real resource")
	e.expectManaged()
	e.expectWrites("delete full", "delete wide-full")
}

func TestManagedResourceWithItsCRDInTheSameRun(t *testing.T) {
	e := newWorld(t).newEstate(plane, bucketKind).runUpjet()
	e.config(anyObject("crd", e.crd(e.own(bucketKind)), "")+
		e.managed(bucketKind, "logs", fromObject(e.bucket("logs"))+"ignore = [\"storage_class\"]\ndepends_on = [idp_object.crd]")).
		apply("Cannot read the kind", "2 added")
	e.equal("the ignored field", kube.Map(e.get(plane, e.ref(bucketKind, "logs")).Object, "spec", "initProvider"), kube.Fields{"storageClass": "cold"})
	e.planIsEmpty()
	e.start("destroy").exits(0, "2 destroyed")
	e.expectWrites()
}

func TestManagedResourceSpecOutlivesStateAndObject(t *testing.T) {
	e := newWorld(t).withUpjet(plane, databaseKind)
	ref := e.ref(databaseKind, "this")
	e.timeouts = "" // An import cannot know of them.
	declare := func(arguments string) *world {
		return e.config(e.managed(databaseKind, "this", passwordInSecret+arguments))
	}
	declare(fromObject(e.database("db-1"))).apply()
	declare(underUpdate).apply()
	manifest := e.stored("this")["manifest"]

	e.importsWithGeneratedConfig("idp_managed_resource " + kube.String(e.stored("this"), "id"))
	e.equal("the imported manifest", e.stored("this")["manifest"], manifest)
	declare(underUpdate).planIsEmpty()

	e.remove(plane, ref)
	refused := e.start("apply")
	refused.exits(1, "has been deleted", "Nothing says which cloud resource this is")
	spec := regexp.MustCompile(`(?s)external_name = "db-1".*?<<-YAML.*?YAML\n`).FindString(refused.printed())
	declare(underUpdate + spec).apply("1 added")
	e.equal("the manifest made again", e.stored("this")["manifest"], manifest)
	e.expectWrites()
}
