package lifecycle

import (
	"fmt"
	"maps"
	"sync"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
)

// Claims remembers what this Terraform run has begun to create. Without it, the second of two
// resources that name one object would take the first one's mark for its own unfinished create.
// Its zero value is ready to use.
type Claims struct {
	mu      sync.Mutex
	holders map[string]string
}

// TakeAll gives holder each key, unless another holder has one of them.
func (c *Claims) TakeAll(holder string, keys ...string) bool {
	return c.take(holder, keys, true)
}

func (c *Claims) take(holder string, keys []string, again bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		if current, taken := c.holders[key]; taken && (current != holder || !again) {
			return false
		}
	}
	if c.holders == nil {
		c.holders = map[string]string{}
	}
	for _, key := range keys {
		c.holders[key] = holder
	}
	return true
}

// ReleaseAll frees the keys of holder.
func (c *Claims) ReleaseAll(holder string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.holders, func(_, current string) bool { return current == holder })
}

func claimOf(ref clusters.Ref) string {
	return fmt.Sprint(ref.Cluster, " ", ref.GroupKind(), " ", ref.Namespace, " ", ref.Name)
}

// Release lets this run create ref again, once it has been deleted.
func (m Manager) Release(ref clusters.Ref) { m.Claims.ReleaseAll(claimOf(ref)) }

// Claim reports whether this run has not yet begun to create the thing called key.
func (m Manager) Claim(key string) bool { return m.Claims.take(key, []string{key}, false) }
