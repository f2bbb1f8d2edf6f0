package tfcrossplane

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// record is the mapping attribute. It lets state give the declared fields with neither from nor the CRD. It is a released format.
type record struct {
	Derived upjet.Mapping `json:"derived,omitzero"`
	// Rest holds the fields of an imported spec that no argument stands for, such as writeConnectionSecretToRef.
	Rest     kube.Fields `json:"rest,omitempty"`
	Declared kube.Fields `json:"declared,omitempty"`
	// Drifted holds the live values of the declared fields while they differ. Drift must not overwrite the only copy of the spec.
	Drifted kube.Fields `json:"drifted,omitempty"`
}

func parseRecord(text types.String) (r record, err error) {
	if text.ValueString() == "" {
		return r, nil
	}
	// This decoder keeps whole numbers as int64, as a cluster's objects have them.
	if err := kubejson.Unmarshal([]byte(text.ValueString()), &r); err != nil {
		return record{}, fmt.Errorf("its mapping in state cannot be read, so remove it from state and import it: %w", err)
	}
	return r, nil
}

// text puts each value on a line of its own and escapes no more than it must, so that a credential in a URL can be found.
func (r record) text() types.String {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	_ = encoder.Encode(r) //nolint:errchkjson // It holds only what JSON can.
	return types.StringValue(text.String())
}

func (r record) declaration() crossplane.Declaration {
	return crossplane.DeclarationOf(&kube.Object{Object: r.Declared})
}

// standing is the declaration as far as the live object still bears it out. A right to update that someone has taken away is
// granted anew, and one that someone has added was never proved. Nor was an external name that someone has set.
func (r record) standing() *crossplane.Declaration {
	d := r.declaration()
	if r.Drifted != nil && !crossplane.MayUpdate(&kube.Object{Object: r.Drifted}) {
		d.Control = crossplane.Observe
	}
	return &d
}

// declaring returns the record with d as its declaration, and no drift.
func (r record) declaring(d crossplane.Declaration) record {
	r.Declared, r.Drifted = d.Object().Object, nil
	for name, value := range r.Rest {
		kube.Set(r.Declared, value, "spec", name)
	}
	return r
}
