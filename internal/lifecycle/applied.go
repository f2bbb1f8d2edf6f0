package lifecycle

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"

// appliedFromGit returns an object with the fields that the GitOps tool last applied. Its values may be placeholders.
func appliedFromGit(ctx context.Context, view clusters.View, cluster string, live *kube.Object) (applied kube.Fields, err error) {
	switch {
	case trackedByFleet(live):
		applied, err = releasedByHelm(ctx, view, cluster, live)
	case appliedServerSide(live):
		applied, _ = fromFieldSet(kube.FieldsOwnedBy(live, isArgoCD)).(kube.Fields)
	case utiljson.Unmarshal([]byte(kube.Annotation(live, lastAppliedAnnotation)), &applied) != nil:
		err = errors.New("it has no record of what was applied, as after a sync with Replace=true")
	}
	// The server stores a Secret's stringData as data.
	if text := kube.Map(applied, "stringData"); text != nil {
		applied["data"] = kube.MergePatch(kube.Map(applied, "data"), text)
	}
	return applied, err
}

// whole stands for a value that is owned as one piece, whatever it holds.
type whole struct{}

// fromFieldSet turns managedFields' notation into plain objects and lists.
func fromFieldSet(set kube.Fields) any {
	fields := kube.Fields{}
	var items []any
	for key, below := range set {
		nested, _ := below.(kube.Fields)
		prefix, rest, _ := strings.Cut(key, ":")
		switch prefix {
		case "f":
			fields[rest] = fromFieldSet(nested)
		case "k", "v":
			var item any
			_ = utiljson.Unmarshal([]byte(rest), &item) // The server wrote it.
			owned, _ := fromFieldSet(nested).(kube.Fields)
			if keys, isObject := item.(kube.Fields); isObject {
				item = kube.MergePatch(owned, keys)
			}
			items = append(items, item)
		}
	}
	switch {
	case items != nil:
		return items
	case len(fields) > 0:
		return fields
	}
	return whole{}
}

// releasedByHelm reads the object from the Helm release that Fleet's agent made. managedFields would
// not do: Helm comes to own only the fields whose values it changes.
func releasedByHelm(ctx context.Context, view clusters.View, cluster string, live *kube.Object) (kube.Fields, error) {
	const maxRelease = 64 << 20
	name := kube.Annotation(live, helmNameAnnotation)
	secrets, err := view.List(ctx, cluster, kube.Query{
		Type: kube.Secret, Namespace: kube.Annotation(live, "meta.helm.sh/release-namespace"),
		Labels: labels.Set{"owner": "helm", "name": name, "status": "deployed"}.String(),
	})
	if err != nil {
		return nil, err
	} else if len(secrets) != 1 {
		return nil, fmt.Errorf("its Helm release %s has %d deployed revisions", name, len(secrets))
	}
	var release struct {
		Manifest string `json:"manifest"`
	}
	zipped, _ := base64.StdEncoding.DecodeString(kube.SecretValue(secrets[0], "release"))
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil || json.NewDecoder(io.LimitReader(reader, maxRelease)).Decode(&release) != nil {
		return nil, fmt.Errorf("its Helm release %s cannot be decoded", name)
	}
	// The error is dropped because it could quote a Secret in the release.
	objects, _ := kube.ParseDocuments(release.Manifest)
	for _, obj := range objects {
		if obj.GetKind() == live.GetKind() && obj.GetName() == live.GetName() && (obj.GetNamespace() == "" || obj.GetNamespace() == live.GetNamespace()) {
			return obj.Object, nil
		}
	}
	return nil, fmt.Errorf("its Helm release %s does not hold it", name)
}

// absentFields lists the declared fields that applied lacks.
func absentFields(declared *kube.Object, applied kube.Fields) []string {
	// The identity is in no field set, and a manifest may leave the namespace to its Application.
	identity := kube.Fields{"apiVersion": nil, "kind": nil, "metadata": kube.Fields{"name": nil, "namespace": nil}}
	return absent("", kube.MergePatch(declared.Object, identity), applied)
}

func absent(path string, declared, applied any) []string {
	if _, covered := applied.(whole); covered || isOmitted(declared) {
		return nil
	}
	var missing []string
	switch want := declared.(type) {
	case kube.Fields:
		have, _ := applied.(kube.Fields)
		for _, key := range slices.Sorted(maps.Keys(want)) {
			missing = append(missing, absent(strings.TrimPrefix(path+"."+key, "."), want[key], have[key])...)
		}
		// `automated: {prune: false}` has no field that matters, but its presence does.
		if have == nil && len(missing) == 0 && len(want) > 0 && slices.ContainsFunc(slices.Collect(maps.Values(want)), isOmitted) {
			return []string{path}
		}
	case []any:
		have, _ := applied.([]any)
		for i, item := range want {
			missing = append(missing, absentItem(fmt.Sprintf("%s[%d]", path, i), item, have)...)
		}
	default:
		if applied == nil {
			return []string{path}
		}
	}
	return missing
}

// absentItem compares with whichever item fits best, as Git may have them in another order.
func absentItem(path string, item any, have []any) []string {
	fields, isObject := item.(kube.Fields)
	best, found := []string{path}, false
	for _, other := range have {
		otherFields, _ := other.(kube.Fields)
		name, named := otherFields["name"].(string)
		if (!isObject && !reflect.DeepEqual(item, other)) || (named && fields["name"] != nil && fields["name"] != name) {
			continue
		}
		if missing := absent(path, item, other); !found || len(missing) < len(best) {
			best, found = missing, true
		}
	}
	return best
}
