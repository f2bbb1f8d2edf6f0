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

// ownedEntry is a slot that we have set, and what destroy puts back.
type ownedEntry struct {
	entryKey
	Previous string `json:"previous,omitempty"`
}

func recordsOf(configMap *kube.Object) (map[string]ownershipRecord, error) {
	ledgers := map[string]ownershipRecord{}
	for key, text := range configMap.GetAnnotations() {
		if name, ours := strings.CutPrefix(key, recordPrefix); ours {
			var l ownershipRecord
			if err := json.Unmarshal([]byte(text), &l); err != nil {
				return nil, fmt.Errorf("the annotation %s on %s is damaged, so remove it: %w", key, argocd.SettingsConfigMap, err)
			}
			ledgers[name] = l
		}
	}
	return ledgers, nil
}

// ReadSettings returns what the settings called name declared, or nil if there are none, and the
// names of those entries of wanted that argocd-cm has now. A nil wanted stands for the declared ones.
func ReadSettings(ctx context.Context, hub argocd.Hub, name string, wanted *Settings) (declared *Settings, inEffect []string, err error) {
	live, err := hub.Lifecycle.Read(ctx, hub.SettingsRef(), "")
	if err != nil || live == nil {
		return nil, nil, err
	}
	ledgers, err := recordsOf(live)
	l, found := ledgers[name]
	if err != nil || !found {
		return nil, nil, err
	}
	slots, err := cmp.Or(wanted, &l.Declared).entries()
	data := kube.StringMap(live.Object, "data")
	return &l.Declared, namesOf(slots, func(at entryKey, value string) bool {
		current, _ := at.get(data) // What cannot be parsed is not in effect, and the update says why.
		return current == value
	}), err
}

// WriteSettings makes s the entries that name holds, and gives back those that it no longer has.
func WriteSettings(ctx context.Context, hub argocd.Hub, name string, s Settings, creating bool) error {
	if creating && !hub.Lifecycle.ReserveOnce("argocd settings "+name) {
		return fmt.Errorf("another resource in this configuration also has the settings called %q: give one of them another name", name)
	}
	if _, err := hub.Lifecycle.Await(ctx, hub.SettingsRef()); err != nil {
		return err
	}
	return editSettings(ctx, hub, name, &s, creating)
}

// RemoveSettings gives back every entry that name holds.
func RemoveSettings(ctx context.Context, hub argocd.Hub, name string) error {
	hub.Lifecycle.Reservations.FreeAll("argocd settings " + name)
	return editSettings(ctx, hub, name, nil, false)
}

func editSettings(ctx context.Context, hub argocd.Hub, name string, s *Settings, creating bool) error {
	var refusal error
	err := hub.Lifecycle.Edit(ctx, hub.SettingsRef(), "", func(live *kube.Object) kube.Fields {
		var patch kube.Fields
		patch, refusal = settingsPatch(hub, live, name, s, creating)
		return patch
	})
	return cmp.Or(refusal, err)
}

func settingsPatch(hub argocd.Hub, live *kube.Object, name string, s *Settings, creating bool) (kube.Fields, error) {
	ledgers, err := recordsOf(live)
	if err != nil {
		return nil, err
	}
	old, exists := ledgers[name]
	// A create finds its own ledger after a lost reply.
	if creating && exists && (old.Owner != hub.Lifecycle.Owner || canonical(old.Declared) != canonical(s)) {
		return nil, fmt.Errorf("this hub already has other settings called %q: choose another name, or import them with that name as the id", name)
	}
	delete(ledgers, name)
	before := kube.StringMap(live.Object, "data")
	data := map[string]string{}
	maps.Copy(data, before)

	next, err := old.replace(data, *cmp.Or(s, &Settings{}), ledgers)
	if err != nil {
		return nil, err
	}
	patch := kube.Fields{}
	kube.Set(patch, nil, "metadata", "annotations", recordPrefix+name)
	if next.Owner = hub.Lifecycle.Owner; s != nil {
		kube.Set(patch, canonical(next), "metadata", "annotations", recordPrefix+name)
	}
	for key := range before {
		if _, kept := data[key]; !kept {
			kube.Set(patch, nil, "data", key)
		}
	}
	for key, value := range data {
		if before[key] != value {
			kube.Set(patch, value, "data", key)
		}
	}
	return patch, nil
}

// replace changes data from what l holds to what s declares, and returns the new ledger.
func (l ownershipRecord) replace(data map[string]string, s Settings, others map[string]ownershipRecord) (ownershipRecord, error) {
	wanted, err := s.entries()
	if err != nil {
		return ownershipRecord{}, err
	}
	next := ownershipRecord{Declared: s, Originals: map[string]string{}}
	for _, h := range l.Owned {
		if _, kept := wanted[h.entryKey]; !kept {
			err = cmp.Or(err, h.set(data, h.Previous))
		}
	}
	for key, original := range l.Originals {
		if next.Originals[key] = original; original != "" && sameYAML(data[key], original) {
			data[key] = original
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(wanted), func(a, b entryKey) int { return cmp.Compare(a.String(), b.String()) }) {
		if _, saved := next.Originals[at.Key]; !saved && at.Item != "" {
			next.Originals[at.Key] = data[at.Key]
		}
		h, refusal := l.take(data, at, wanted[at], s.Overwrite, others)
		next.Owned, err = append(next.Owned, h), cmp.Or(err, refusal, at.set(data, wanted[at]))
	}
	return next, err
}

func (l ownershipRecord) holds(at entryKey) (ownedEntry, bool) {
	if i := slices.IndexFunc(l.Owned, func(h ownedEntry) bool { return h.entryKey == at }); i >= 0 {
		return l.Owned[i], true
	}
	return ownedEntry{}, false
}

func (l ownershipRecord) take(data map[string]string, at entryKey, value string, overwrite bool, others map[string]ownershipRecord) (ownedEntry, error) {
	if h, ours := l.holds(at); ours {
		return h, nil
	}
	for name, other := range others {
		if _, theirs := other.holds(at); theirs {
			return ownedEntry{}, fmt.Errorf("the settings called %q already hold %s: set it in one place", name, at)
		}
	}
	current, err := at.get(data)
	if err == nil && current != "" && current != value && !overwrite {
		err = fmt.Errorf("%s already has another value for %s: remove it there, or set overwrite = true, with which destroy puts it back", argocd.SettingsConfigMap, at)
	}
	return ownedEntry{at, current}, err
}
