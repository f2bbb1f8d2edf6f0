package provider

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// estate is a state of registered planes on an in-memory API. It makes the calls that Terraform makes for them.
type estate struct {
	testing.TB
	*kubetest.Store
	server                tfprotov6.ProviderServer
	schemas               *tfprotov6.GetProviderSchemaResponse
	ca                    string
	planes, registrations []*instance
}

// instance is one resource, in the encodings that Terraform sends.
type instance struct {
	typeName      string
	stateJSON     []byte
	config, state *tfprotov6.DynamicValue
	identity      *tfprotov6.ResourceIdentityData
	private       []byte
}

// inMemory is the provider with one store for all its connections.
type inMemory struct {
	idpProvider
	store kube.Store
}

func (p inMemory) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	p.idpProvider.Configure(ctx, req, resp)
	if session, ok := resp.ResourceData.(*engine.Session); ok {
		session.Clusters = clusterstest.Registry(map[string]kube.Store{clusters.Kubernetes: p.store})
	}
}

func newEstate(tb testing.TB, planes int) *estate {
	tb.Helper()
	e := &estate{TB: tb, Store: clusterstest.NewHub(tb)}
	public, private, err := ed25519.GenerateKey(nil)
	e.ok(err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(nil, template, template, public, private)
	e.ok(err)
	e.ca = base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	e.server = serverOf(inMemory{store: e.Store})
	e.schemas, err = e.server.GetProviderSchema(tb.Context(), &tfprotov6.GetProviderSchemaRequest{})
	e.ok(err)
	e.startRun()
	for i := range planes {
		name := fmt.Sprint("p", i)
		e.Put(fmt.Sprintf(`{apiVersion: %s, kind: ControlPlane, metadata: {namespace: team, name: %s, labels: {tier: dev}},
  spec: {writeConnectionSecretToRef: {name: kubeconfig-%[2]s}}}`, kinds.ControlPlane.APIVersion, name))
		e.issueToken(name, "first")
		secret := kube.Secret.Named(clusterstest.HubNamespace, "cluster-"+name).New()
		secret.SetLabels(map[string]string{kinds.SecretTypeLabel: "cluster"})
		kube.SetSecretValue(secret, "name", "team/"+name)
		kube.SetSecretValue(secret, "server", clusterstest.Server(name))
		config := fmt.Sprintf(`{"bearerToken":"first","tlsClientConfig":{"insecure":false,"caData":%q}}`, e.ca)
		kube.SetSecretValue(secret, "config", config)
		digest := sha256.Sum256([]byte(clusterstest.Server(name) + "\x00" + config))
		kube.Annotate(secret, kinds.MarkPrefix+"credentials-digest", fmt.Sprintf("%.16x", digest))
		e.PutAs(kube.FieldManager, secret)
		e.planes = append(e.planes, e.imported("idp_spaces_control_plane", "team/"+name))
		e.registrations = append(e.registrations, e.imported("idp_argocd_bootstrap", "team/"+name, "server"))
	}
	e.startRun()
	return e
}

// issueToken writes a plane's connection secret.
func (e *estate) issueToken(plane, token string) {
	secret := kube.Secret.Named("team", "kubeconfig-"+plane).New()
	kube.SetSecretValue(secret, "kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: a,
  users: [{name: a, user: {token: %s}}], contexts: [{name: a, context: {cluster: a, user: a}}],
  clusters: [{name: a, cluster: {server: %q, certificate-authority-data: %s}}]}`, token, clusterstest.Server(plane), e.ca))
	e.PutAs(kubetest.OtherManager, secret)
}

func (e *estate) ok(err error) {
	if err != nil {
		e.Helper()
		e.Fatal(err)
	}
}

func (e *estate) quiet(diagnostics []*tfprotov6.Diagnostic) {
	for _, d := range diagnostics {
		e.Helper()
		e.Fatalf("%s: %s", d.Summary, d.Detail)
	}
}

// startRun configures the provider anew, as a plan and an apply each do.
func (e *estate) startRun() {
	resp, err := e.server.ConfigureProvider(e.Context(), &tfprotov6.ConfigureProviderRequest{Config: &tfprotov6.DynamicValue{JSON: []byte("{}")}})
	e.ok(err)
	e.quiet(resp.Diagnostics)
	e.ClearLog()
}

func (e *estate) decode(r *instance, encoded *tfprotov6.DynamicValue) tftypes.Value {
	value, err := encoded.Unmarshal(e.schemas.ResourceSchemas[r.typeName].ValueType())
	e.ok(err)
	return value
}

func (e *estate) encode(value tftypes.Value) *tfprotov6.DynamicValue {
	encoded, err := tfprotov6.NewDynamicValue(value.Type(), value)
	e.ok(err)
	return &encoded
}

// imported takes the configuration from the imported state, without the outputs and the arguments that are to be unset.
func (e *estate) imported(typeName, id string, unset ...string) *instance {
	resp, err := e.server.ImportResourceState(e.Context(), &tfprotov6.ImportResourceStateRequest{TypeName: typeName, ID: id})
	e.ok(err)
	e.quiet(resp.Diagnostics)
	seed := resp.ImportedResources[0]
	r := &instance{typeName: typeName, state: seed.State, identity: seed.Identity, private: seed.Private}
	e.quiet(e.refresh(r))
	for _, attribute := range e.schemas.ResourceSchemas[typeName].Block.Attributes {
		if !attribute.Optional && !attribute.Required {
			unset = append(unset, attribute.Name)
		}
	}
	state := e.decode(r, r.state)
	r.config = e.encode(tfschema.WithAttributes(state, func(_ string, v tftypes.Value) tftypes.Value { return tftypes.NewValue(v.Type(), nil) }, unset...))
	r.stateJSON, err = json.Marshal(plain(state))
	e.ok(err)
	return r
}

// plain converts a known value to what encodes as its JSON in a state file.
func plain(value tftypes.Value) any {
	var (
		text   string
		flag   bool
		number big.Float
		items  []tftypes.Value
	)
	switch {
	case value.IsNull():
		return nil
	case value.As(&text) == nil:
		return text
	case value.As(&flag) == nil:
		return flag
	case value.As(&number) == nil:
		return json.Number(number.String())
	case value.As(&items) == nil:
		return append([]any{}, kube.MapSlice(items, plain)...)
	}
	fields := map[string]any{}
	for name, field := range tfschema.AttributesOf(value) {
		fields[name] = plain(field)
	}
	return fields
}

func (e *estate) upgrade(r *instance) {
	resp, err := e.server.UpgradeResourceState(e.Context(),
		&tfprotov6.UpgradeResourceStateRequest{TypeName: r.typeName, RawState: &tfprotov6.RawState{JSON: r.stateJSON}})
	e.ok(err)
	e.quiet(resp.Diagnostics)
}

func (e *estate) validate(r *instance) {
	resp, err := e.server.ValidateResourceConfig(e.Context(), &tfprotov6.ValidateResourceConfigRequest{TypeName: r.typeName, Config: r.config})
	e.ok(err)
	e.quiet(resp.Diagnostics)
}

func (e *estate) refresh(r *instance) []*tfprotov6.Diagnostic {
	resp, err := e.server.ReadResource(e.Context(),
		&tfprotov6.ReadResourceRequest{TypeName: r.typeName, CurrentState: r.state, CurrentIdentity: r.identity, Private: r.private})
	e.ok(err)
	r.state, r.identity, r.private = resp.NewState, resp.NewIdentity, resp.Private
	return resp.Diagnostics
}

// plan is that of a configuration which agrees with state.
func (e *estate) plan(r *instance) *tfprotov6.PlanResourceChangeResponse {
	return e.planFor(r, r.config, r.state)
}

func (e *estate) planFor(r *instance, config, proposed *tfprotov6.DynamicValue) *tfprotov6.PlanResourceChangeResponse {
	resp, err := e.server.PlanResourceChange(e.Context(), &tfprotov6.PlanResourceChangeRequest{
		TypeName: r.typeName, Config: config, PriorState: r.state, ProposedNewState: proposed, PriorIdentity: r.identity, PriorPrivate: r.private,
	})
	e.ok(err)
	return resp
}
