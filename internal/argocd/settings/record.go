package settings

import (
	"cmp"
	"context"
	"encoding/json"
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

// Read returns what the settings called name declared, or nil if the hub has no such settings. It also names
// the entries of wanted that argocd-cm has now. If wanted is nil, it checks the declared entries.
func Read(ctx context.Context, hub argocd.Hub, name string, wanted *Settings) (declared *Settings, inEffect []string, err error) {
	live, err := hub.Lifecycle.Read(ctx, hub.SettingsRef(), "")
	if err != nil || live == nil {
		return nil, nil, err
	}
	records, err := recordsOf(live)
	record, found := records[name]
	if err != nil || !found {
		return nil, nil, err
	}
	entries, err := cmp.Or(wanted, &record.Declared).entries()
	data := kube.StringMap(live.Object, "data")
	maps.DeleteFunc(entries, func(key entryKey, value string) bool {
		// An entry in YAML that does not parse is not in effect. The update that follows reports the error.
		current, err := key.get(data)
		return err != nil || current != value
	})
	return &record.Declared, namesOf(entries), err
}

// Write sets the entries of s as the settings called name, and restores the entries that they no longer declare.
func Write(ctx context.Context, hub argocd.Hub, name string, s Settings, creating bool) error {
	if creating && !hub.Lifecycle.ReserveOnce("argocd settings "+name) {
		return fmt.Errorf("another resource in this configuration also has the settings called %q: give one of them another name", name)
	}
	if _, err := hub.Lifecycle.Await(ctx, hub.SettingsRef()); err != nil {
		return err
	}
	return edit(ctx, hub, name, &s, creating)
}

// Remove restores every entry that the settings called name own, and removes their record.
func Remove(ctx context.Context, hub argocd.Hub, name string) error {
	hub.Lifecycle.Reservations.FreeAll("argocd settings " + name)
	return edit(ctx, hub, name, nil, false)
}

// edit patches argocd-cm. A nil s removes the settings.
func edit(ctx context.Context, hub argocd.Hub, name string, s *Settings, creating bool) error {
	var refusal error
	err := hub.Lifecycle.Edit(ctx, hub.SettingsRef(), "", func(live *kube.Object) kube.Fields {
		var patch kube.Fields
		patch, refusal = patchFor(live, hub.Lifecycle.Owner, name, s, creating)
		return patch
	})
	return cmp.Or(refusal, err)
}

func patchFor(live *kube.Object, owner, name string, s *Settings, creating bool) (kube.Fields, error) {
	records, err := recordsOf(live)
	if err != nil {
		return nil, err
	}
	old, exists := records[name]
	// A create whose reply was lost finds its own record on the next attempt, which is not a conflict.
	if creating && exists && (old.Owner != owner || canonical(old.Declared) != canonical(s)) {
		return nil, fmt.Errorf(
			"this hub already has other settings called %q: choose another name, or import them with that name as the id", name)
	}
	delete(records, name)
	before := kube.StringMap(live.Object, "data")
	data := map[string]string{}
	maps.Copy(data, before)

	next, err := old.replace(data, *cmp.Or(s, &Settings{}), records)
	if err != nil {
		return nil, err
	}
	next.Owner = owner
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
