package kube

import (
	"context"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// needsAPIServer includes every dry run, because a gateway that ignored the parameter would make the write.
func (r objectRequest) needsAPIServer() bool {
	return r.contentType == string(types.ApplyPatchType) || r.params["dryRun"] != ""
}

// checkAgainstList makes a gateway's 404 Gone if a list that it serves lacks the object, or the object's namespace.
func (c *Client) checkAgainstList(ctx context.Context, r objectRequest, in collection, err error) error {
	if !c.Gateway || !is404(err) || Classify(err) != Transient {
		return err
	}
	if r.method != http.MethodPost {
		switch unlisted, listErr := c.isUnlisted(ctx, r.ref); {
		case unlisted:
			return NotFound(r.ref)
		case !is404(listErr):
			return err
		}
	}
	if namespace := Namespace.Named("", in.namespace); in.namespace != "" {
		if unlisted, _ := c.isUnlisted(ctx, namespace); unlisted {
			return NotFound(namespace)
		}
	}
	return err
}

// isUnlisted sends no field selector, which a gateway need not know.
func (c *Client) isUnlisted(ctx context.Context, ref Ref) (bool, error) {
	objects, _, err := c.List(ctx, Query{Type: ref.Type, Namespace: ref.Namespace})
	return err == nil && !slices.ContainsFunc(objects, func(obj *Object) bool { return obj.GetName() == ref.Name }), err
}

// refusesPatchType knows the Spaces gateway's refusal of an apply by its text, as its status code is not published.
// That serves a connection which does not show that it leads to a gateway.
func refusesPatchType(status metav1.Status) bool {
	const refusal = "Unsupported patch format"
	// client-go keeps a body that is not a Status as the error's cause.
	isRefusal := func(cause metav1.StatusCause) bool { return strings.HasPrefix(cause.Message, refusal) }
	return strings.HasPrefix(status.Message, refusal) || (status.Details != nil && slices.ContainsFunc(status.Details.Causes, isRefusal))
}
