package tfkube

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/bundle"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// objectsModel knows what is on the cluster from Objects and the manifests. YAML is only what is asked for.
type objectsModel struct {
	engine.Base
	Cluster            types.String                `tfsdk:"cluster"`
	YAML               types.String                `tfsdk:"yaml"`
	Namespace          types.String                `tfsdk:"namespace"`
	IgnoreFields       []string                    `tfsdk:"ignore_fields"`
	ManagedBy          types.String                `tfsdk:"managed_by"`
	WaitFor            types.String                `tfsdk:"wait_for"`
	DeletionProtection types.Bool                  `tfsdk:"deletion_protection"`
	Keep               []string                    `tfsdk:"keep"`
	AdoptExisting      types.Bool                  `tfsdk:"adopt_existing"`
	Abandon            types.Bool                  `tfsdk:"abandon_managed_resources"`
	DeleteContents     types.Bool                  `tfsdk:"delete_contents"`
	Sensitive          types.Bool                  `tfsdk:"sensitive"`
	Objects            map[string]*engine.RefModel `tfsdk:"objects"`
	Manifests          map[string]string           `tfsdk:"manifests"`
	SensitiveManifests map[string]string           `tfsdk:"sensitive_manifests"`
	MovedAway          []string                    `tfsdk:"moved_away"`
	Holder             types.String                `tfsdk:"holder"`
}

// splitIgnoredField returns no key for a pointer that is for every object.
func splitIgnoredField(entry string) (key, pointer string) {
	if key, rest, scoped := strings.Cut(entry, ":/"); scoped && !strings.HasPrefix(entry, "/") {
		return key, "/" + rest
	}
	return "", entry
}

func checkIgnoredField(entry string) error {
	_, pointer := splitIgnoredField(entry)
	return lifecycle.CheckIgnoredField(pointer)
}

func (m *objectsModel) complete(item bundle.Item) bundle.Item {
	item.Cluster, item.InGit, item.AnyKind = m.Cluster.ValueString(), engine.InGit(m.ManagedBy), true
	item.Protected, item.Sensitive = m.DeletionProtection.ValueBool(), m.Sensitive.ValueBool()
	for _, entry := range m.IgnoreFields {
		if key, pointer := splitIgnoredField(entry); key == "" || key == item.Key {
			item.IgnoreFields = append(item.IgnoreFields, pointer)
		}
	}
	return item
}

// text returns what the arguments ask for.
func (m *objectsModel) text() (bundle.Text, error) {
	text, err := bundle.Parse(m.YAML.ValueString(), m.Namespace.ValueString())
	if err != nil {
		return text, fmt.Errorf("in yaml, %w", err)
	}
	text.Items = kube.MapSlice(text.Items, m.complete)
	return text, nil
}

func (m *objectsModel) storedManifests() map[string]string {
	if m.Sensitive.ValueBool() {
		return m.SensitiveManifests
	}
	return m.Manifests
}

// parseManifest reads one that the provider has written.
func parseManifest(manifest string) *kube.Object {
	fields, _ := kube.ParseYAML[kube.Fields](manifest)
	return &kube.Object{Object: fields}
}

// items returns the objects in state.
func (m *objectsModel) items() (items []bundle.Item) {
	for _, key := range slices.Sorted(maps.Keys(m.Objects)) {
		if m.Objects[key] == nil {
			continue // A tainted create did not get to it.
		}
		target := m.Objects[key].AsTarget()
		item := bundle.Item{Key: key, Manifest: m.storedManifests()[key], Managed: lifecycle.Managed{UID: target.UID, Declared: target.New()}}
		if item.Manifest != "" {
			item.Declared = parseManifest(item.Manifest)
			item.Declared.SetNamespace(target.Namespace)
		}
		items = append(items, m.complete(item))
	}
	return items
}

// asRemoval is the change that destroys what m has.
func (m *objectsModel) asRemoval() bundle.Change {
	return bundle.Change{
		Holder: m.Holder.ValueString(), Prior: m.items(), Keep: m.Keep,
		Consent: lifecycle.Consent{AbandonManagedResources: m.Abandon.ValueBool(), DeleteContents: m.DeleteContents.ValueBool()},
	}
}

func changeOf(c engine.Change[objectsModel]) (change bundle.Change, skipped []string, err error) {
	m := c.Planned
	text, err := m.text()
	change = m.asRemoval()
	change.Prior, change.Desired = nil, text.Items
	change.Adopt, change.Waits = m.AdoptExisting.ValueBool(), m.WaitFor.ValueString() != engine.WaitNone
	if c.Prior != nil {
		change.Holder, change.Prior = c.Prior.Holder.ValueString(), c.Prior.items()
		change.Adopt = change.Adopt || c.Prior.YAML.IsNull() // Only an import has no text.
	}
	return change, text.Skipped, err
}

// specVersions gives ref.spec_version for each manifest that state has or that the change writes.
func specVersions(change bundle.Change, prior *objectsModel) map[string]types.Int64 {
	versions := map[string]types.Int64{}
	for _, item := range change.Prior {
		versions[item.Manifest] = prior.Objects[item.Key].SpecVersion
	}
	steps, _ := change.Steps()
	for _, step := range steps {
		if step.Prior == nil {
			continue
		}
		version := prior.Objects[step.Prior.Key].SpecVersion
		if !lifecycle.SameSpec(step.Prior.Declared, step.Declared) {
			version = types.Int64Value(version.ValueInt64() + 1)
		}
		versions[step.Manifest] = version
	}
	return versions
}

func (m *objectsModel) refTo(item bundle.Item, specVersions map[string]types.Int64) *engine.RefModel {
	ref := engine.RefTo(m.Cluster.ValueString(), item.Declared)
	ref.UID, ref.SpecVersion = tfschema.StringOrNull(string(item.UID)), specVersions[item.Manifest]
	return ref
}

func (m *objectsModel) record(outcome bundle.Outcome, specVersions map[string]types.Int64) {
	manifests := map[string]string{}
	m.Objects, m.Holder = map[string]*engine.RefModel{}, types.StringValue(outcome.Holder)
	for _, item := range outcome.Items {
		key := item.Key
		if m.Objects[key] != nil {
			// A change of namespace has failed halfway, and left two objects that the text calls by one key.
			key += "@" + item.Declared.GetNamespace()
		}
		if m.Objects[key] = m.refTo(item, specVersions); item.Manifest != "" {
			manifests[key] = item.Manifest
		}
	}
	m.Manifests, m.SensitiveManifests = manifests, nil
	if m.Sensitive.ValueBool() {
		m.Manifests, m.SensitiveManifests = nil, manifests
	}
}
