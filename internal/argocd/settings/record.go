package settings

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

const recordPrefix = lifecycle.MarkPrefix + "settings."

// ownershipRecord is an annotation on argocd-cm, written in the same patch as the entries, so that no
// failure can separate what we added from the record of it. It is a released format.
type ownershipRecord struct {
	Owner    string       `json:"owner,omitempty"`
	Declared Settings     `json:"declared"`
	Owned    []ownedEntry `json:"held"`
	// Originals has the text of each shared key before we first rewrote it.
	Originals map[string]string `json:"originals,omitempty"`
}

// ownedEntry is an entry that the provider has set, with the value that destroy restores.
type ownedEntry struct {
	entryKey
	Previous string `json:"previous,omitempty"`
}

func recordsOf(configMap *kube.Object) (map[string]ownershipRecord, error) {
	records := map[string]ownershipRecord{}
	for key, text := range configMap.GetAnnotations() {
		if name, ours := strings.CutPrefix(key, recordPrefix); ours {
			var record ownershipRecord
			if err := json.Unmarshal([]byte(text), &record); err != nil {
				return nil, fmt.Errorf("the annotation %s on %s is damaged, so remove it: %w", key, argocd.SettingsConfigMap, err)
			}
			records[name] = record
		}
	}
	return records, nil
}

// isOurs reports whether a record is the one that state, which holds prior, stands for. Records have no UID,
// and the user may change the provider's owner at any time, so another owner alone does not rule it out.
func (r ownershipRecord) isOurs(m lifecycle.Manager, prior Settings) bool {
	if r.Owner == m.Owner || m.SameServer {
		return true
	}
	return canonical(r.Declared) == canonical(prior) && (r.Owner == "" || !m.OtherServer)
}

// Found is what the hub has of the settings with one name.
type Found struct {
	Presence lifecycle.Presence
	// Declared is what their record says.
	Declared Settings
	// InEffect names the entries that argocd-cm has now.
	InEffect []string
}

// Read finds the settings called name. prior is what state holds, and is nil for an import, which takes any owner's.
func Read(ctx context.Context, hub argocd.Hub, name string, prior *Settings) (Found, error) {
	live, err := hub.Lifecycle.Read(ctx, hub.SettingsRef(), "")
	if err != nil || live == nil {
		return Found{}, err
	}
	records, err := recordsOf(live)
	record, exists := records[name]
	switch {
	case err != nil || !exists:
		return Found{}, err
	case prior != nil && !record.isOurs(hub.Lifecycle, *prior):
		return Found{Presence: lifecycle.Namesake}, nil
	case prior != nil && record.Owner != hub.Lifecycle.Owner && record.Owner != "" && !hub.Lifecycle.SameServer:
		hub.Lifecycle.Warn("Argo CD settings have another owner", fmt.Sprintf(
			"The settings called %q were written by the owner %q. They are taken for this resource's, because they have the same content. "+
				"Unless you have changed the provider's owner, check that the connection leads to the right hub.", name, record.Owner))
	}
	found := Found{Presence: lifecycle.MatchedByName, Declared: record.Declared}
	if live.GetDeletionTimestamp() != nil {
		found.Presence = lifecycle.Deleting
	}
	found.InEffect, err = cmp.Or(prior, &record.Declared).inEffect(live)
	return found, err
}

// inEffect names the entries of s that the ConfigMap has.
func (s Settings) inEffect(configMap *kube.Object) ([]string, error) {
	entries, err := s.entries()
	data := kube.StringMap(configMap.Object, "data")
	maps.DeleteFunc(entries, func(key entryKey, value string) bool {
		// An entry in YAML that does not parse is not in effect. The update that follows reports the error.
		current, err := key.get(data)
		return err != nil || current != value
	})
	return namesOf(entries), err
}

// Write sets the entries of s as the settings called name, and restores the entries that they no longer declare.
// prior is what state holds, and is nil for a create.
func Write(ctx context.Context, hub argocd.Hub, name string, s Settings, prior *Settings) error {
	if prior == nil && !hub.Lifecycle.ReserveOnce("argocd settings "+name) {
		return fmt.Errorf("another resource in this configuration also has the settings called %q: give one of them another name", name)
	}
	configMap, err := provideConfigMap(ctx, hub)
	if err != nil {
		return err
	}
	if err := RefuseOperator(configMap); err != nil {
		return err
	}
	if err := edit(ctx, hub, name, &s, prior); err != nil {
		return err
	}
	err = confirm(ctx, hub, s, configMap)
	if _, undone := errors.AsType[*undoneError](err); undone && prior == nil {
		// The way on is to change the configuration, and a record with no state would refuse that.
		return errors.Join(err, edit(ctx, hub, name, nil, &s))
	}
	return err
}

// Remove restores every entry that the settings called name own, and removes their record. prior is what state holds.
func Remove(ctx context.Context, hub argocd.Hub, name string, prior Settings) error {
	hub.Lifecycle.Reservations.FreeAll("argocd settings " + name)
	return edit(ctx, hub, name, nil, &prior)
}

// edit patches argocd-cm. A nil s removes the settings, and a nil prior creates them.
func edit(ctx context.Context, hub argocd.Hub, name string, s, prior *Settings) error {
	var refusal error
	err := hub.Lifecycle.Edit(ctx, hub.SettingsRef(), "", func(live *kube.Object) kube.Fields {
		var patch kube.Fields
		patch, refusal = patchFor(live, hub.Lifecycle, name, s, prior)
		return patch
	})
	return cmp.Or(refusal, err)
}

func patchFor(live *kube.Object, m lifecycle.Manager, name string, s, prior *Settings) (kube.Fields, error) {
	records, err := recordsOf(live)
	if err != nil {
		return nil, err
	}
	old, exists := records[name]
	switch {
	case !exists:
	// A create whose reply was lost finds its own record on the next attempt, which is not a conflict.
	case prior == nil && (old.Owner != m.Owner || canonical(old.Declared) != canonical(s)):
		return nil, fmt.Errorf(
			"this hub already has other settings called %q: choose another name, or import them with that name as the id", name)
	case prior != nil && !old.isOurs(m, *prior):
		return nil, fmt.Errorf("the settings called %q on this hub are not the ones in state: their owner is %q. "+
			"Check that the connection leads to the right hub, and plan again with a refresh", name, old.Owner)
	}
	delete(records, name)
	before := kube.StringMap(live.Object, "data")
	data := map[string]string{}
	maps.Copy(data, before)

	next, err := old.replace(data, *cmp.Or(s, &Settings{}), records)
	if err != nil {
		return nil, err
	}
	next.Owner = m.Owner
	patch := dataPatch(before, data)
	if s == nil {
		kube.Set(patch, nil, "metadata", "annotations", recordPrefix+name)
	} else {
		kube.Set(patch, canonical(next), "metadata", "annotations", recordPrefix+name)
	}
	return patch, nil
}

// dataPatch is the merge patch that changes a ConfigMap's data from before to after.
func dataPatch(before, after map[string]string) kube.Fields {
	patch := kube.Fields{}
	for key := range before {
		if _, kept := after[key]; !kept {
			kube.Set(patch, nil, "data", key)
		}
	}
	for key, value := range after {
		if before[key] != value {
			kube.Set(patch, value, "data", key)
		}
	}
	return patch
}

// replace changes data from the entries that r owns to those that s declares, and returns the new record.
// After an error data is partly changed, and must not be written.
func (r ownershipRecord) replace(data map[string]string, s Settings, others map[string]ownershipRecord) (ownershipRecord, error) {
	wanted, err := s.entries()
	if err != nil {
		return ownershipRecord{}, err
	}
	if err := r.restoreUnwanted(data, wanted); err != nil {
		return ownershipRecord{}, err
	}
	next := ownershipRecord{Declared: s, Originals: map[string]string{}}
	maps.Copy(next.Originals, r.Originals)
	for _, key := range slices.SortedFunc(maps.Keys(wanted), func(a, b entryKey) int { return cmp.Compare(a.String(), b.String()) }) {
		if _, saved := next.Originals[key.Key]; !saved && key.Item != "" {
			next.Originals[key.Key] = data[key.Key]
		}
		entry, owned := r.find(key)
		if !owned {
			if entry, err = acquire(data, key, wanted[key], s.Overwrite, others); err != nil {
				return ownershipRecord{}, err
			}
		}
		if err := key.set(data, wanted[key]); err != nil {
			return ownershipRecord{}, err
		}
		next.Owned = append(next.Owned, entry)
	}
	return next, nil
}

// restoreUnwanted gives each owned entry that is not wanted its previous value.
func (r ownershipRecord) restoreUnwanted(data map[string]string, wanted map[entryKey]string) error {
	for _, entry := range r.Owned {
		if _, kept := wanted[entry.entryKey]; kept {
			continue
		}
		if err := entry.set(data, entry.Previous); err != nil {
			return err
		}
	}
	// A shared key that has its original content again also gets its original layout back.
	for key, original := range r.Originals {
		if original != "" && sameYAML(data[key], original) {
			data[key] = original
		}
	}
	return nil
}

func (r ownershipRecord) find(key entryKey) (ownedEntry, bool) {
	if i := slices.IndexFunc(r.Owned, func(entry ownedEntry) bool { return entry.entryKey == key }); i >= 0 {
		return r.Owned[i], true
	}
	return ownedEntry{}, false
}

// acquire checks that an entry may be set to value, and notes the value that it has now.
func acquire(data map[string]string, key entryKey, value string, overwrite bool, others map[string]ownershipRecord) (ownedEntry, error) {
	for name, other := range others {
		if _, theirs := other.find(key); theirs {
			return ownedEntry{}, fmt.Errorf("the settings called %q already hold %s: set it in one place", name, key)
		}
	}
	current, err := key.get(data)
	if err == nil && current != "" && current != value && !overwrite {
		err = fmt.Errorf(
			"%s already has another value for %s: remove it there, or set overwrite = true, with which destroy puts it back",
			argocd.SettingsConfigMap, key)
	}
	return ownedEntry{key, current}, err
}
