package tffleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/fleet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// fleetModel is what Fleet's types share.
type fleetModel struct {
	engine.ObjectModel
	engine.WriteIDModel
	Namespace   types.String      `tfsdk:"namespace"`
	Name        types.String      `tfsdk:"name"`
	Labels      map[string]string `tfsdk:"labels"`
	Annotations map[string]string `tfsdk:"annotations"`
	Paused      types.Bool        `tfsdk:"paused"`
}

func (*fleetModel) ClusterName() string { return clusters.Fleet }

func fleetAttributes(kind string) tfschema.Attributes {
	return tfschema.Attributes{
		"namespace": tfschema.ForcesReplacement(tfschema.DefaultedString(
			"A namespace of the Fleet manager. A GitRepo deploys only to the Clusters in its own namespace.", fleet.DefaultNamespace, tfschema.IsDNSLabel)),
		"name":        tfschema.ForcesReplacement(tfschema.RequiredString("The "+kind+"'s name.", tfschema.IsDNSLabel)),
		"labels":      tfschema.LabelsAttribute("Labels of the " + kind + "."),
		"annotations": tfschema.AnnotationsAttribute("Annotations of the " + kind + "."),
		"paused":      tfschema.DefaultedBool("Hold back deployments.", false),
		"write_id":    engine.WriteIDAttribute(),
	}
}

type fleetClusterModel struct {
	fleetModel
	Cluster                 types.String `tfsdk:"cluster"`
	KubeconfigSecret        types.String `tfsdk:"kubeconfig_secret"`
	ManagerURL              types.String `tfsdk:"manager_url"`
	ManagerCA               types.String `tfsdk:"manager_ca_certificate"`
	AgentNamespace          types.String `tfsdk:"agent_namespace"`
	RedeployAgentGeneration types.Int64  `tfsdk:"redeploy_agent_generation"`
}

// ClusterResource defines idp_fleet_cluster.
func ClusterResource() *engine.Definition[fleetClusterModel] {
	return engine.ForObject(engine.Definition[fleetClusterModel]{
		Name: "fleet_cluster", Noun: "Fleet cluster",
		Description: "Registers a cluster with Rancher Fleet: the manager installs its agent there, and an apply ends when that " +
			"agent has checked in. The cluster must run Pods.\n\n" +
			"A destroy waits for the Cluster's namespace on the manager, and changes nothing on the cluster itself. " +
			"The agent's Deployment stays there, with a ClusterRoleBinding that lets it do anything, and so do the workloads.",
		Identity:         []string{"namespace", "name"},
		Volatile:         []string{"write_id"},
		OptionalIdentity: []string{"namespace"},
		Timeout:          20 * time.Minute,
		MoveFrom:         engine.MovesFromKind(kinds.FleetCluster, "namespace"),
		Attributes: tfschema.Merged(fleetAttributes("Cluster"), tfschema.Attributes{
			"cluster": tfschema.OptionalString(
				"The cluster to register: a `cluster` block with `from_secret`. The provider copies the kubeconfig from that Secret to the Fleet manager, "+
					"and again when it changes. Changing it forces replacement. A control plane's `id` gets a warning, because its credential is not allowed "+
					"to install the agent.",
				clusters.ValidateName),
			"kubeconfig_secret": tfschema.OptionalString(
				"In place of `cluster`: a Secret in `namespace` with a kubeconfig under the key `value`.", tfschema.IsObjectName),
			"manager_url": tfschema.OptionalString(
				"With `cluster`: where the agent reaches the manager's API. Defaults to `apiServerURL` in Fleet's configuration.",
				tfschema.IsServer),
			"manager_ca_certificate": tfschema.OptionalString("With `manager_url`: its CA bundle, as PEM.", tfschema.IsPEM),
			"agent_namespace": tfschema.OptionalString(
				"Where the agent runs. Defaults to Fleet's `cattle-fleet-system`.", tfschema.IsDNSLabel),
			"redeploy_agent_generation": tfschema.OptionalInt("Raise it to install the agent again, as after a change of `manager_url`.", 1),
			"wait_for": tfschema.DefaultedEnum(
				"`registered` waits for the agent. `ready` also waits for every Bundle that targets the cluster.",
				engine.WaitRegistered, engine.WaitRegistered, engine.WaitReady, engine.WaitNone),
		}),
		Validate: func(a tfschema.Arguments) error {
			if a.Given("kubeconfig_secret") && (a.Given("manager_url") || a.Given("manager_ca_certificate")) {
				return errors.New("with kubeconfig_secret, put the manager's address in that Secret, as apiServerURL and apiServerCA")
			}
			return a.ExactlyOneOf("cluster", "kubeconfig_secret")
		},
		Plan: planFleetCluster,
	}, engine.Object[fleetClusterModel]{
		NotInManifest: []string{"cluster"},
		Prepare:       prepareFleetCluster,
		Await:         awaitFleetCluster,
		Delete:        deleteFleetCluster,
	})
}

func planFleetCluster(ctx context.Context, op *engine.Operation, p *engine.Planning[fleetClusterModel]) error {
	m := p.Planned
	name := p.Planned.Cluster.ValueString()
	// An agent that has checked in from the old cluster would make the new one look registered.
	if p.Prior != nil && !p.Prior.Cluster.IsNull() && (!p.Known("cluster") || (name != "" && !m.Cluster.Equal(p.Prior.Cluster))) {
		p.ReplacedBy = "cluster"
	}
	if name == "" {
		return nil
	}
	if clusters.IsPlane(name) {
		op.Diags.AddWarning("Fleet probably cannot install its agent in control plane "+name,
			"The agent is a Deployment, and the admin of a Spaces control plane may only read those. The Fleet manager would get that admin's "+
				"credential, and the import would fail. Register the plane with Argo CD, through idp_argocd_bootstrap.")
	}
	p.AlsoReads = []string{name}
	switch err := op.Clusters.Check(name); {
	case errors.Is(err, clusters.ErrUnknown):
		return nil
	case err != nil:
		return err
	case !op.Clusters.IsDerived(name):
		return fmt.Errorf(
			"the only credential for cluster %q is the run's own, which Fleet must not get: use a cluster block with from_secret, or "+
				"kubeconfig_secret",
			name)
	case p.Prior == nil || !p.Connected || engine.InGit(m.ManagedBy) || !p.AllKnown():
		return nil
	case op.CreatesCluster(name):
		p.Stale = true // The kubeconfig that can be read now is the old cluster's.
		return nil
	}
	secret, err := m.secret(ctx, op)
	return p.StaleIfDiffers(ctx, op, clusters.Fleet, secret, err)
}

func (m *fleetClusterModel) fleetCluster() fleet.Cluster {
	return fleet.Cluster{
		Namespace: m.Namespace.ValueString(), Name: m.Name.ValueString(), Labels: m.Labels, Annotations: m.Annotations,
		KubeconfigSecret: m.KubeconfigSecret.ValueString(), AgentNamespace: m.AgentNamespace.ValueString(),
		Paused: m.Paused.ValueBool(), RedeployAgentGeneration: m.RedeployAgentGeneration.ValueInt64(),
	}
}

func (m *fleetClusterModel) secret(ctx context.Context, op *engine.Operation) (*kube.Object, error) {
	kubeconfig, err := op.Clusters.Snapshot().OwnKubeconfig(ctx, m.Cluster.ValueString())
	return m.fleetCluster().Secret(kubeconfig, m.ManagerURL.ValueString(), pemOf(m.ManagerCA)), err
}

// pemOf is empty for an argument that is not set. The schema has checked any other.
func pemOf(argument types.String) string {
	text, _ := kube.CleanPEM("", argument.ValueString())
	return string(text)
}

func (m *fleetClusterModel) ToObject(*engine.Operation) *kube.Object {
	return m.fleetCluster().Object()
}

func (m *fleetClusterModel) FromObject(obj *kube.Object, importing bool) error {
	c := fleet.ReadCluster(obj)
	if importing {
		// An import cannot tell the name of the cluster block, so it declares the Secret instead.
		c.KubeconfigSecret = kube.String(obj.Object, "spec", "kubeConfigSecret")
	}
	m.Labels, m.Annotations = engine.MetadataOf(obj, importing)
	m.KubeconfigSecret = tfschema.StringOrNull(c.KubeconfigSecret)
	m.AgentNamespace = tfschema.StringOrNull(c.AgentNamespace)
	m.Paused = types.BoolValue(c.Paused)
	m.RedeployAgentGeneration = tfschema.Int64OrNull(c.RedeployAgentGeneration)
	return nil
}

func prepareFleetCluster(ctx context.Context, op *engine.Operation, c engine.Change[fleetClusterModel]) (engine.WriteHooks, error) {
	m := c.Planned
	m.RenewWriteID()
	name := m.Cluster.ValueString()
	if name == "" {
		return engine.WriteHooks{}, nil
	}
	// The manager acts as soon as it has the kubeconfig, so the cluster has to answer first.
	if _, err := op.Waiter.Until(ctx, readiness.APIReachable(name).Then(readiness.OwnKubeconfigWritten(name))); err != nil {
		return engine.WriteHooks{}, err
	}
	secret, err := m.secret(ctx, op)
	return engine.WriteHooks{AfterWrite: func(ctx context.Context, applied lifecycle.Applied) error {
		return op.Lifecycle.WriteDependent(ctx, lifecycle.OwnedBy(clusters.Fleet, applied.Object, secret))
	}}, err
}

func awaitFleetCluster(
	ctx context.Context, op *engine.Operation, m *fleetClusterModel, applied lifecycle.Applied,
) (readiness.Result, error) {
	if m.WaitFor.ValueString() == engine.WaitRegistered {
		return fleet.AwaitRegistered(ctx, op.Waiter, applied)
	}
	return engine.AwaitReady(ctx, op, m, applied)
}

func deleteFleetCluster(ctx context.Context, op *engine.Operation, m *fleetClusterModel, live *kube.Object) error {
	if err := fleet.DeleteCluster(ctx, op.Lifecycle, clusters.Fleet, live); err != nil {
		return err
	}
	return op.Lifecycle.RemoveDependent(ctx, lifecycle.OwnedBy(clusters.Fleet, live, m.fleetCluster().OwnSecret().New()))
}
