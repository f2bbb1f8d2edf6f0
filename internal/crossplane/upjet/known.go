package upjet

import (
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// This file holds the few facts that no CRD tells. Its tables name a kind by Kind.family.

// movedToStatus are arguments in Terraform that a kind has in status only, in some or all releases of its provider.
// Crossplane mostly has a separate kind for each.
var movedToStatus = map[string][]string{
	"AutoscalingGroup.autoscaling.aws": {"load_balancers", "target_group_arns"},
	"Bucket.s3.aws": {
		"acceleration_status", "acl", "cors_rule", "grant", "lifecycle_rule", "logging", "object_lock_configuration", "policy",
		"replication_configuration", "request_payer", "server_side_encryption_configuration", "versioning", "website",
	},
	"Cluster.ecs.aws":              {"capacity_providers"},
	"Cluster.rds.aws":              {"iam_roles"},
	"Domain.opensearch.aws":        {"access_policies"},
	"NetworkACL.ec2.aws":           {"egress", "ingress"},
	"RestAPI.apigateway.aws":       {"policy"},
	"Role.iam.aws":                 {"inline_policy", "managed_policy_arns"},
	"RouteTable.ec2.aws":           {"propagating_vgws", "route"},
	"Secret.secretsmanager.aws":    {"policy", "rotation_lambda_arn", "rotation_rules"},
	"SecurityGroup.ec2.aws":        {"egress", "ingress"},
	"VPCEndpoint.ec2.aws":          {"route_table_ids", "security_group_ids", "subnet_ids"},
	"VPCEndpointService.ec2.aws":   {"allowed_principals"},
	"VPCPeeringConnection.ec2.aws": {"accepter", "requester"},

	"Cluster.container.gcp":    {"node_pool"},
	"DatabaseInstance.sql.gcp": {"instance_type"},

	"Application.applications.azuread": {"app_role"},
	"IOTHub.devices.azure":             {"endpoint", "enrichment", "fallback_route", "route"},
	"Vault.keyvault.azure":             {"access_policy"},
	"VirtualNetwork.network.azure":     {"dns_servers", "subnet"},
}

// statusReason says what a top-level attribute is that the kind has in status only, or "" if nothing is known of it.
func (k *Kind) statusReason(name string) Reason {
	// Other clouds' providers copy these two kinds, and the table has none of their own.
	suspect := slices.Contains(movedToStatus["Bucket.s3.aws"], name) || slices.Contains(movedToStatus["SecurityGroup.ec2.aws"], name)
	switch {
	case slices.Contains(movedToStatus[k.family()], name), name == "deletion_policy":
		return StatusOnly
	case !suspect:
		return ""
	case k.isOf("aws"), k.isOf("azure"), k.isOf("gcp"):
		return Doubtful
	}
	return StatusOnly
}

// sharedLists are arguments in the spec that other resources fill too. State has their entries whoever made them.
var sharedLists = map[string][]string{
	"Role.iam.aws":                {"inline_policy", "managed_policy_arns"},
	"RouteTable.network.azure":    {"route"},
	"SecurityGroup.network.azure": {"security_rule"},
}

// orderedBlocks are the blocks, by the CRD's names, whose order is known to matter.
var orderedBlocks = map[string][]string{
	"Bucket.storage.gcp":            {"cors", "lifecycleRule"},
	"Codepipeline.codepipeline.aws": {"stage"},
	"Distribution.cloudfront.aws":   {"orderedCacheBehavior"},
	"Service.ecs.aws":               {"orderedPlacementStrategy"},
	"Trigger.cloudbuild.gcp":        {"step"},
}

// nameOfID is the external name of a kind whose id would be taken for it. The provider replaces any other with this one.
func (k *Kind) nameOfID(from kube.Fields, id string) string {
	switch k.family() {
	case "Alias.kms.aws":
		return strings.TrimPrefix(id, "alias/")
	case "AccessPolicy.keyvault.azure":
		return strings.TrimSuffix(kube.String(from, "object_id")+"/"+kube.String(from, "application_id"), "/")
	case "Certificate.keyvault.azure", "Key.keyvault.azure", "Secret.keyvault.azure":
		parts := strings.Split(id, "/")
		return strings.Join(parts[max(len(parts)-2, 0):], "/") // The name and the version.
	}
	return ""
}

// keepsEmpty reports whether leaving out a string is not the same as "". Many AWS types default to "Managed by Terraform".
func (k *Kind) keepsEmpty(f *field) bool {
	return f.required || f.requiredToWrite || k.isOf("aws") && (f == k.root.fields["comment"] || f == k.root.fields["description"])
}

// locationFields say where a resource is, in kinds that do not need them for the id.
var locationFields = []string{"accountId", "namespace", "parent", "project", "region"}

// isCloudDefault recognises the values of movedToStatus that state has although nobody set them.
func isCloudDefault(name string, value any) bool {
	only := kube.Fields{}
	if list := asList(value); len(list) == 1 {
		only = asFields(list[0])
	}
	switch name {
	case "acl":
		return value == "private"
	case "deletion_policy":
		return value == "DELETE"
	case "instance_type":
		return value == "CLOUD_SQL_INSTANCE" || value == "READ_REPLICA_INSTANCE"
	case "request_payer":
		return value == "BucketOwner"
	case "grant":
		return only["type"] == "CanonicalUser" && slices.Equal(kube.Strings(only, "permissions"), []string{"FULL_CONTROL"})
	case "server_side_encryption_configuration":
		rules := kube.Maps(only, "rule")
		if len(rules) != 1 || kube.Bool(rules[0], "bucket_key_enabled") {
			return false
		}
		byDefault := kube.Maps(rules[0], "apply_server_side_encryption_by_default")
		return len(byDefault) == 1 && byDefault[0]["sse_algorithm"] == "AES256"
	}
	return false
}

// hasDefaultLabels reports whether a GCP resource has labels from its provider's default_labels, which no spec will have.
func hasDefaultLabels(from kube.Fields) bool {
	return slices.ContainsFunc(keysOf(kube.Map(from, "terraform_labels")), func(key string) bool {
		return key != "goog-terraform-provisioned" && kube.Value(from, "labels", key) == nil
	})
}

// secretsInClear are the fields that are sensitive in Terraform and plain in the CRD.
var secretsInClear = map[string]string{"BucketObject.storage.gcp": "content", "SecretCiphertext.kms.gcp": "plaintext"}
