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
	"math"

	"k8s.io/apimachinery/pkg/labels"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

var (
	errNotDeployed  = errors.New("has no deployed revision")
	errNotInRelease = errors.New("does not hold it")
)

// AppliedFields returns an object with the fields that the GitOps tool last applied. Its values may be placeholders.
func (Tracker) AppliedFields(ctx context.Context, view clusters.View, cluster string, live *kube.Object) (applied kube.Fields, err error) {
	switch {
	case trackedByFleet(live):
		applied, err = releasedByHelm(ctx, view, cluster, live)
	case appliedServerSide(live):
		applied, _ = fromFieldSet(kube.FieldsOwnedBy(live, kinds.ArgoCDFieldManager)).(kube.Fields)
	case utiljson.Unmarshal([]byte(kube.Annotation(live, kube.LastAppliedAnnotation)), &applied) != nil:
		err = errors.New("it has no record of what was applied, as after a sync with Replace=true")
	}
	// The server stores a Secret's stringData as data.
	if text := kube.Map(applied, "stringData"); text != nil {
		applied["data"] = kube.MergePatch(kube.Map(applied, "data"), text)
	}
	return applied, err
}

// fromFieldSet turns a set of owned fields into plain objects and lists. managedFields records no
// values except those that identify list items, so every other leaf is a lifecycle.Atomic.
func fromFieldSet(set *fieldpath.Set) any {
	var elements fieldpath.PathElementSet
	set.Members.Iterate(elements.Insert)
	set.Children.Iterate(elements.Insert)

	fields := kube.Fields{}
	var items []any
	elements.Iterate(func(element fieldpath.PathElement) {
		below := fromFieldSet(set.WithPrefix(element))
		switch {
		case element.FieldName != nil:
			fields[*element.FieldName] = below
		case element.Key != nil:
			keys := kube.Fields{}
			for _, key := range *element.Key {
				keys[key.Name] = unstructuredValue(key.Value)
			}
			owned, _ := below.(kube.Fields)
			items = append(items, kube.MergePatch(owned, keys))
		case element.Value != nil:
			items = append(items, unstructuredValue(*element.Value))
		}
	})
	switch {
	case items != nil:
		return items
	case len(fields) > 0:
		return fields
	}
	return lifecycle.Atomic{}
}

// unstructuredValue makes whole numbers int64, as they are in objects. fieldpath parses every number as a float.
func unstructuredValue(v value.Value) any {
	if v.IsFloat() && v.AsFloat() == math.Trunc(v.AsFloat()) {
		return int64(v.AsFloat())
	}
	return v.Unstructured()
}

// releasedByHelm reads the object from the Helm release that Fleet's agent made. managedFields is
// not enough, because Helm takes ownership only of the fields whose values it changes.
func releasedByHelm(ctx context.Context, view clusters.View, cluster string, live *kube.Object) (kube.Fields, error) {
	const maxRelease = 64 << 20
	name := kube.Annotation(live, kinds.HelmReleaseAnnotation)
	secrets, err := view.List(ctx, cluster, kube.Query{
		Type: kube.Secret, Namespace: kube.Annotation(live, "meta.helm.sh/release-namespace"),
		Labels: labels.Set{"owner": "helm", "name": name, "status": "deployed"}.String(),
	})
	if err != nil {
		return nil, err
	}
	if len(secrets) == 0 {
		return nil, fmt.Errorf("its Helm release %s %w", name, errNotDeployed)
	}
	if len(secrets) > 1 {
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
		sameNamespace := obj.GetNamespace() == "" || obj.GetNamespace() == live.GetNamespace()
		if obj.GetKind() == live.GetKind() && obj.GetName() == live.GetName() && sameNamespace {
			return obj.Object, nil
		}
	}
	return nil, fmt.Errorf("its Helm release %s %w", name, errNotInRelease)
}
