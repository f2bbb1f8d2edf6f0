package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// CloudKind is a sort of resource in the stand-in's cloud, with what Upjet would know of it.
type CloudKind struct {
	Kind    string
	service string
	// idPrefix and the external name make the id.
	idPrefix string
	// arguments and outputs are the properties of a schema in YAML. All kinds also have region, id and arn.
	arguments, outputs string
	// required is demanded only under policies that can write. forceNew cannot be updated.
	required, forceNew string
	// computed keeps its value when a spec leaves it out. Any other argument is erased.
	computed string
	// secret is an argument that is read from a Secret, and that the cloud never returns.
	secret string
	// localSwitch is an argument that only steers Terraform, and that the cloud never hears of.
	localSwitch string
	// named kinds take their name from the user, and tagged kinds get Crossplane's tags.
	named, tagged bool
}

var (
	// CloudBucket is named by an argument that its CRD lacks. Terraform can set corsRule, which is only in its status.
	CloudBucket = CloudKind{
		Kind: "Bucket", service: "storage", idPrefix: "buckets/", named: true, tagged: true,
		arguments: `storageClass: {type: string}, objectLock: {type: boolean}, forceDestroy: {type: boolean}, tags: ` + tagsSchema + `,
			versioning: {type: object, properties: {enabled: {type: boolean}, keepDays: {type: number}}}`,
		outputs: `tagsAll: ` + tagsSchema + `,
			corsRule: {type: array, items: {type: object, properties: {origin: {type: string}}}}`,
		forceNew: "objectLock", computed: "storageClass", localSwitch: "forceDestroy",
	}
	// CloudDatabase has an id that the cloud makes up, which is its external name.
	CloudDatabase = CloudKind{
		Kind: "Database", service: "sql",
		arguments: `engine: {type: string}, size: {type: string}, storageGb: {type: number}, port: {type: number}, description: {type: string}`,
		outputs:   `endpoint: {type: string}`,
		required:  "size", forceNew: "engine", computed: "port", secret: "password",
	}
)

const tagsSchema = `{type: object, additionalProperties: {type: string}, x-kubernetes-map-type: granular}`

// ManagedKind is one of the two CRDs of a CloudKind. Family is part of its API group, so that tests which share a
// server each have kinds of their own.
type ManagedKind struct {
	CloudKind
	Family     string
	Namespaced bool
}

// Group is the API group.
func (k ManagedKind) Group() string {
	if k.Namespaced {
		return k.service + "." + k.Family + ".m.example.com"
	}
	return k.service + "." + k.Family + ".example.com"
}

// Type is the one version that is served.
func (k ManagedKind) Type() kube.Type {
	return kube.Type{APIVersion: k.Group() + "/v1beta1", Kind: k.Kind}
}

// CRD is the definition, in YAML.
func (k ManagedKind) CRD() string {
	scope, selector := "Cluster", `required: [key, name, namespace], properties: {key: {type: string}, name: {type: string}, namespace: {type: string}}`
	common := `deletionPolicy: {type: string, enum: [Orphan, Delete], default: Delete},
		providerConfigRef: {type: object, default: {name: default}, required: [name], properties: {name: {type: string}}}`
	if k.Namespaced {
		scope, selector = "Namespaced", `required: [key, name], properties: {key: {type: string}, name: {type: string}}`
		common = `providerConfigRef: {type: object, default: {kind: ClusterProviderConfig, name: default}, required: [kind, name],
			properties: {kind: {type: string}, name: {type: string}}}`
	}
	settable, rules := k.arguments, ""
	if k.secret != "" {
		settable += fmt.Sprintf(", %sSecretRef: {type: object, %s}", k.secret, selector)
	}
	if k.required != "" {
		rules = fmt.Sprintf(`{message: spec.forProvider.%[1]s is a required parameter, rule: "has(self.forProvider.%[1]s) ||
			(has(self.initProvider) && has(self.initProvider.%[1]s)) ||
			['*', 'Create', 'Update'].all(action, !(action in self.managementPolicies))"}`, k.required)
	}
	return strings.NewReplacer("\t", "   ", "<kind>", k.Kind, "<plural>", strings.ToLower(k.Kind)+"s", "<group>", k.Group(), "<scope>", scope).
		Replace(fmt.Sprintf(managedCRD, rules, common, settable, k.arguments, k.outputs))
}

const managedCRD = `
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: <plural>.<group>}
spec: {group: <group>, scope: <scope>, names: {kind: <kind>, plural: <plural>, categories: [crossplane, managed]},
  versions: [{name: v1beta1, served: true, storage: true, subresources: {status: {}},
    schema: {openAPIV3Schema: {type: object, required: [spec], properties: {
      spec: {type: object, required: [forProvider], x-kubernetes-validations: [%[1]s], properties: {
        %[2]s,
        managementPolicies: {type: array, default: ["*"], items: {type: string, enum: [Observe, Create, Update, Delete, LateInitialize, "*"]}},
        forProvider: {type: object, required: [region], properties: {region: {type: string}, %[3]s}},
        initProvider: {type: object, properties: {%[3]s}}}},
      status: {type: object, properties: {
        atProvider: {type: object, properties: {id: {type: string}, arn: {type: string}, region: {type: string}, %[4]s, %[5]s}},
        conditions: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [type], items: {
          type: object, required: [lastTransitionTime, reason, status, type], properties: {
            type: {type: string}, status: {type: string}, reason: {type: string}, message: {type: string},
            lastTransitionTime: {type: string, format: date-time}, observedGeneration: {type: integer, format: int64}}}}}}}}}}]}
`

// settable lists the arguments that the cloud stores and returns.
func (k CloudKind) settable() []string {
	properties, err := kube.ParseYAML[kube.Fields]("{" + strings.ReplaceAll(k.arguments, "\t", " ") + "}")
	if err != nil {
		panic(fmt.Sprintf("the stand-in's own schemas always parse: %v", err))
	}
	delete(properties, k.localSwitch)
	return slices.Sorted(maps.Keys(properties))
}
