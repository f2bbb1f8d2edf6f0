// Package upjet maps between a Terraform resource and the managed resource that Upjet generates from its schema.
// Everything is a pure function of the CRD and of plain JSON values. Paths are Terraform's, such as
// "settings.0.tier" or "tags.Owner", and every block in one has an index.
package upjet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Kind is one version of the CRD of an Upjet managed resource.
type Kind struct {
	kube.Type
	Namespaced bool
	// Tagged says that the provider adds TagKeys to spec.forProvider.tags under any policy but Observe alone.
	Tagged bool
	// HasDeletionPolicy says that the spec has deletionPolicy, and HasProviderConfigKind that providerConfigRef has kind.
	HasDeletionPolicy, HasProviderConfigKind bool

	root *field
	// showsSets says that the CRD marks its sets of scalars, so that the order of its other lists counts.
	showsSets bool
}

// TagKeys are the tags that Upjet's tagger adds.
var TagKeys = []string{"crossplane-kind", "crossplane-name", "crossplane-providerconfig"}

// requiredToWrite matches the message of the rule that demands a field once the policies allow a write.
var requiredToWrite = regexp.MustCompile(`^spec\.forProvider\.(\w+) is a required parameter$`)

// ReadKind reads one served version of a CRD, or its storage version if version is empty.
// It refuses what is not an Upjet managed resource or has no managementPolicies.
func ReadKind(crd *kube.Object, version string) (*Kind, error) {
	group, name := kube.String(crd.Object, "spec", "group"), kube.String(crd.Object, "spec", "names", "kind")
	served, err := servedVersion(crd, version)
	if err != nil {
		return nil, fmt.Errorf("%s.%s %w", name, group, err)
	}
	top := kube.Map(served, "schema", "openAPIV3Schema", "properties")
	spec := kube.Map(top, "spec", "properties")
	atProvider := kube.Map(top, "status", "properties", "atProvider")
	k := &Kind{
		Type:                  kube.Type{APIVersion: group + "/" + kube.String(served, "name"), Kind: name},
		Namespaced:            kube.String(crd.Object, "spec", "scope") == "Namespaced",
		HasDeletionPolicy:     spec["deletionPolicy"] != nil,
		HasProviderConfigKind: kube.Map(spec, "providerConfigRef", "properties", "kind") != nil,
		root:                  readField("", kube.Map(spec, "forProvider"), kube.Map(spec, "initProvider"), atProvider),
	}
	if !k.root.inSpec || k.root.shape != Object || kube.Map(atProvider, "properties", "id") == nil {
		return nil, fmt.Errorf("%s is not a managed resource made with Upjet, which has the fields of spec.forProvider "+
			"and status.atProvider.id in its CRD. Use idp_object for other kinds", k)
	}
	if spec["managementPolicies"] == nil {
		return nil, fmt.Errorf("%s has no spec.managementPolicies, so it cannot observe a resource without writing to it. "+
			"Upgrade the Crossplane provider", k)
	}

	for _, rule := range kube.Maps(top, "spec", "x-kubernetes-validations") {
		if match := requiredToWrite.FindStringSubmatch(kube.String(rule, "message")); match != nil && k.root.fields[match[1]] != nil {
			k.root.fields[match[1]].requiredToWrite = true
		}
	}
	// Some CRDs offer these in the spec, but the provider overwrites both.
	for _, output := range []string{"id", "tagsAll"} {
		if f := k.root.fields[output]; f != nil {
			f.inSpec = false
		}
	}
	if f := k.root.fields[secretsInClear[k.family()]]; f != nil {
		f.hidden = true
	}
	k.showsSets = k.root.has(func(f *field) bool { return f.isSet })
	k.Tagged = k.hasTags() && (k.root.fields["tagsAll"] != nil || k.isOf("aws"))
	return k, nil
}

func servedVersion(crd *kube.Object, version string) (kube.Fields, error) {
	var names []string
	for _, v := range kube.Maps(crd.Object, "spec", "versions") {
		if !kube.Bool(v, "served") {
			continue
		}
		name := kube.String(v, "name")
		if name == version || version == "" && kube.Bool(v, "storage") {
			return v, nil
		}
		names = append(names, name)
	}
	if version == "" {
		return nil, fmt.Errorf("does not serve its storage version. Set version to one of %q", names)
	}
	return nil, fmt.Errorf("does not serve version %q. Set version to one of %q", version, names)
}

// String is the kind as the user writes it: "Bucket.s3.aws.m.upbound.io".
func (k *Kind) String() string { return k.GroupKind().String() }

// family names the kind in either scope: "Bucket.s3.aws".
func (k *Kind) family() string {
	labels := strings.Split(k.String(), ".")
	return strings.Join(labels[:min(len(labels), 3)], ".")
}

func (k *Kind) isOf(cloud string) bool {
	return slices.Contains(strings.Split(k.GroupKind().Group, "."), cloud)
}

// TwinGroup is the group that has the same kind in the other scope: with or without ".m.".
func (k *Kind) TwinGroup() string {
	labels := strings.Split(k.GroupKind().Group, ".")
	if i := slices.Index(labels, "m"); i >= 0 {
		return strings.Join(slices.Delete(labels, i, i+1), ".")
	}
	// The label goes before the domain, as in s3.aws.m.upbound.io.
	return strings.Join(slices.Insert(labels, max(len(labels)-2, 0), "m"), ".")
}

// Location returns the fields of forProvider that say where the resource is, such as its region, project or parent.
// Two resources with one external name are different things if a field that both have differs.
func (k *Kind) Location(forProvider kube.Fields) kube.Fields {
	location := kube.Fields{}
	for name, f := range k.root.fields {
		// Upjet keeps the fields that go into the id out of initProvider.
		identifies := k.root.inInit && !f.inInit && f.inStatus
		if text := kube.String(forProvider, name); text != "" && !f.hidden && (identifies || slices.Contains(locationFields, name)) {
			location[name] = text
		}
	}
	return location
}

// isTaggerField reports whether the provider puts the field in forProvider, so that it can only be ignored key by key.
func (k *Kind) isTaggerField(f *field) bool { return k.Tagged && f == k.root.fields["tags"] }

func (k *Kind) hasTags() bool {
	tags := k.root.fields["tags"]
	return tags != nil && tags.inSpec && tags.shape == Map
}
