package lifecycle

import (
	"encoding/json"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// maxRecordBytes leaves room for others, as all annotations of an object share 256 KiB.
const maxRecordBytes = 32 << 10

// writeRecord says which fields an unfinished write has set. State may never learn of that write, so
// without the record the next one could not tell those fields from another manager's. It is a released format.
type writeRecord struct {
	// Write is random, and tells one write from another.
	Write string `json:"write"`
	// Fields has the shape of the declared fields, and none of their values but the names of list items and finalizers.
	Fields kube.Fields `json:"fields,omitempty"`
}

// addRecord puts the record of the declared fields on desired. A Namespace gets none, as it may take no annotations.
func addRecord(desired *kube.Object, id string, declared *kube.Object) {
	if markField(desired) != "annotations" {
		return
	}
	record := writeRecord{Write: id, Fields: shapeOf(withoutIdentity(declared))}
	kube.SetList(record.Fields, declared.GetFinalizers(), "metadata", "finalizers")
	text, _ := json.Marshal(record) //nolint:errchkjson // A shape holds only maps, lists, strings and booleans.
	if len(text) > maxRecordBytes {
		text, _ = json.Marshal(writeRecord{Write: record.Write}) //nolint:errchkjson // As above.
	}
	mark(desired, UnfinishedWrite, string(text))
}

// recordOf returns the zero record for an object that has none.
func recordOf(live *kube.Object) (record writeRecord) {
	if text, present := markOf(live, UnfinishedWrite); !present || json.Unmarshal([]byte(text), &record) != nil {
		return writeRecord{}
	}
	return record
}

func withoutIdentity(obj *kube.Object) kube.Fields {
	return kube.MergePatch(obj.Object, kube.Fields{"apiVersion": nil, "kind": nil, "metadata": kube.Fields{"name": nil, "namespace": nil}})
}

func shapeOf(fields kube.Fields) kube.Fields {
	shape := kube.Fields{}
	for key, value := range fields {
		shape[key] = true
		if nested, isMap := value.(kube.Fields); isMap {
			shape[key] = shapeOf(nested)
		}
		kube.SetList(shape, kube.MapSlice(kube.Maps(fields, key), func(item kube.Fields) kube.Fields {
			itemShape := shapeOf(item)
			if name := nameOf(item); name != "" {
				itemShape["name"] = name
			}
			return itemShape
		}), key)
	}
	return shape
}

// unfinishedFields returns the shape of what an unfinished write has set on live, or nil.
func unfinishedFields(live *kube.Object) kube.Fields {
	if Settled(live) {
		return nil
	}
	if markField(live) == "annotations" {
		return recordOf(live).Fields
	}
	// All that we declare of a Namespace is its labels, and field ownership shows those.
	shape := kube.Fields{}
	owned := kube.FieldsOwnedBy(live, kube.FieldManager)
	for key := range live.GetLabels() {
		if owned.Has(fieldpath.MakePathOrDie("metadata", "labels", key)) && !strings.HasPrefix(key, MarkPrefix) {
			kube.Set(shape, true, "metadata", "labels", key)
		}
	}
	return shape
}

// valuesAt fills a shape with live's values.
func valuesAt(shape, live kube.Fields) kube.Fields {
	values := kube.Fields{}
	for key, below := range shape {
		nested, isMap := below.(kube.Fields)
		if liveNested := kube.Map(live, key); isMap && liveNested != nil {
			values[key] = valuesAt(nested, liveNested)
		} else if _, present := live[key]; present {
			copyRecorded(values, shape, live, key)
		}
	}
	return values
}

// copyRecorded copies a field from live. Finalizers are a set that others add to, so of them it takes those that shape names.
func copyRecorded(to, shape, live kube.Fields, key string) {
	names := kube.Strings(shape, key)
	if len(names) == 0 {
		to[key] = live[key]
		return
	}
	kube.SetList(to, slices.DeleteFunc(kube.Strings(live, key), func(name string) bool { return !slices.Contains(names, name) }), key)
}

// addUnfinished adds to declared the fields that it lacks and that an unfinished write has set, with their
// live values. The next write removes them, so a refresh has to report them for the plan to show that.
func addUnfinished(declared, shape, live kube.Fields) {
	for key, below := range shape {
		_, isDeclared := declared[key]
		switch nested, isMap := below.(kube.Fields); {
		case live[key] == nil:
		case isMap:
			mergeMap(declared, key, func(fields kube.Fields) { addUnfinished(fields, nested, kube.Map(live, key)) })
		case len(kube.Maps(shape, key)) > 0:
			kube.SetList(declared, withUnfinishedItems(kube.Maps(declared, key), kube.Maps(shape, key), kube.Maps(live, key)), key)
		case !isDeclared:
			copyRecorded(declared, shape, live, key)
		}
	}
}

func withUnfinishedItems(declared, shapes, live []kube.Fields) []kube.Fields {
	anyItem := func(int) bool { return true }
	declaredAt := pairItems(declared, live, anyItem)
	for i, at := range pairItems(shapes, live, anyItem) {
		if at < 0 {
			continue
		}
		own := slices.Index(declaredAt, at)
		if own < 0 {
			own = len(declared)
			declared = append(declared, kube.Fields{})
		}
		addUnfinished(declared[own], shapes[i], live[at])
	}
	return declared
}
