// Package secretsync keeps a Secret's values equal to their source: a configuration, or chosen keys of another Secret.
package secretsync

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// copiedFrom tells a reader, and an import, where a Secret's values come from.
const copiedFrom = lifecycle.MarkPrefix + "copied-from"

// Copy is some keys of a Secret.
type Copy struct {
	From clusters.Ref
	// Keys maps each key of the copy to its key in the source.
	Keys map[string]string
}

// copyRecord is a released format.
type copyRecord struct {
	Cluster   string            `json:"cluster"`
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Keys      map[string]string `json:"keys"`
}

// Data reads the copy's data. A key that is missing or empty is a NotYet error, as Crossplane
// fills a connection secret key by key.
func (c Copy) Data(ctx context.Context, view clusters.View) (kube.Fields, error) {
	source, err := view.Get(ctx, c.From)
	if err != nil {
		return nil, err
	}
	data := kube.Fields{}
	for _, key := range slices.Sorted(maps.Keys(c.Keys)) {
		if data[key] = kube.String(source.Object, "data", c.Keys[key]); data[key] == "" {
			return nil, kube.NotYetf("the source has no value for %q yet; its keys are %q", c.Keys[key],
				slices.Sorted(maps.Keys(kube.Map(source.Object, "data"))))
		}
	}
	return data, nil
}

// Await is Data, once the source has every key.
func (c Copy) Await(ctx context.Context, waiter readiness.Waiter) (kube.Fields, error) {
	result, err := waiter.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		node := &readiness.Node{Ref: c.From, Verdict: readiness.ReadyVerdict()}
		if _, err := c.Data(ctx, view); kube.Classify(err) == kube.NotYet {
			node.Verdict = readiness.Waiting("not complete", err.Error())
		} else if err != nil {
			node.Verdict = readiness.FromError(err)
		}
		return node
	})
	if err != nil {
		return nil, err
	}
	return c.Data(ctx, result.View)
}

// Fill completes the copy's Secret.
func (c Copy) Fill(secret *kube.Object, data kube.Fields) {
	record, _ := json.Marshal(copyRecord{c.From.Cluster, c.From.Namespace, c.From.Name, c.Keys}) //nolint:errchkjson // Strings always encode.
	secret.Object["data"] = data
	kube.Annotate(secret, copiedFrom, string(record))
}

// CopiedFrom is the inverse of Fill.
func CopiedFrom(secret *kube.Object) (Copy, bool) {
	var r copyRecord
	err := json.Unmarshal([]byte(kube.Annotation(secret, copiedFrom)), &r)
	return Copy{From: clusters.Ref{Cluster: r.Cluster, Ref: kube.Secret.Named(r.Namespace, r.Name)}, Keys: r.Keys}, err == nil
}
