package acceptance

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// requestsOfARegisteredPlane is the most that an apply sends to the Space and the hub for one more plane. A wait that
// ends at its first look sends fewer. The plane's own API gets one request too, which kube's test of a probe pins.
var requestsOfARegisteredPlane = map[string]int{
	"host DRYRUN controlplanes/NAME": 1,
	// The name is free, the wait begins, the wait is over, and the registration finds the plane still ready.
	"host GET controlplanes/NAME": 4,
	// The create, and the removal of its mark.
	"host PATCH controlplanes/NAME": 2,
	// The wait for the connection secret, its confirmation, and the credential for the registration.
	"host GET secrets":        1,
	"host WATCH secrets":      1,
	"host GET secrets/NAME":   2,
	"hub GET configmaps/NAME": 1,
	"hub GET secrets/NAME":    1,
	"hub PATCH secrets/NAME":  2,
	"hub GET applicationsets": 1,
}

func TestRequestsOfAnApply(t *testing.T) {
	// A serial world has the hub to itself, so no set of another test adds to its waits.
	w := newSerialWorld(t)
	w.behave(sandbox.Behaviour{ReadyAfter: 300 * time.Millisecond})
	const planes = 5
	w.config(`resource "idp_spaces_control_plane" "this" {
	  count               = %[1]d
	  group               = "GROUP"
	  name                = "p${count.index}"
	  deletion_protection = false
	}
	resource "idp_argocd_bootstrap" "this" {
	  count   = %[1]d
	  cluster = idp_spaces_control_plane.this[count.index].id
	}`, planes).start("apply", "-parallelism=1").exits(0, "10 added")

	sent := map[string]int{}
	prefix, name := regexp.MustCompile(` /(api/v1|apis/[^/]+/[^/]+)/(namespaces/[^/]+/)?`), regexp.MustCompile(`/.+`)
	for server, proxy := range map[string]*sandbox.Proxy{"host": w.toHost, "hub": w.toHub} {
		for _, request := range proxy.Requests() {
			kind := "discovery"
			if prefix.MatchString(request) {
				kind = name.ReplaceAllString(prefix.ReplaceAllString(request, " "), "/NAME")
			}
			sent[server+" "+kind]++
		}
	}
	t.Log(sent)
	// Discovery and the shared watches are paid once, and a slow machine can make a wait look twice. Neither happens for each plane.
	const slack = planes - 1
	for _, kind := range slices.Sorted(maps.Keys(sent)) {
		if most := planes*requestsOfARegisteredPlane[kind] + slack; sent[kind] > most && !strings.HasSuffix(kind, "discovery") {
			t.Errorf("%d planes took %d requests of the kind %q, want at most %d", planes, sent[kind], kind, most)
		}
	}
	w.equal("the writes to the hub", sent["hub PATCH secrets/NAME"], 2*planes)
}
