package upjet

import (
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// This file holds the few facts that no CRD tells.

// movedToStatus are the names that, where a kind has them in status only, are arguments in Terraform and not outputs.
// Crossplane mostly has a separate kind for each.
var movedToStatus = []string{
	"acceleration_status", "access_policy", "acl", "app_role", "cors_rule", "deletion_policy", "egress", "enrichment",
	"fallback_route", "grant", "iam_roles", "ingress", "inline_policy", "instance_type", "lifecycle_rule", "logging", "managed_policy_arns",
	"node_pool", "object_lock_configuration", "policy", "replication_configuration", "request_payer", "route",
	"security_rule", "server_side_encryption_configuration", "subnet", "versioning", "website",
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

// secretInClear names the field of a kind that is sensitive in Terraform and plain in the CRD, if it has one.
func secretInClear(group, kind string) string {
	switch {
	case kind == "SecretCiphertext" && strings.HasPrefix(group, "kms.gcp."):
		return "plaintext"
	case kind == "BucketObject" && strings.HasPrefix(group, "storage.gcp."):
		return "content"
	}
	return ""
}
