package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// part is what ONLY can pick.
type part struct {
	name string
	// counts are the sizes that it runs at, unless ONLY gives one.
	counts []int
	run    func(b *benchmark, ctx context.Context, count int) error
}

var parts = []part{
	{"wait", []int{31}, (*benchmark).waits},
	{"peer", []int{100}, (*benchmark).againstPeer},
	{"objects", []int{500}, (*benchmark).objects},
	{"fleet", []int{100, 1000}, (*benchmark).fleet},
}

// pickParts takes names such as "fleet", or "fleet-100" for one size. No name means every part.
func pickParts(names []string) ([]part, error) {
	if len(names) == 0 {
		return parts, nil
	}
	picked := make([]part, len(names))
	for i, text := range names {
		name, size, sized := strings.Cut(text, "-")
		count, err := strconv.Atoi(size)
		at := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		if at < 0 || (sized && (err != nil || count < 1)) {
			return nil, fmt.Errorf("the benchmark has no part %q: set ONLY to wait, peer, objects or fleet, or add a size as in fleet-100", text)
		}
		if picked[i] = parts[at]; sized {
			picked[i].counts = []int{count}
		}
	}
	return picked, nil
}

// distance is the round trip to a Space in another region.
const distance = 50 * time.Millisecond

func (c contender) distant() contender {
	c.name, c.roundTrip = fmt.Sprintf("%s, %d ms away", c.name, distance.Milliseconds()), distance
	return c
}

// floor has the replay provider run the same configuration. It must come after c, whose state it copies from.
func (c contender) floor() contender {
	c.name, c.config = "floor with our state", strings.Replace(c.config, `"idp-bridge/idp"`, `"idp-bridge/replay"`, 1)
	return c
}

func (b *benchmark) againstPeer(ctx context.Context, count int) error {
	each := contender{name: "idp, -parallelism=100", config: fmt.Sprintf(idpPlanes, "ready"), parallelism: 100}
	gated := contender{name: "idp, one selector gate", config: fmt.Sprintf(idpPlanes, "none") + selectorGate, parallelism: 10}
	peer := contender{name: "hashicorp/kubernetes, -parallelism=100", config: peerPlanes, parallelism: 100}
	title := fmt.Sprintf("%d control planes that each turn Ready after 10 s. Add those 10 s to a floor's apply.", count)
	return b.table(ctx, title, count, 10*time.Second, lifeColumns,
		each, each.distant(), each.floor(), contender{name: "bare floor", config: floorPlanes, parallelism: 100},
		gated, gated.distant(), peer, peer.distant())
}

func (b *benchmark) objects(ctx context.Context, count int) error {
	return b.table(ctx, fmt.Sprintf("One idp_objects with %d ConfigMaps, Services and Deployments.", count), count, 0,
		append([]column{{"first plan", []string{"plan"}}}, lifeColumns...), contender{name: "idp", config: manyObjects, parallelism: 10})
}

func (b *benchmark) fleet(ctx context.Context, count int) error {
	registered := contender{name: "idp", config: fmt.Sprintf(idpPlanes, "ready") + registrations, parallelism: 10}
	return b.table(ctx, fmt.Sprintf("%d control planes, Ready at once, each registered.", count), count, 0, lifeColumns,
		registered, registered.distant(), registered.floor(),
		contender{name: "bare floor", config: floorPlanes + floorRegistrations, parallelism: 10})
}
