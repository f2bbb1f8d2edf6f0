package kube

import (
	"context"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Allowed implements Store.
func (c *Client) Allowed(ctx context.Context, verb, group, resource, namespace string) (bool, error) {
	ref := Type{"authorization.k8s.io/v1", "SelfSubjectAccessReview"}.Named("", "")
	review := ref.New()
	attributes := Fields{"verb": verb, "group": group, "resource": resource, "namespace": namespace}
	Set(review.Object, attributes, "spec", "resourceAttributes")
	answer, err := c.onObject(ctx, objectRequest{method: http.MethodPost, ref: ref, contentType: runtime.ContentTypeJSON, body: review.Object})
	return err == nil && Bool(answer.Object, "status", "allowed"), err
}

// DryRun implements Store.
func (c *Client) DryRun(ctx context.Context, obj *Object) error {
	request := applyRequest(obj)
	request.params["dryRun"] = metav1.DryRunAll
	_, err := c.onObject(ctx, request)
	return err
}

// IsDenial and IsSchemaError match on text, because the API server gives these errors no code or reason of their own.

// IsDenial reports whether a webhook or an admission policy refused a write. Those often answer
// 403, as RBAC does.
func IsDenial(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "denied the request") || strings.Contains(err.Error(), "denied request"))
}

// IsSchemaError reports whether an applied object has a field that its schema lacks, or one of
// the wrong type. The API server answers that with a 500.
func IsSchemaError(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
}

// IsEmptiedMap reports whether an apply was refused because it removes the last key of a map that stays. The server's
// merge leaves a null in that map's place, which a CRD's schema then refuses. A merge patch has no such fault.
func IsEmptiedMap(err error) bool {
	return apierrors.IsInvalid(err) && strings.Contains(err.Error(), `in body must be of type object: "null"`)
}

// IsInvalid reports whether an object failed validation.
func IsInvalid(err error) bool {
	return (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) && Classify(err) != Unsupported
}
