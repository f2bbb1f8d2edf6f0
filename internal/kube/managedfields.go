package kube

import (
	"bytes"
	"encoding/json"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// FieldsOwnedBy returns the fields that a field manager owns according to obj's managedFields.
// It leaves out subresources, such as status, and any entry that cannot be parsed.
func FieldsOwnedBy(obj *Object, manager string) *fieldpath.Set {
	owned := fieldpath.NewSet()
	for _, entry := range Maps(obj.Object, "metadata", "managedFields") {
		if String(entry, "manager") != manager || String(entry, "subresource") != "" {
			continue
		}
		var fields fieldpath.Set
		encoded, err := json.Marshal(Map(entry, "fieldsV1"))
		if err == nil && fields.FromJSON(bytes.NewReader(encoded)) == nil {
			owned = owned.Union(&fields)
		}
	}
	return owned
}
