package tfcrossplane

import (
	"context"
	"maps"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

const (
	typeName  = "idp_managed_resource"
	queueKind = "Queue.mq.m.example.com"
	password  = "MARKER-of-a-password"

	queueFields = `region: {type: string}, size: {type: number}, ratio: {type: number}, tier: {type: string}, endpoint: {type: string}`
	queueCRD    = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: queues.mq.m.example.com},
 spec: {group: mq.m.example.com, scope: Namespaced, names: {kind: Queue, plural: queues, categories: [managed]},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {
   spec: {type: object, properties: {
    managementPolicies: {type: array, items: {type: string}},
    providerConfigRef: {type: object, properties: {kind: {type: string}, name: {type: string}}},
    initProvider: {type: object, properties: {` + queueFields + `}},
    forProvider: {type: object, properties: {` + queueFields + `,
     passwordSecretRef: {type: object, properties: {name: {type: string}, key: {type: string}}}}}}},
   status: {type: object, properties: {atProvider: {type: object, properties: {id: {type: string}, arn: {type: string}, ` + queueFields + `}}}}}}}}]}}`
	liveQueue = `{apiVersion: mq.m.example.com/v1, kind: Queue, metadata: {name: jobs, namespace: data, annotations: {crossplane.io/external-name: q-1}},
 spec: {managementPolicies: [Observe], forProvider: {region: north, size: 3, ratio: 0.1}},
 status: {atProvider: {id: q-1, arn: "arn:q-1", region: north, size: 3, ratio: 0.1}}}`
)

var queue = kube.Type{APIVersion: "mq.m.example.com/v1", Kind: "Queue"}.Named("data", "jobs")

// args are those of a configuration, or the attributes of an object.
type args map[string]any

var unknownText = tftypes.NewValue(tftypes.String, tftypes.UnknownValue)

func valueOf(value any) tftypes.Value {
	switch typed := value.(type) {
	case string:
		return tftypes.NewValue(tftypes.String, typed)
	case bool:
		return tftypes.NewValue(tftypes.Bool, typed)
	case int, float64:
		return tftypes.NewValue(tftypes.Number, typed)
	case map[string]string:
		entries := map[string]tftypes.Value{}
		for key, entry := range typed {
			entries[key] = valueOf(entry)
		}
		return tftypes.NewValue(tftypes.Map{ElementType: tftypes.String}, entries)
	case args:
		attributes, attributeTypes := map[string]tftypes.Value{}, map[string]tftypes.Type{}
		for name, attribute := range typed {
			attributes[name] = valueOf(attribute)
			attributeTypes[name] = attributes[name].Type()
		}
		return tftypes.NewValue(tftypes.Object{AttributeTypes: attributeTypes}, attributes)
	}
	ready, _ := value.(tftypes.Value)
	return ready
}

// original is the Terraform resource of liveQueue.
func original(changes args) args {
	return tfschema.Merged(args{"id": "q-1", "arn": "arn:q-1", "region": "north", "size": 3, "ratio": 0.1}, changes)
}

type oneTypeProvider struct{ session *engine.Session }

func (oneTypeProvider) Metadata(context.Context, provider.MetadataRequest, *provider.MetadataResponse) {
}
func (oneTypeProvider) Schema(context.Context, provider.SchemaRequest, *provider.SchemaResponse) {}
func (oneTypeProvider) DataSources(context.Context) []func() datasource.DataSource               { return nil }

func (p oneTypeProvider) Configure(_ context.Context, _ provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	resp.ResourceData = p.session
}

func (oneTypeProvider) Resources(context.Context) []func() resource.Resource {
	return ManagedResource().Resources()
}

// workspace makes Terraform's calls for one resource, on a cluster in memory. Each call is a run of its own.
type workspace struct {
	*testing.T
	store  *kubetest.Store
	schema *tfprotov6.Schema
	// state is null until adopt.
	state   tftypes.Value
	private []byte
}

func newWorkspace(t *testing.T) *workspace {
	w := &workspace{T: t, store: kubetest.New(t, queue.Type)}
	w.store.AddNamespace(queue.Namespace)
	w.store.Put(queueCRD)
	schemas, err := w.server().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	w.ok(err)
	w.schema = schemas.ResourceSchemas[typeName]
	w.state = tftypes.NewValue(w.schema.ValueType(), nil)
	return w
}

func (w *workspace) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *workspace) server() tfprotov6.ProviderServer {
	session := &engine.Session{
		Clusters: clusterstest.Registry(map[string]kube.Store{clusters.Kubernetes: w.store}),
		GitOps:   gitops.Tracker{},
	}
	server := providerserver.NewProtocol6(oneTypeProvider{session})()
	_, err := server.ConfigureProvider(w.Context(), &tfprotov6.ConfigureProviderRequest{})
	w.ok(err)
	return server
}

func (w *workspace) encode(value tftypes.Value) *tfprotov6.DynamicValue {
	encoded, err := tfprotov6.NewDynamicValue(w.schema.ValueType(), value)
	w.ok(err)
	return &encoded
}

// result is what one call has returned.
type result struct {
	*testing.T
	value    tftypes.Value
	private  []byte
	replaces bool
	// errors and warnings hold the summaries and details.
	errors, warnings string
}

func (w *workspace) resultOf(value *tfprotov6.DynamicValue, private []byte, diagnostics []*tfprotov6.Diagnostic) result {
	r := result{T: w.T, private: private}
	if value != nil {
		var err error
		r.value, err = value.Unmarshal(w.schema.ValueType())
		w.ok(err)
	}
	for _, d := range diagnostics {
		if text := d.Summary + ": " + d.Detail + "\n"; d.Severity == tfprotov6.DiagnosticSeverityError {
			r.errors += text
		} else {
			r.warnings += text
		}
	}
	return r
}

func (r result) succeeds(warnings ...string) result {
	r.Helper()
	if r.errors != "" {
		r.Fatalf("it failed: %s", r.errors)
	}
	expectPhrases(r.T, r.warnings, warnings...)
	return r
}

func (r result) fails(phrases ...string) {
	r.Helper()
	expectPhrases(r.T, r.errors, phrases...)
}

func expectPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

func (r result) at(names ...string) tftypes.Value {
	value := r.value
	for _, name := range names {
		value = tfschema.AttributesOf(value)[name]
	}
	return value
}

func (r result) text(names ...string) (text string) {
	r.Helper()
	if err := r.at(names...).As(&text); err != nil {
		r.Errorf("%v: %v", names, err)
	}
	return text
}

// config adds the arguments that identify the queue.
func (w *workspace) config(given args) tftypes.Value {
	attributes := map[string]tftypes.Value{}
	object, _ := w.schema.ValueType().(tftypes.Object)
	for name, t := range object.AttributeTypes {
		attributes[name] = tftypes.NewValue(t, nil)
	}
	for name, value := range tfschema.Merged(args{"kind": queueKind, "namespace": queue.Namespace, "name": queue.Name}, given) {
		if value != nil {
			attributes[name] = valueOf(value)
		}
	}
	return tftypes.NewValue(w.schema.ValueType(), attributes)
}

func (w *workspace) validate(given args) result {
	resp, err := w.server().ValidateResourceConfig(w.Context(), &tfprotov6.ValidateResourceConfigRequest{
		TypeName: typeName, Config: w.encode(w.config(given)),
		ClientCapabilities: &tfprotov6.ValidateResourceConfigClientCapabilities{WriteOnlyAttributesAllowed: true},
	})
	w.ok(err)
	return w.resultOf(nil, nil, resp.Diagnostics)
}

func (w *workspace) planRequest(given args) *tfprotov6.PlanResourceChangeRequest {
	config := w.config(given)
	proposed := maps.Clone(tfschema.AttributesOf(config))
	for _, a := range w.schema.Block.Attributes {
		if a.Computed && proposed[a.Name].IsNull() && !w.state.IsNull() {
			proposed[a.Name] = tfschema.AttributesOf(w.state)[a.Name]
		}
	}
	return &tfprotov6.PlanResourceChangeRequest{
		TypeName: typeName, Config: w.encode(config), PriorState: w.encode(w.state), PriorPrivate: w.private,
		ProposedNewState: w.encode(tftypes.NewValue(w.schema.ValueType(), proposed)),
	}
}

func (w *workspace) send(request *tfprotov6.PlanResourceChangeRequest) result {
	resp, err := w.server().PlanResourceChange(w.Context(), request)
	w.ok(err)
	r := w.resultOf(resp.PlannedState, resp.PlannedPrivate, resp.Diagnostics)
	r.replaces = len(resp.RequiresReplace) > 0
	return r
}

func (w *workspace) plan(given args) result { return w.send(w.planRequest(given)) }

// planSuccessor is Terraform's second plan of a replacement.
func (w *workspace) planSuccessor(given args) result {
	successor := *w
	successor.state, successor.private = tftypes.NewValue(w.schema.ValueType(), nil), w.plan(given).succeeds().private
	return successor.plan(given)
}

func (w *workspace) planDestroy() result {
	nothing := w.encode(tftypes.NewValue(w.schema.ValueType(), nil))
	return w.send(&tfprotov6.PlanResourceChangeRequest{
		TypeName: typeName, Config: nothing, ProposedNewState: nothing, PriorState: w.encode(w.state), PriorPrivate: w.private,
	})
}

func (w *workspace) planIsEmpty(given args) {
	w.Helper()
	if planned := w.plan(given).succeeds(); !planned.value.Equal(w.state) {
		w.Errorf("the plan is\n%s\nand state is\n%s", planned.value, w.state)
	}
}

func (w *workspace) apply(given args) result {
	w.Helper()
	planned := w.plan(given).succeeds()
	resp, err := w.server().ApplyResourceChange(w.Context(), &tfprotov6.ApplyResourceChangeRequest{
		TypeName: typeName, Config: w.encode(w.config(given)), PriorState: w.encode(w.state),
		PlannedState: w.encode(planned.value), PlannedPrivate: planned.private,
	})
	w.ok(err)
	return w.keep(w.resultOf(resp.NewState, resp.Private, resp.Diagnostics))
}

func (w *workspace) refresh() result {
	resp, err := w.server().ReadResource(w.Context(), &tfprotov6.ReadResourceRequest{TypeName: typeName, CurrentState: w.encode(w.state), Private: w.private})
	w.ok(err)
	return w.keep(w.resultOf(resp.NewState, resp.Private, resp.Diagnostics))
}

func (w *workspace) keep(r result) result {
	w.state, w.private = r.value, r.private
	return r
}

// adopt imports liveQueue, with a patch.
func (w *workspace) adopt(patch string) result {
	w.Helper()
	w.store.Put(liveQueue)
	w.store.Edit(queue, patch)
	resp, err := w.server().ImportResourceState(w.Context(), &tfprotov6.ImportResourceStateRequest{TypeName: typeName, ID: "kubernetes," + queueKind + ",data,jobs"})
	w.ok(err)
	w.resultOf(nil, nil, resp.Diagnostics).succeeds()
	w.keep(w.resultOf(resp.ImportedResources[0].State, nil, nil))
	return w.refresh().succeeds()
}
