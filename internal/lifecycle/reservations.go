package lifecycle

import (
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
)

// NameReservations remembers what this Terraform run has begun to create. Without it, the second of two
// resources that name one object would take the first one's mark for its own unfinished create.
// Its zero value is ready to use.
type NameReservations struct {
	mu      sync.Mutex
	holders map[string]string
	// adopted holds the UID of each existing object that a create of this run has written over.
	adopted sync.Map
	// created counts the objects that this run has created.
	created atomic.Int64
}

// ReserveAll gives holder each key, unless another holder has one of them.
func (r *NameReservations) ReserveAll(holder string, keys ...string) bool {
	return r.reserve(holder, keys, true)
}

func (r *NameReservations) reserve(holder string, keys []string, again bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range keys {
		if current, taken := r.holders[key]; taken && (current != holder || !again) {
			return false
		}
	}
	if r.holders == nil {
		r.holders = map[string]string{}
	}
	for _, key := range keys {
		r.holders[key] = holder
	}
	return true
}

// Held reports whether anyone has reserved key.
func (r *NameReservations) Held(key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, held := r.holders[key]
	return held
}

// FreeAll frees the keys of holder.
func (r *NameReservations) FreeAll(holder string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.holders, func(_, current string) bool { return current == holder })
}

func (r *NameReservations) adopt(uid types.UID) { r.adopted.Store(uid, true) }

func (r *NameReservations) wasAdopted(uid types.UID) bool {
	_, adopted := r.adopted.Load(uid)
	return adopted && uid != ""
}

// reservationOf is the same for two names of one cluster, as when one cluster runs everything.
func (m Manager) reservationOf(ref clusters.Ref) string {
	return fmt.Sprint(m.Clusters.Canonical(ref.Cluster), " ", ref.GroupKind(), " ", ref.Namespace, " ", ref.Name)
}

// FreeName lets this run create ref again, once it has been deleted.
func (m Manager) FreeName(ref clusters.Ref) { m.Reservations.FreeAll(m.reservationOf(ref)) }

// ReserveOnce reports whether this run has not yet begun to create the thing called key.
func (m Manager) ReserveOnce(key string) bool {
	return m.Reservations.reserve(key, []string{key}, false)
}
