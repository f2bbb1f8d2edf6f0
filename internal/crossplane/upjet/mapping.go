package upjet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Mapping is what is derived from a Terraform object. It holds no secret, and survives encoding/json unchanged.
// The zero value is that of a resource with no `from`. It is kept in state, so its JSON names cannot change.
type Mapping struct {
	ID           string `json:"id,omitempty"`
	ExternalName string `json:"externalName,omitempty"`
	// Guesses are other external names to try if ExternalName proves wrong, the likeliest first.
	Guesses []string `json:"guesses,omitempty"`
	// NamingArgument is the argument that became the external name, if one did.
	NamingArgument string `json:"namingArgument,omitempty"`
	// IDArgument takes its place where the argument equals the id, and the external name is only a part of that.
	IDArgument  string      `json:"idArgument,omitempty"`
	ForProvider kube.Fields `json:"forProvider,omitempty"`
	// Secrets are the paths of the sensitive arguments that have values, or write-only ones that seem to.
	Secrets  []string   `json:"secrets,omitempty"`
	Unplaced []Unplaced `json:"unplaced,omitempty"`

	// Spare are the paths that the CRD lacks and that need no acknowledgement, which unmanaged may name all the same.
	Spare []string `json:"spare,omitempty"`
	// Spellings has Terraform's name for each name in the CRD from which it does not follow.
	Spellings map[string]string `json:"spellings,omitempty"`
	// Singles are the blocks that are objects in Terraform too, as paths without indexes.
	Singles []string `json:"singles,omitempty"`
	// Imported says that the source was a managed resource, so Terraform's other attributes are not known.
	Imported bool `json:"imported,omitempty"`
}

// UnmarshalJSON keeps whole numbers whole.
func (m *Mapping) UnmarshalJSON(data []byte) error {
	type stored Mapping
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode((*stored)(m)); err != nil {
		return err
	}
	if m.ForProvider != nil {
		m.ForProvider = plainFields(m.ForProvider)
	}
	return nil
}

// Unplaced is a value that has no place in the spec. The value itself is not kept.
type Unplaced struct {
	Path   string `json:"path"`
	Reason Reason `json:"reason"`
}

// Reason says why a value has no place.
type Reason string

// The reasons. Doubtful is for a value that is in status only, and may be an output or an argument.
const (
	NotInKind  Reason = "not-in-kind"
	StatusOnly Reason = "status-only"
	Doubtful   Reason = "doubtful"
	WrongType  Reason = "wrong-type"
	Expression Reason = "expression"
	InClear    Reason = "in-clear"
	WriteOnly  Reason = "write-only"
)

// SecretValue is what Terraform holds for a sensitive argument. It is for comparing in memory, and prints as "(sensitive)".
type SecretValue struct {
	// Items has one value for each of SecretRef.Sources, in order. For a whole Secret, Entries has its keys instead.
	Items   []string          `json:"-"`
	Entries map[string]string `json:"-"`
}

const sensitive = "(sensitive)"

// Format hides the value from every verb of fmt.
func (SecretValue) Format(out fmt.State, _ rune) { _, _ = out.Write([]byte(sensitive)) }

// Map derives a Mapping from a Terraform object whose values are all known. Numbers may be int64, float64 or json.Number.
// It fails only if from has no id.
func (k *Kind) Map(from kube.Fields) (Mapping, error) {
	w := k.walk(from)
	if w.ID == "" {
		return Mapping{}, errors.New("it has no id. Give the whole resource, as in from = aws_s3_bucket.logs, " +
			"and one instance of it if it has count or for_each")
	}
	return w.Mapping, nil
}

// SecretValues returns the values of from's sensitive arguments by path. Write-only arguments have none.
func (k *Kind) SecretValues(from kube.Fields) map[string]SecretValue { return k.walk(from).secrets }
