package tfkube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/objectvalidator"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/secretsync"
)

type secretSyncModel struct {
	secretShellModel
	Source *secretNameModel  `tfsdk:"source"`
	Keys   []string          `tfsdk:"keys"`
	Rename map[string]string `tfsdk:"rename"`
}

// SecretSyncResource is idp_secret_sync.
func SecretSyncResource() *engine.Definition[secretSyncModel] {
	keys := tfschema.StringList("", tfschema.IsDataKey)
	keys.MarkdownDescription = "The keys to copy. The apply waits until the source has each."
	keys.Optional, keys.Required = false, true
	keys.Validators = append(keys.Validators, listvalidator.SizeAtLeast(1), listvalidator.UniqueValues())
	return engine.ForObject(engine.Definition[secretSyncModel]{
		Name: "secret_sync", Noun: "Secret copy",
		Description: "Copies chosen keys of a Secret to another cluster or namespace. " +
			"The values never touch state, and a plan shows an update when they have changed.",
		Identity: []string{"cluster", "namespace", "name"}, IDSeparator: ",",
		Volatile: []string{"write_id"},
		Timeout:  20 * time.Minute,
		Attributes: tfschema.Merged(secretShellAttributes("copy",
			"Both values behave the same: the apply waits for the source, and the copy is usable as soon as it is written."), tfschema.Attributes{
			"keys": keys,
			"rename": tfschema.StringMap("Other names in the copy for some of `keys`.",
				mapvalidator.ValueStringsAre(tfschema.Satisfies(tfschema.IsDataKey))),
		}),
		Blocks: tfschema.Blocks{"source": tfschema.SingleBlock("The Secret to copy from. Required.", tfschema.Attributes{
			"cluster":   tfschema.DefaultedString("Where it is: "+tfschema.ClusterNames, clusters.Kubernetes, clusters.ValidateName),
			"namespace": tfschema.RequiredString("Its namespace.", tfschema.IsDNSLabel),
			"name":      tfschema.RequiredString("Its name.", tfschema.IsObjectName),
		}, objectvalidator.IsRequired())},
		Plan: planSecretSync,
	}, engine.Object[secretSyncModel]{
		NotInManifest: []string{"cluster"},
		Prepare:       prepareSecretSync,
		Await:         engine.AwaitNothing[secretSyncModel],
	})
}

func (m *secretSyncModel) copy() secretsync.Copy {
	c := secretsync.Copy{From: cmp.Or(m.Source, &secretNameModel{}).secret(), Keys: map[string]string{}}
	for _, key := range m.Keys {
		c.Keys[cmp.Or(m.Rename[key], key)] = key
	}
	return c
}

func planSecretSync(ctx context.Context, op *engine.Operation, p *engine.Planning[secretSyncModel]) error {
	m := p.Planned
	if !p.Known("source", "keys", "rename", "cluster", "namespace", "name") {
		return nil
	}
	c := m.copy()
	p.AlsoReads = []string{c.From.Cluster}
	sourceErr := op.Clusters.Check(c.From.Cluster)
	sourceUnknown := errors.Is(sourceErr, clusters.ErrUnknown)
	for key := range m.Rename {
		if !slices.Contains(m.Keys, key) {
			return fmt.Errorf("the key %q is renamed, but is not in keys", key)
		}
	}
	switch {
	case len(c.Keys) != len(m.Keys):
		return errors.New("two keys would have one name in the copy: fix rename")
	case c.From == m.secret():
		return errors.New("the copy would be its own source: give it another name, namespace or cluster")
	}
	for _, cluster := range []string{m.ClusterName(), c.From.Cluster} {
		if err := requireSecrets(op, cluster); err != nil {
			return err
		}
	}
	switch {
	case sourceErr != nil && !sourceUnknown:
		return sourceErr
	case p.Prior == nil || !p.Connected || sourceUnknown || engine.InGit(m.ManagedBy):
		return nil
	}
	desired := m.secret().New()
	desired.Object["data"], sourceErr = c.Data(ctx, op.Clusters.Snapshot())
	return p.StaleIfDiffers(ctx, op, m.ClusterName(), desired, sourceErr)
}

func (m *secretSyncModel) FromObject(obj *kube.Object, importing bool) error {
	if err := m.secretShellModel.FromObject(obj, importing); err != nil || !importing {
		return err
	}
	copied, recorded := secretsync.CopiedFrom(obj)
	if !recorded {
		m.Keys = slices.Sorted(maps.Keys(kube.Map(obj.Object, "data")))
		return nil
	}
	m.Source = &secretNameModel{tfschema.StringOrNull(copied.From.Cluster), tfschema.StringOrNull(copied.From.Namespace),
		tfschema.StringOrNull(copied.From.Name)}
	m.Keys = slices.Sorted(maps.Values(copied.Keys))
	for key, original := range copied.Keys {
		if key != original {
			m.Rename = tfschema.Merged(m.Rename, map[string]string{original: key})
		}
	}
	return nil
}

func prepareSecretSync(ctx context.Context, op *engine.Operation, c engine.Change[secretSyncModel]) (engine.WriteHooks, error) {
	m := c.Planned
	data, err := m.copy().Await(ctx, op.Waiter)
	if err == nil {
		err = m.beforeWrite(ctx, op)
	}
	return engine.WriteHooks{AddSecrets: func(desired *kube.Object) { m.copy().Fill(desired, data) }}, err
}
