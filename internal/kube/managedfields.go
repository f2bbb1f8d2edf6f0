package kube

// FieldsOwnedBy merges the managedFields entries of the managers that match. Its keys are as the
// server writes them, such as "f:spec".
func FieldsOwnedBy(obj *Object, matches func(manager string) bool) Fields {
	owned := Fields{}
	for _, entry := range Maps(obj.Object, "metadata", "managedFields") {
		if matches(String(entry, "manager")) && String(entry, "subresource") == "" {
			owned = MergePatch(owned, Map(entry, "fieldsV1"))
		}
	}
	return owned
}
