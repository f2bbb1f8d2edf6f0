package lifecycle

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// An apply removes only fields that we alone own. So when an edit chooses another of several alternatives, the old one
// stays if the server defaulted it or the object was imported, and the server refuses the two together: a Deployment's
// rollingUpdate beside type Recreate, or two sources of one volume. We then take the old field over, and apply again.

// place is one map of an object, in each version of that object.
type place struct {
	sent, prior, live kube.Fields
	owners            ownership
	// path leads to it in managedFields notation.
	path []string
}

// displacedFields returns the paths, in managedFields notation, of the fields that sent displaces. It is empty unless
// those explain the whole of the server's refusal. prior may be nil.
func displacedFields(refusal error, sent, prior, live *kube.Object) (paths [][]string) {
	var status apierrors.APIStatus
	if !apierrors.IsInvalid(refusal) || !errors.As(refusal, &status) || status.Status().Details == nil {
		return nil
	}
	root := place{sent: sent.Object, live: live.Object, owners: ownershipOf(live)}
	if prior != nil {
		root.prior = prior.Object
	}
	for _, cause := range status.Status().Details.Causes {
		steps := strings.Split(cause.Field, ".")
		parent := root
		for _, step := range steps[:len(steps)-1] {
			parent = parent.below(step)
		}
		keys := parent.displaced(steps[len(steps)-1], cause.Message)
		// A volume that is refused is also reported as not found by each of its mounts.
		if len(keys) == 0 && cause.Type != metav1.CauseTypeFieldValueNotFound {
			return nil
		}
		for _, key := range keys {
			paths = append(paths, append(slices.Clip(parent.path), "f:"+key))
		}
	}
	return paths
}

// below follows one step of a path in the server's message, such as spec or volumes[0]. It is zero if that leads nowhere.
func (p place) below(step string) place {
	key, index, isItem := strings.Cut(strings.TrimSuffix(step, "]"), "[")
	owners, path := p.owners.at("f:"+key), append(slices.Clip(p.path), "f:"+key)
	if !isItem {
		return place{kube.Map(p.sent, key), kube.Map(p.prior, key), kube.Map(p.live, key), owners, path}
	}
	sent := kube.Maps(p.sent, key)
	i, err := strconv.Atoi(index)
	if err != nil || i < 0 || i >= len(sent) {
		return place{}
	}
	counterpart := func(fields kube.Fields) kube.Fields {
		items := kube.Maps(fields, key)
		if at := pairItems(sent, items, func(int) bool { return true })[i]; at >= 0 {
			return items[at]
		}
		return nil
	}
	live := counterpart(p.live)
	itemKey := owners.keyOf(live)
	if itemKey == "" {
		return place{} // The list is atomic, so the apply has replaced the whole item.
	}
	return place{sent[i], counterpart(p.prior), live, owners.at(itemKey), append(path, itemKey)}
}

// displaced returns the keys that have to go, given the server's objection to one key.
func (p place) displaced(key, objection string) []string {
	if p.sent == nil || p.live == nil || contains(p.live, p.sent) {
		return nil // Our edit is not what the server objects to.
	}
	isDefault := func(key string) bool { return p.owners.at("f:"+key).anyone == nil }
	lingers := func(key string) bool {
		return p.sent[key] == nil && p.live[key] != nil && (isDefault(key) || p.owners.at("f:"+key).others != nil)
	}
	// Another manager's field goes only if the plan has shown that, or if it belongs to a type that we are changing.
	changesType := p.sent["type"] != nil && !reflect.DeepEqual(p.sent["type"], p.live["type"])
	if lingers(key) && (isDefault(key) || p.prior[key] != nil || changesType) {
		return []string{key}
	}
	// Of two alternatives, the server may name the new one.
	excludes := strings.Contains(objection, "may not specify more than") || strings.Contains(objection, "may not be specified when")
	if !excludes || p.sent[key] == nil || p.live[key] != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.live)), func(other string) bool {
		return !lingers(other) || (p.prior[other] == nil && (!isDefault(other) || !kube.IsHollow(p.live[other])))
	})
}

// soleOwnership is the patch that makes our apply the only owner of some fields. It changes no value.
func soleOwnership(live *kube.Object, paths [][]string) (kube.Fields, error) {
	notation := kube.Fields{}
	for _, path := range paths {
		kube.Set(notation, kube.Fields{}, path...)
	}
	taken, err := fieldSet(notation)
	if err != nil {
		return nil, err
	}
	entries := kube.Maps(live.DeepCopy().Object, "metadata", "managedFields")
	isOurs := func(entry kube.Fields) bool {
		return entry["manager"] == kube.FieldManager && entry["operation"] == "Apply"
	}
	if !slices.ContainsFunc(entries, isOurs) {
		entries = append(entries, kube.Fields{
			"manager": kube.FieldManager, "operation": "Apply", "apiVersion": live.GetAPIVersion(), "fieldsType": "FieldsV1", "fieldsV1": kube.Fields{},
		})
	}
	for _, entry := range entries {
		owned, err := fieldSet(kube.Map(entry, "fieldsV1"))
		if err != nil {
			return nil, err
		}
		if owned = owned.RecursiveDifference(taken); isOurs(entry) {
			owned = owned.Union(taken)
		}
		if entry["fieldsV1"], err = notationOf(owned); err != nil {
			return nil, err
		}
	}
	patch := kube.Fields{"metadata": kube.Fields{"uid": string(live.GetUID()), "resourceVersion": live.GetResourceVersion()}}
	kube.SetList(patch, entries, "metadata", "managedFields")
	return patch, nil
}

func fieldSet(notation kube.Fields) (*fieldpath.Set, error) {
	text, err := json.Marshal(notation)
	if err != nil {
		return nil, err
	}
	set := fieldpath.NewSet()
	return set, set.FromJSON(bytes.NewReader(text))
}

func notationOf(set *fieldpath.Set) (notation kube.Fields, err error) {
	text, err := set.ToJSON()
	if err == nil {
		err = json.Unmarshal(text, &notation)
	}
	return notation, err
}

// applyDisplacing is an apply over live that also removes the fields which desired displaces.
func applyDisplacing(ctx context.Context, store kube.Store, desired, prior, live *kube.Object) (*kube.Object, error) {
	written, err := store.Apply(ctx, desired)
	paths := displacedFields(err, desired, prior, live)
	if len(paths) == 0 {
		return written, err
	}
	patch, err := soleOwnership(live, paths)
	if err != nil {
		return nil, err
	}
	owned, err := store.Patch(ctx, kube.RefOf(desired), patch)
	if err != nil {
		return nil, err
	}
	desired.SetResourceVersion(owned.GetResourceVersion())
	return store.Apply(ctx, desired)
}
