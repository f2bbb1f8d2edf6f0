package engine

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

const memoryKey = "memory"

// memory is a resource's private state. Terraform passes it from a refresh to the plan, and from the
// plan to the apply. It is a released format.
type memory struct {
	// Server is where the object was last seen. State from before this field learns it at the next refresh.
	Server clusters.Address `json:"server,omitzero"`

	// Respellings says what the server made of the last write. State from before this field learns it at the next write.
	Respellings lifecycle.Respellings `json:"respellings,omitempty"`

	// Owners are the owner of the last write, or those that a refresh has found since.
	Owners []string `json:"owners,omitempty"`

	// MovedFrom is set from a moved block until a refresh has found that very object.
	MovedFrom *movedObject `json:"movedFrom,omitempty"`

	// The next two are what the last refresh found.

	// Elsewhere is set if the connection led to another server, and the object was kept in state all the same.
	Elsewhere *elsewhere `json:"elsewhere,omitempty"`
	// Deleting means that someone has deleted the object, and it is not gone yet.
	Deleting bool `json:"deleting,omitempty"`

	// The rest is set by a plan, and cleared by the next refresh.

	// InState and Protected go from Terraform's first plan of a replacement, which has the state, to its
	// second, which has only the private data.
	InState   bool `json:"inState,omitempty"`
	Protected bool `json:"protected,omitempty"`
	// Irreplaceable takes the same way. It says that Definition.Irreplaceable had an objection.
	Irreplaceable bool `json:"irreplaceable,omitempty"`
	// MovingAway is Operation.MovingAway.
	MovingAway []string `json:"movingAway,omitempty"`
	// Rewrite makes an update write although only local arguments change.
	Rewrite bool `json:"rewrite,omitempty"`
}

// privateState is the framework's type for private state, which it does not export.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func loadMemory(ctx context.Context, private privateState, diags *diag.Diagnostics) (m memory) {
	text, problems := private.GetKey(ctx, memoryKey)
	diags.Append(problems...)
	if len(text) > 0 {
		if err := json.Unmarshal(text, &m); err != nil {
			diags.AddError("Cannot read the resource's private state", tfschema.Sentence(err))
		}
	}
	return m
}

func (m *memory) save(ctx context.Context, private privateState, diags *diag.Diagnostics) {
	text, _ := json.Marshal(m) //nolint:errchkjson // Strings and booleans always encode.
	diags.Append(private.SetKey(ctx, memoryKey, text)...)
}
