package tfkube

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/secretsync"
)

// serviceAccountType is the one type of Secret whose values Kubernetes fills in.
const serviceAccountType = "kubernetes.io/service-account-token"

type secretModel struct {
	secretShellModel
	// Data is set only in a model that is read from the configuration.
	Data secretsync.Values `tfsdk:"data_wo"`
}

// SecretResource is idp_secret.
func SecretResource() *engine.Definition[secretModel] {
	data := tfschema.StringMap("The values by key, as plain text and not base64. A key that leaves the map is removed, and keys that "+
		"others add are kept. By default there are none, and an imported Secret keeps its own.",
		mapvalidator.KeysAre(tfschema.Satisfies(tfschema.IsDataKey)))
	data.WriteOnly, data.Sensitive = true, true
	return engine.ForObject(engine.Definition[secretModel]{
		Name: "secret", Noun: "Secret",
		Description: "A Secret in any named cluster. Its values are write-only, which needs Terraform or OpenTofu 1.11, and state holds " +
			"neither them nor a digest. A plan compares them with the cluster's, and names each key that it adds, changes or removes. " +
			"So a value that is new in each run, such as an ephemeral random password, is written in each run. " +
			"Take values from ephemeral variables or resources: a saved plan holds the configuration's text and its other variables.\n\n" +
			"After an import without `data_wo`, a plan does not watch the values, and an apply cannot restore them. " +
			"The first apply with `data_wo` takes over the keys that it names. Destroy deletes the whole Secret.",
		Identity: []string{"cluster", "namespace", "name"}, IDSeparator: ",",
		Volatile: []string{"write_id"},
		Timeout:  20 * time.Minute,
		Attributes: tfschema.Merged(
			secretShellAttributes("Secret", "`ready` waits until a `kubernetes.io/service-account-token` has its token. Other types never wait."),
			tfschema.Attributes{"data_wo": data}),
		Plan: planSecret,
	}, engine.Object[secretModel]{
		NotInManifest: []string{"cluster", "data_wo"},
		Prepare:       prepareSecret,
		Await:         awaitSecret,
	})
}

// keepsImportedValues holds for the configuration that an import generates, which cannot have the values.
func keepsImportedValues(c engine.Change[secretModel]) bool {
	return c.Prior.WriteID.IsNull() && c.Config.Data == nil
}

func (m *secretModel) managed(op *engine.Operation) lifecycle.Managed {
	return lifecycle.Managed{Cluster: m.ClusterName(), Declared: m.ToObject(op), UID: k8stypes.UID(m.UID.ValueString())}
}

func planSecret(ctx context.Context, op *engine.Operation, p *engine.Planning[secretModel]) error {
	if err := requireSecrets(op, p.Planned.ClusterName()); err != nil || engine.InGit(p.Planned.ManagedBy) {
		return err
	}
	switch {
	case !p.Known("data_wo"):
		p.Stale = true
		return nil
	case p.Prior == nil || p.Replaces():
		// An imported Secret that someone has deleted would otherwise come back empty without a word.
		if p.Config.Data == nil && p.Known("type") && p.Planned.Type.ValueString() != serviceAccountType {
			op.Diags.AddWarning("The Secret will have no values", "This apply creates it, and data_wo is not set. State never holds values, "+
				"so it cannot bring back those of a deleted Secret. Set data_wo, to {} if the Secret is meant to start empty.")
		}
		return p.Config.Data.CheckNew(p.Planned.Type.ValueString())
	case keepsImportedValues(p.Change):
		return nil
	case !p.Connected:
		p.Stale = true // The values cannot be compared until the apply, which does nothing if they are the same.
		return nil
	}
	live, err := op.Lifecycle.Find(ctx, p.Prior.managed(op))
	if err != nil || live == nil {
		return err
	}
	if changes := p.Config.Data.Changes(live); changes != "" {
		p.Stale = true
		op.Diags.AddWarning("A Secret's values will change", fmt.Sprintf("In %s, this apply %s.", p.Prior.secret(), changes))
	}
	return nil
}

func prepareSecret(ctx context.Context, op *engine.Operation, c engine.Change[secretModel]) (engine.WriteHooks, error) {
	hooks := engine.WriteHooks{AddSecrets: c.Config.Data.Fill}
	if err := c.Planned.beforeWrite(ctx, op); err != nil || c.Prior == nil {
		return hooks, err
	}
	prior := c.Prior.managed(op)
	if keepsImportedValues(c) {
		// Another workspace may have written them under our field manager, and then an apply would remove them.
		return hooks, op.Lifecycle.Disown(ctx, prior)
	}
	return hooks, op.Lifecycle.Edit(ctx, prior.Ref(), prior.UID, c.Config.Data.SharedRemovals)
}

// awaitSecret waits only for a service account's token, which Kubernetes fills in after the write.
func awaitSecret(ctx context.Context, op *engine.Operation, m *secretModel, applied lifecycle.Applied) (readiness.Result, error) {
	if kube.String(applied.Object.Object, "type") == serviceAccountType {
		return engine.AwaitReady(ctx, op, m, applied)
	}
	return engine.AwaitNothing(ctx, op, m, applied)
}
