package upjet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// commonNames are in so many types that sharing them says nothing.
var commonNames = []string{"arn", "id", "project", "region", "tags", "tags_all", "timeouts"}

// overlap counts the telling attributes of a Terraform object and of a kind.
type overlap struct {
	shared, ofKind             int
	sharedArguments, arguments int
	// missing are the object's attributes that the kind lacks.
	missing []string
}

func (k *Kind) overlap(from kube.Fields) overlap {
	var o overlap
	naming := k.namingArgument(from, kube.String(from, "id"))
	matched := map[*field]bool{}
	for _, name := range keysOf(from) {
		if f := cmp.Or(k.root.secretFor(name), k.root.child(name)); f != nil {
			matched[f] = true
		} else if !slices.Contains(commonNames, name) && name != naming && name != naming+"_prefix" {
			o.missing = append(o.missing, name)
		}
	}
	for name, f := range k.root.fields {
		if slices.Contains(commonNames, snakeCase(name)) || !f.inStatus && !f.isSecretRef() && !matched[f] {
			continue
		}
		o.ofKind++
		if f.inSpec {
			o.arguments++
		}
		if matched[f] {
			o.shared++
			if f.inSpec {
				o.sharedArguments++
			}
		}
	}
	return o
}

// fits wants two thirds of either side, since one may be of a much later release than the other.
func (o overlap) fits() bool {
	if o.ofKind == 0 {
		return len(o.missing) <= 2
	}
	mostOfOneSide := 3*o.shared >= 2*min(o.ofKind, o.shared+len(o.missing))
	return mostOfOneSide && (o.sharedArguments > 0 || o.arguments == 0 || o.shared+len(o.missing) == 0)
}

func (o overlap) score() float64 {
	return float64(2*o.shared) / float64(max(o.ofKind+o.shared+len(o.missing), 1))
}

// Fits returns an error if from is not the kind's Terraform resource. Map does not call it.
func (k *Kind) Fits(from kube.Fields) error {
	o := k.overlap(from)
	switch {
	case o.fits():
		return nil
	case len(o.missing) == 0:
		return fmt.Errorf("%s does not fit from, which has none of its arguments", k)
	}
	return fmt.Errorf("%s does not fit from: it lacks %d of the resource's attributes, such as %s, and shares only %d of its own %d",
		k, len(o.missing), strings.Join(o.missing[:min(len(o.missing), 4)], ", "), o.shared, o.ofKind)
}

// Suggest returns up to three of the kinds that fit from, the best first.
func Suggest(from kube.Fields, kinds []*Kind) []*Kind {
	scores := map[*Kind]float64{}
	var fitting []*Kind
	for _, k := range kinds {
		if o := k.overlap(from); o.fits() && o.shared > 0 {
			fitting, scores[k] = append(fitting, k), o.score()
		}
	}
	slices.SortFunc(fitting, func(a, b *Kind) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a.String(), b.String()))
	})
	return fitting[:min(len(fitting), 3)]
}
