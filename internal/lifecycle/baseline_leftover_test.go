package lifecycle_test

import (
	"strings"
	"testing"
)

// The server merges a list with keys, such as a Pod's hostAliases, so an apply cannot remove another manager's item.
func TestAnItemThatAnUpdateCouldNotRemoveIsReported(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		const withOthers = "{l: [{a: 1}, {b: 2}]}"
		r := &resource{fixture: f}
		o := r.write(f.declare("a", "{l: [{a: 1}]}"), nil, nil)
		f.Edit(ref, "data: "+withOthers)
		r.expectDrift("before the update", o, withOthers)

		f.storesAs("data: " + withOthers)
		r.write(o, new(f.declare("a", withOthers)), nil)
		f.equal("warned", strings.Contains(r.warnings, "data.l"), true)

		r.warnings = ""
		r.write(o, &o, nil)
		f.equal("warnings of the next update", r.warnings, "")
	})
}
