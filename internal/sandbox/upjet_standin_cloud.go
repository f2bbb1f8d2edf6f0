package sandbox

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// CloudAccount is the cloud behind the Upjet stand-in. Its resources have fields under the CRD's names. The zero value is empty.
type CloudAccount struct {
	mu        sync.Mutex
	resources map[CloudID]kube.Fields
	writes    []string
}

// CloudID tells one resource from all others.
type CloudID struct{ Kind, Region, ID string }

// In is the address of the resource of this kind with that id.
func (k CloudKind) In(region, id string) CloudID { return CloudID{k.Kind, region, id} }

// Set makes or merge-patches a resource as someone other than Crossplane, so Writes leaves it out.
func (a *CloudAccount) Set(id CloudID, patch kube.Fields) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.store(id, kube.MergePatch(a.resources[id], patch))
}

// Get returns nil if there is no such resource. The caller must not change the result.
func (a *CloudAccount) Get(id CloudID) kube.Fields {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.resources[id]
}

// Writes lists what Crossplane has done, such as "create db-1", "update db-1: port size" and "delete db-1".
func (a *CloudAccount) Writes() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.writes)
}

// write records what Crossplane has done. It replaces each of arguments whole, and erases those that are nil.
func (a *CloudAccount) write(verb string, id CloudID, arguments kube.Fields) {
	a.mu.Lock()
	defer a.mu.Unlock()
	entry := verb + " " + id.ID
	if verb == "update" {
		entry += ": " + strings.Join(slices.Sorted(maps.Keys(arguments)), " ")
	}
	a.writes = append(a.writes, entry)
	kept := maps.Clone(a.resources[id])
	for name := range arguments {
		delete(kept, name)
	}
	a.store(id, kube.MergePatch(kept, arguments))
	if verb == "delete" {
		delete(a.resources, id)
	}
}

func (a *CloudAccount) store(id CloudID, fields kube.Fields) {
	if a.resources == nil {
		a.resources = map[CloudID]kube.Fields{}
	}
	a.resources[id] = kube.MergePatch(fields, kube.Fields{"id": id.ID, "region": id.Region, "arn": "arn:example:" + id.Region + ":" + id.ID})
}
