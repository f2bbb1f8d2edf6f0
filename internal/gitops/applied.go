package gitops

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// AppliedFields returns an object with the fields that the GitOps tool last applied. Its values may be placeholders.
func (Tracker) AppliedFields(ctx context.Context, view clusters.View, cluster string, live *kube.Object) (applied kube.Fields, err error) {
	switch {
	case trackedByFleet(live):
		applied, err = releasedByHelm(ctx, view, cluster, live)
	case appliedServerSide(live):
		applied, _ = fromFieldSet(kube.FieldsOwnedBy(live, isArgoCD)).(kube.Fields)
	case utiljson.Unmarshal([]byte(kube.Annotation(live, kube.LastAppliedAnnotation)), &applied) != nil:
		err = errors.New("it has no record of what was applied, as after a sync with Replace=true")
	}
	// The server stores a Secret's stringData as data.
	if text := kube.Map(applied, "stringData"); text != nil {
		applied["data"] = kube.MergePatch(kube.Map(applied, "data"), text)
	}
	return applied, err
}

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
	return lifecycle.Atomic{}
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
