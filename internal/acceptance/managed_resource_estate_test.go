package acceptance

import (
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const (
	databasePassword = sandbox.Marker + "-database"
	underUpdate      = "control = \"update\"\n"
	passwordInSecret = "secret_refs = { password = \"database/password\" }\n"
	// databaseSpec is the spec of each database as it is in the cloud, for a managed resource that has no from.
	databaseSpec = `region: ` + cloudRegion + `, engine: pg, size: small, storageGb: 20, port: 5432, description: orders`
)

// bucket makes one in the cloud, and returns it in HCL as its Terraform provider would hold it.
func (e *estate) bucket(name string) string {
	e.Helper()
	e.inCloud(bucketID(name), `{storageClass: cold, objectLock: false, versioning: {enabled: true, keepDays: 7}, tags: {cost_center: "7", ByDefault: "yes"}}`)
	return fmt.Sprintf(`{
	  id = "buckets/%[1]s", arn = "arn:example:%[2]s:buckets/%[1]s", bucket = %[1]q, bucket_prefix = "", region = %[2]q
	  storage_class = "cold", object_lock = false, force_destroy = false, cors_rule = [], timeouts = null
	  versioning = [{ enabled = true, keep_days = 7 }]
	  tags = { cost_center = "7" }, tags_all = { cost_center = "7", ByDefault = "yes" }
	}`, name, cloudRegion)
}

// database is the same for a database, whose password it also puts in the Secret that passwordInSecret names.
func (e *estate) database(id string) string {
	e.Helper()
	e.inCloud(databaseID(id), fmt.Sprintf("{%s, endpoint: %s.example.com, password: %s}", databaseSpec, id, databasePassword))
	e.putSecret(e.cluster, "database", "password: "+databasePassword)
	return fmt.Sprintf(`{
	  id = %[1]q, arn = "arn:example:%[2]s:%[1]s", endpoint = "%[1]s.example.com", region = %[2]q
	  engine = "pg", size = "small", storage_gb = 20, port = 5432, description = "orders", password = sensitive(file(%[3]q))
	}`, id, cloudRegion, e.file("password", databasePassword))
}

// described makes a database in the cloud, and returns the arguments that adopt it with no from.
func (e *estate) described(id string) string {
	e.Helper()
	e.inCloud(databaseID(id), "{"+databaseSpec+"}")
	return fmt.Sprintf("external_name = %q\nfor_provider = %q\n", id, "{"+databaseSpec+"}")
}

func fromObject(object string) string { return "from = " + object + "\n" }

func fromChanged(object, changes string) string {
	return fromObject("merge(" + object + ", { " + changes + " })")
}

// managed declares the idp_managed_resource of e.ref(kind, name).
func (e *estate) managed(kind sandbox.ManagedKind, name, arguments string) string {
	ref := e.ref(kind, name)
	if ref.Namespace != "" {
		arguments = fmt.Sprintf("namespace = %q\n", ref.Namespace) + arguments
	}
	if e.cluster == platform.Hub {
		arguments = onTheHub + arguments
	}
	return fmt.Sprintf("resource \"idp_managed_resource\" %q {\nkind = %q\nname = %q\n%s\n%s\n}\n", name, ref.GroupKind(), ref.Name, arguments, e.timeouts)
}

// stored returns the attributes in state of the resource with that name.
func (e *estate) stored(name string) kube.Fields {
	e.Helper()
	for _, r := range e.state().Resources {
		if r.Type == "idp_managed_resource" && r.Name == name {
			return kube.Map(r.Instances[0], "attributes")
		}
	}
	e.Fatalf("state has no managed resource %s", name)
	return nil
}

func (e *estate) expectProof(name, sameID, sameSecrets, noDiff string) {
	e.Helper()
	e.equal("the proof of "+name, kube.StringMap(e.stored(name), "proof"),
		map[string]string{"same_id": sameID, "same_values": "held", "same_secrets": sameSecrets, "no_diff": noDiff})
}

func (e *estate) expectPolicies(ref kube.Ref, want ...string) {
	e.Helper()
	e.equal("the policies of "+ref.String(), kube.Strings(e.get(e.cluster, ref).Object, "spec", "managementPolicies"), want)
}

// managedObjects names those of all the estate's kinds, probes included, in order.
func (e *estate) managedObjects() (names []string) {
	e.Helper()
	for _, kind := range e.kinds {
		objects, _, err := e.cluster.List(e.Context(), kube.Query{Type: kind.Type()})
		e.ok(err)
		names = append(names, kube.MapSlice(objects, (*kube.Object).GetName)...)
	}
	slices.Sort(names)
	return names
}

func (e *estate) expectManaged(names ...string) {
	e.Helper()
	e.equal("the managed resources in the cluster", e.managedObjects(), kube.MapSlice(names, e.expand))
}

// logged runs a command with every log on, and checks that too for credentials.
func (e *estate) logged(command string, code int, phrases ...string) {
	e.Helper()
	(&markerWorld{world: e.world}).step(command, code, phrases...)
}
