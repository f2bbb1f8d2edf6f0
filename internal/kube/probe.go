package kube

import (
	"context"
	"net/http"
)

type probeKey struct{}

// AsProbe marks the Get of a Namespace as the only request that a cluster may be sent, which is not worth a discovery.
func AsProbe(ctx context.Context) context.Context { return context.WithValue(ctx, probeKey{}, true) }

// probe reads a Namespace from the path that it has in every cluster. It returns nil for any other request and after
// any failure, which the usual way, through discovery, explains better.
func (c *Client) probe(ctx context.Context, ref Ref) *Object {
	if _, discovered := c.kinds.Load(ref.Type); discovered || ref.Type != Namespace || ctx.Value(probeKey{}) == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(withRetryLimit(ctx, 0), requestTimeout)
	defer cancel()
	in := collection{servedKind: servedKind{Type: Namespace, plural: "namespaces"}}
	body, err := send(ctx, c.request(http.MethodGet, in).Name(ref.Name).MaxRetries(0))
	if err != nil {
		return nil
	}
	namespace, err := in.decodeObject(body, ref.Name)
	if err != nil {
		return nil
	}
	return namespace
}
