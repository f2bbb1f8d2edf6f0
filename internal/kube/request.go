package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// ErrNamespaced refuses a request for one object that lacks the namespace which its kind needs.
var ErrNamespaced = errors.New("a namespaced kind")

// collection is where the objects of one kind are: in one namespace, or in all if that is empty.
type collection struct {
	servedKind
	namespace string
}

// request starts a request for the collection.
func (c *Client) request(method string, in collection) *rest.Request {
	return c.rest.Verb(method).AbsPath(apiRoot(in.GroupKind().Group), in.APIVersion).
		NamespaceIfScoped(in.namespace, in.namespace != "").Resource(in.plural)
}

// send makes one attempt, and returns the body of a success.
func send(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.Do(ctx)
	body, err := result.Raw()
	if tooLarge, ok := errors.AsType[*TooLargeError](err); ok {
		return nil, tooLarge // client-go would add the advice to retry.
	}
	return body, withoutWebPage(result.Error())
}

func withoutWebPage(err error) error {
	failure, isStatus := errors.AsType[*apierrors.StatusError](err)
	if !isStatus || !apierrors.IsUnexpectedServerError(err) {
		return err
	}
	// client-go keeps the start of a body that is not a Status as the error's cause.
	for _, cause := range failure.Status().Details.Causes {
		if IsWebPage([]byte(cause.Message)) {
			return webPageError(failure.Status().Code)
		}
	}
	return err
}

// objectRequest is a request about one object.
type objectRequest struct {
	method      string
	ref         Ref
	params      map[string]string
	contentType string
	body        Fields
}

// writes is false for a dry run, and for a review, which has no name.
func (r objectRequest) writes() bool {
	return r.method != http.MethodGet && r.params["dryRun"] == "" && r.ref.Name != ""
}

// onObject sends a request with retries, and accepts only an answer about that object. A delete returns no object.
func (c *Client) onObject(ctx context.Context, r objectRequest) (*Object, error) {
	if c.Gateway && r.needsAPIServer() {
		return nil, StatusError(http.StatusNotImplemented, "this API is a gateway, which is sent no server-side apply and no dry run")
	}
	in, err := c.collectionOf(ctx, r.ref.Type, r.ref.Namespace)
	if err != nil {
		return nil, err
	}
	if in.namespaced && r.ref.Namespace == "" {
		return nil, fmt.Errorf("%s is %w: give the namespace of %q", r.ref.Kind, ErrNamespaced, r.ref.Name)
	}
	request, err := c.build(r, in)
	if err != nil {
		return nil, err
	}
	if c.BeforeWrite != nil && r.writes() {
		c.BeforeWrite()
	}
	obj, err := retry(ctx, func(ctx context.Context) (*Object, error) {
		body, err := send(ctx, request)
		switch {
		case err != nil:
			return nil, c.checkAgainstList(ctx, r, in, in.checkNotFound(err, r.ref.Name))
		case r.method == http.MethodDelete:
			return nil, in.checkDeleted(body, r.ref.Name)
		}
		return in.decodeObject(body, r.ref.Name)
	})
	if r.ref.Type == Secret && r.method != http.MethodGet {
		err = c.hideSecretValues(ctx, r, err)
	}
	return obj, c.failed(in.Type, err)
}

func (c *Client) build(r objectRequest, in collection) (*rest.Request, error) {
	request := c.request(r.method, in)
	if r.method != http.MethodPost {
		request.Name(r.ref.Name)
	}
	for name, value := range r.params {
		request.Param(name, value)
	}
	if r.body != nil {
		body, err := json.Marshal(r.body)
		if err != nil {
			return nil, fmt.Errorf("encoding a request for %s: %w", r.ref, err)
		}
		request.SetHeader("Content-Type", r.contentType).Body(body)
	}
	return request, nil
}

// hideSecretValues cleans the error of a write to a Secret. Admission sees the stored Secret as well as
// the request, so it can echo values that were not sent.
func (c *Client) hideSecretValues(ctx context.Context, r objectRequest, err error) error {
	if _, isStatus := errors.AsType[*apierrors.StatusError](err); !isStatus {
		return err
	}
	values := secretValues(r.body)
	// These classes are routine, and are decided before admission runs.
	if !slices.Contains([]Class{Gone, Conflict, Unsupported, Untrusted}, Classify(err)) {
		stored, readErr := c.Get(withRetryLimit(ctx, 0), r.ref)
		switch {
		case readErr == nil:
			values = append(values, secretValues(stored.Object)...)
		case Classify(readErr) != Gone && IsDenial(err):
			err = StatusError(http.StatusForbidden, "admission denied the request. Its reason is not shown, because it may quote "+
				"the stored Secret, which could not be read to check: run again, or see the API server's audit log")
		}
	}
	// Our own messages name the Secret anyway.
	values = slices.DeleteFunc(values, func(value string) bool { return value == r.ref.Name || value == r.ref.Namespace })
	return HideSecrets(err, values)
}

// failed is the last step for the error of a request about a kind.
func (c *Client) failed(t Type, err error) error {
	if Classify(err) == Transient && is404(err) {
		// The CRD may have been removed since discovery.
		c.kinds.Delete(t)
	}
	return c.explained(err)
}

func (c *Client) explained(err error) error {
	if err == nil || c.Explain == nil {
		return err
	}
	return c.Explain(err)
}
