package lifecycle

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Terraform plans each resource by itself, so to it an object that moves between two is one deletion and one create.
// Claims lets the two plans of one run hear of each other. Between bundles the object then moves. Where that cannot
// be made safe, whichever plan comes second is refused.

const (
	// quietPeriod is how long a bundle that drops an object waits after the last sign of another plan.
	quietPeriod = 1500 * time.Millisecond
	// maxClaimWait ends that wait in a large configuration.
	maxClaimWait = 30 * time.Second
)

// Claims is shared by all operations of one Terraform run. Its zero value is ready to use.
type Claims struct {
	mu sync.Mutex
	// wanted and doomed say, for each object that a plan declares or deletes, whether that plan is a bundle's.
	wanted, doomed map[string]bool
	// busy counts the refreshes and plans that are under way, and lastEnd is when one last ended.
	busy    int
	lastEnd time.Time
	// applying is set once something is written. Terraform then plans again, and it is too late to refuse.
	applying bool
}

// Busy marks a refresh or a plan as under way, until the result is called.
func (c *Claims) Busy() (done func()) {
	c.addBusy(1)
	return func() { c.addBusy(-1) }
}

func (c *Claims) addBusy(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.busy += n
	c.lastEnd = time.Now()
}

// BeginApplying is called before each create, update and delete.
func (c *Claims) BeginApplying() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.applying = true
}

// Applying reports whether this run has begun to write, so that any plan from now on is Terraform's second.
func (c *Claims) Applying() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.applying
}

// awaitQuiet is called within Busy, and does not count as busy meanwhile.
func (c *Claims) awaitQuiet(ctx context.Context, enough func() bool) {
	c.addBusy(-1)
	defer c.addBusy(1)
	ctx, cancel := context.WithTimeout(ctx, maxClaimWait)
	defer cancel()
	for ticks := time.Tick(quietPeriod / 30); ; {
		c.mu.Lock()
		done := enough() || (c.busy == 0 && time.Since(c.lastEnd) >= quietPeriod)
		c.mu.Unlock()
		if done {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// claimKeys returns the names under which an object may be claimed. A plan cannot always tell that a kind has no
// namespace, so a claim also stands for the object of that name with none.
func (m Manager) claimKeys(ref clusters.Ref) []string {
	bare := ref
	bare.Namespace = ""
	return []string{m.reservationOf(ref), m.reservationOf(bare)}
}

func put(in *map[string]bool, key string, byBundle bool) {
	if *in == nil {
		*in = map[string]bool{}
	}
	(*in)[key] = byBundle
}

// Claim records that a plan has an object: a bundle's plan that adds it, or any plan of a resource for that one object.
func (m Manager) Claim(ref clusters.Ref, byBundle bool) error {
	keys, c := m.claimKeys(ref), m.Claims
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		put(&c.wanted, key, byBundle)
		if fromBundle, doomed := c.doomed[key]; doomed && (fromBundle || byBundle) && !c.applying {
			return unsafeMove(ref, fromBundle, byBundle)
		}
	}
	return nil
}

// IsClaimed reports whether a bundle of this run is adding the object.
func (m Manager) IsClaimed(ref clusters.Ref) bool {
	key := m.reservationOf(ref)
	m.Claims.mu.Lock()
	defer m.Claims.mu.Unlock()
	return m.Claims.wanted[key]
}

// PlanDeletion records that the plan of a resource for one object deletes it.
func (m Manager) PlanDeletion(ref clusters.Ref) error {
	key, c := m.reservationOf(ref), m.Claims
	c.mu.Lock()
	defer c.mu.Unlock()
	if put(&c.doomed, key, false); c.wanted[key] && !c.applying {
		return unsafeMove(ref, false, true)
	}
	return nil
}

// PlanBundleDeletion gives other plans time to claim the objects, and reports for each whether a bundle has.
func (m Manager) PlanBundleDeletion(ctx context.Context, refs []clusters.Ref) (moving []bool, err error) {
	keys, c := kube.MapSlice(refs, m.reservationOf), m.Claims
	c.awaitQuiet(ctx, func() bool {
		for _, key := range keys {
			if _, wanted := c.wanted[key]; !wanted {
				return false
			}
		}
		return true
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, key := range keys {
		byBundle, wanted := c.wanted[key]
		if wanted && !byBundle {
			return nil, unsafeMove(refs[i], true, false)
		}
		if moving = append(moving, wanted); !wanted {
			put(&c.doomed, key, true)
		}
	}
	return moving, nil
}

func unsafeMove(ref clusters.Ref, fromBundle, toBundle bool) error {
	remedy := "Add its key to the keep argument of the idp_objects that it leaves"
	switch {
	case !fromBundle:
		remedy = "Replace the resource that it leaves with a removed block that has destroy = false, and set adopt_existing = true on the idp_objects"
	case !toBundle:
		remedy += ", and import it into the other"
	}
	return fmt.Errorf("%s moves from one resource to another, and this run would delete it on the way. %s", ref, remedy)
}
