package clusters

import (
	"context"
	"maps"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// connectGateway is connect for the API of a Space. Its control planes are real API servers, and inherit none of this.
func (r *Registry) connectGateway(connection kube.Connection, inCloud bool) (*cluster, error) {
	connection.Gateway = true
	if inCloud {
		connection.Explain = explainingForbidden(spaceRights)
	}
	connected, err := r.connect(connection)
	if err == nil {
		connected.store = optionalGroupMarks{connected.store.(kube.Pager)} //nolint:forcetypeassert // connect makes a kube.Client.
	}
	return connected, err
}

// optionalGroupMarks repeats a refused write of a group without our marks. Those are labels, and Upbound
// does not say whether a group takes any but its own. A group has no wait that could fail, so it can do without.
type optionalGroupMarks struct{ kube.Pager }

func (s optionalGroupMarks) Create(ctx context.Context, obj *kube.Object) (*kube.Object, error) {
	return withMarksIfTaken(kube.RefOf(obj), obj.Object, func(fields kube.Fields) (*kube.Object, error) {
		return s.Pager.Create(ctx, &kube.Object{Object: fields})
	})
}

func (s optionalGroupMarks) Patch(ctx context.Context, ref kube.Ref, patch kube.Fields) (*kube.Object, error) {
	return withMarksIfTaken(ref, patch, func(fields kube.Fields) (*kube.Object, error) { return s.Pager.Patch(ctx, ref, fields) })
}

func withMarksIfTaken(ref kube.Ref, fields kube.Fields, write func(kube.Fields) (*kube.Object, error)) (*kube.Object, error) {
	written, err := write(fields)
	if class := kube.Classify(err); ref.Type != kube.Namespace || (class != kube.Fatal && class != kube.Forbidden) {
		return written, err
	}
	marked := kube.Map(fields, "metadata", "labels")
	labels := maps.Clone(marked)
	maps.DeleteFunc(labels, func(key string, _ any) bool { return strings.HasPrefix(key, kinds.MarkPrefix) })
	if len(labels) == len(marked) {
		return nil, err
	}
	unmarked, metadata := maps.Clone(fields), maps.Clone(kube.Map(fields, "metadata"))
	unmarked["metadata"], metadata["labels"] = metadata, labels
	return write(unmarked)
}
