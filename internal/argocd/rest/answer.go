package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// A gateway in front of Argo CD answers requests too. This file decides whether a response is
// Argo CD's own word about what was asked.

// The gRPC codes in the body of an error.
const (
	// grpcUnknown is the code of an error that Argo CD passes on from elsewhere.
	grpcUnknown  = 2
	grpcNotFound = 5
)

const checkAddress = "check server_addr, plain_text and grpc_web_root_path, and any gateway in front of Argo CD"

// namespaceNotServed matches Argo CD's refusal of an Application or a set outside its namespaces, which has no code of its own.
var namespaceNotServed = regexp.MustCompile(`namespace '[^']*' is not permitted$`)

// unexpected is the error for a success that is not what was asked for. It quotes nothing of the body.
func (c *Client) unexpected(wanted string) error {
	return c.notArgoCD("with something other than " + wanted)
}

func (c *Client) notArgoCD(how string) error {
	return &kube.UnexpectedAnswerError{Reason: fmt.Sprintf("%s answers %s, and not as Argo CD's API does: %s", c.base, how, checkAddress)}
}

// interpret decodes a response. It turns a failure into the error that a Kubernetes API would give, for
// kube.Classify. No error from here is Gone, as that depends on which object was asked for.
func (c *Client) interpret(method string, resp *http.Response, text []byte) (kube.Fields, error) {
	var answer kube.Fields
	isJSON := utiljson.Unmarshal(text, &answer) == nil && answer != nil
	code := resp.StatusCode
	message := kube.String(answer, "message")
	var reason metav1.StatusReason
	switch {
	case code == http.StatusOK && isJSON:
		return answer, nil
	case code == http.StatusNotFound && kube.Int(answer, "code") == grpcNotFound:
		reason = metav1.StatusReasonNotFound
	case code < http.StatusBadRequest, code == http.StatusNotFound, code == http.StatusForbidden && kube.IsWebPage(text):
		return nil, c.notArgoCD(resp.Status)
	case !isJSON && (code == http.StatusBadRequest || code == http.StatusMethodNotAllowed):
		return nil, c.notArgoCD(resp.Status)
	case code == http.StatusBadRequest && strings.Contains(message, "spec is different"):
		// Argo CD answers 400, not 409, to a create of an object that exists.
		code = http.StatusConflict
	case code == http.StatusInternalServerError && namespaceNotServed.MatchString(message):
		code = http.StatusUnprocessableEntity
		message += ": add it to application.namespaces in argocd-cmd-params-cm and restart argocd-server, or check the namespace"
	case code == http.StatusInternalServerError && method != http.MethodGet && kube.Int(answer, "code") == grpcUnknown:
		// Argo CD itself is up, but could not reach the cluster or repository in the request. Waiting will not fix that.
		code = http.StatusUnprocessableEntity
	}
	return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: int32(code), Reason: reason, Message: "Argo CD: " + cmp.Or(message, resp.Status),
	}}
}

// object sends a request whose answer is one Kubernetes object, and accepts no other than ref.
func (c *Client) object(ctx context.Context, ref kube.Ref, method, path string, body kube.Fields) (*kube.Object, error) {
	answer, err := c.call(ctx, method, path, body)
	switch {
	case saysNotFound(err, ref):
		return nil, kube.NotFound(ref)
	case err != nil:
		return nil, err
	case !isObject(answer, ref):
		return nil, c.unexpected(ref.String())
	}
	return withType(ref.Type, answer), nil
}

// saysNotFound requires the object's name as well as the code, which any gRPC gateway sends for a path that it lacks.
func saysNotFound(err error, ref kube.Ref) bool {
	failure, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus && failure.Status().Reason == metav1.StatusReasonNotFound &&
		strings.Contains(failure.Status().Message, strconv.Quote(ref.Name)+" not found")
}

// hasKind allows for the API leaving the kind out of most responses.
func hasKind(fields kube.Fields, kind string) bool {
	return fields["kind"] == nil || kube.String(fields, "kind") == kind
}

func isObject(fields kube.Fields, ref kube.Ref) bool {
	// A project is always in Argo CD's own namespace, and is asked for by name alone.
	inNamespace := ref.Type == kinds.AppProject || ref.Namespace == "" || kube.String(fields, "metadata", "namespace") == ref.Namespace
	return hasKind(fields, ref.Kind) && kube.String(fields, "metadata", "name") == ref.Name && inNamespace
}

// isDeleteAnswer can only rule answers out, as Argo CD's own is an empty object. The wait for the deletion is the proof.
func isDeleteAnswer(answer kube.Fields) bool {
	return !slices.ContainsFunc([]string{"kind", "metadata", "items", "message"}, func(key string) bool {
		_, present := answer[key]
		return present
	})
}

// objects lists Kubernetes objects. Argo CD's empty list of these has the resource version of its cache.
func (c *Client) objects(ctx context.Context, t kube.Type, path string) ([]*kube.Object, error) {
	answer, err := c.call(kube.ExpectingList(ctx), http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	items, isList := itemsOf(answer, "metadata", "name")
	ofAnotherKind := slices.ContainsFunc(items, func(item kube.Fields) bool { return !hasKind(item, t.Kind) })
	emptyFromElsewhere := len(items) == 0 && kube.String(answer, "metadata", "resourceVersion") == ""
	if !isList || !hasKind(answer, t.Kind+"List") || ofAnotherKind || emptyFromElsewhere {
		return nil, c.unexpected("a list of " + collections[t.Kind])
	}
	return kube.MapSlice(items, func(item kube.Fields) *kube.Object { return withType(t, item) }), nil
}

// entries lists clusters or repositories, each of which has the field identity. Argo CD's empty list of these has empty metadata.
func (c *Client) entries(ctx context.Context, path, resource, identity string) ([]kube.Fields, error) {
	answer, err := c.call(kube.ExpectingList(ctx), http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	items, isList := itemsOf(answer, identity)
	if !isList || answer["kind"] != nil || (len(items) == 0 && answer["metadata"] == nil) {
		return nil, c.unexpected("a list of " + resource)
	}
	return items, nil
}

// itemsOf returns a list's items if each has text at the path identity. An empty list has null for its items.
func itemsOf(answer kube.Fields, identity ...string) (items []kube.Fields, isList bool) {
	value, present := answer["items"]
	all, isArray := value.([]any)
	items = kube.Maps(answer, "items")
	nameless := slices.ContainsFunc(items, func(item kube.Fields) bool { return kube.String(item, identity...) == "" })
	return items, present && (value == nil || isArray) && len(items) == len(all) && !nameless
}
