package upjet

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// Difference is one field whose values differ. A value is nil where the field is absent.
type Difference struct {
	Path           string
	Want, Observed any
	// Intended says that for_provider asks for the difference, so it is something to write and not a failure.
	Intended bool

	// keep is the for_provider that asks for the observed value.
	keep kube.Fields
}

// Differences are sorted by path.
type Differences []Difference

// Split divides the differences into those that fail a proof and those that for_provider asks for.
func (d Differences) Split() (unintended, intended Differences) {
	return d.where(func(one Difference) bool { return !one.Intended }), d.where(func(one Difference) bool { return one.Intended })
}

// Within keeps the differences at, under or above one of the paths.
func (d Differences) Within(paths []string) Differences {
	return d.where(func(one Difference) bool {
		return covered(one.Path, paths...) || slices.ContainsFunc(paths, func(path string) bool { return covered(path, one.Path) })
	})
}

func (d Differences) where(holds func(Difference) bool) Differences {
	var kept Differences
	for _, one := range d {
		if holds(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

// Unobserved keeps the differences in which the spec has a value and nothing is observed.
func (d Differences) Unobserved() Differences {
	return d.where(func(one Difference) bool { return one.Want != nil && one.Observed == nil })
}

// Paths lists the paths.
func (d Differences) Paths() []string {
	return kube.MapSlice(d, func(one Difference) string { return one.Path })
}

// Table renders aligned, indented columns under the headings "field", "Terraform" and "observed".
func (d Differences) Table() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprint(table, "  field\tTerraform\tobserved")
	for _, one := range d {
		want, observed := excerpts([]rune(cell(one.Want)), []rune(cell(one.Observed)))
		_, _ = fmt.Fprintf(table, "\n  %s\t%s\t%s", strings.Trim(toJSON(one.Path), `"`), want, observed)
	}
	_ = table.Flush() // A strings.Builder takes every write.
	return out.String()
}

func cell(value any) string {
	switch value {
	case nil:
		return "(absent)"
	case sensitive:
		return sensitive
	}
	// Once a URL is shortened, its credential can no longer be found.
	return redact.Text(toJSON(meaning(value)))
}

// excerpts shortens two long values to the part where they start to differ.
func excerpts(a, b []rune) (string, string) {
	const width, lead = 60, 20
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	cut := func(text []rune) string {
		before, after := "", ""
		if max(len(a), len(b)) > width && shared > lead {
			before, text = "...", text[shared-lead:]
		}
		if len(text) > width {
			after, text = "...", text[:width]
		}
		return before + string(text) + after
	}
	return cut(a), cut(b)
}

// Advice gives the ways on from the differences, with their HCL. hasFrom says that Terraform still has the original.
func (d Differences) Advice(hasFrom bool) string {
	var ignore []string
	keep := kube.Fields{}
	for _, one := range d {
		if one.Want != nil {
			ignore = append(ignore, one.Path)
		} else {
			keep = kube.MergePatch(keep, one.keep)
		}
	}
	advice := "If an observed value is right, put it in for_provider. If it is not, correct it in the cloud. Then apply again."
	if hasFrom {
		advice = "If the resource was changed outside Terraform, bring the two back in line with from set, and apply again."
	}
	if len(d.Unobserved()) > 0 {
		advice += " An absent field may also be a switch that only Terraform knows, which has to be ignored."
	}
	if len(ignore) > 0 {
		advice += "\n\nTo have Crossplane leave a field alone, add it to ignore:\n\n  ignore = " + toHCL(ignore)
	}
	if len(keep) > 0 {
		advice += "\n\nTaking over may erase a value that the spec lacks. To keep it, add it to for_provider:\n\n" +
			"  for_provider = yamlencode(" + toHCL(keep) + ")"
	}
	return advice
}
