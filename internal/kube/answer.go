package kube

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Gateways, routers and sign-in pages answer requests too. This file decides whether a response is
// the API server's own word about what was asked. Its errors never quote a body, which may hold secrets.

// UnexpectedAnswerError says that a response is not about what was asked, and so proves nothing. It is Transient.
type UnexpectedAnswerError struct{ Reason string }

func (e *UnexpectedAnswerError) Error() string { return e.Reason }

const checkHost = "check the connection's host, and any gateway in front of it"

func unexpectedAnswer(got string, wanted any) error {
	return &UnexpectedAnswerError{fmt.Sprintf("the answer is not from a Kubernetes API: it is %s, and not %s; %s", got, wanted, checkHost)}
}

// IsWebPage reports whether a response's body is HTML.
func IsWebPage(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(body, "\ufeff \t\r\n"), []byte("<"))
}

// describeAnswer says what a body is in place of what was expected.
func describeAnswer(body []byte) string {
	var answer metav1.TypeMeta
	switch {
	case IsWebPage(body):
		return "a web page"
	case len(bytes.TrimSpace(body)) == 0:
		return "empty"
	case utiljson.Unmarshal(body, &answer) != nil:
		return "something other than a JSON object"
	case answer.Kind == "":
		return "JSON without a kind"
	}
	return fmt.Sprintf("some other object of kind %.60q", answer.Kind)
}

// isOfType ignores the version, which says nothing about an object's identity.
func isOfType(obj *Object, t Type) bool { return RefOf(obj).GroupKind() == t.GroupKind() }

// holds reports whether obj belongs in the collection.
func (c collection) holds(obj *Object) bool {
	return isOfType(obj, c.Type) && obj.GetName() != "" && (c.namespace == "" || obj.GetNamespace() == c.namespace)
}

// decodeObject accepts only the named object. A review has no name.
func (c collection) decodeObject(body []byte, name string) (*Object, error) {
	obj := &Object{}
	if utiljson.Unmarshal(body, &obj.Object) != nil || !isOfType(obj, c.Type) || (name != "" && (!c.holds(obj) || obj.GetName() != name)) {
		return nil, unexpectedAnswer(describeAnswer(body), c.Named(c.namespace, name))
	}
	return obj, nil
}

// checkDeleted accepts the object itself, which a finalizer may still hold, or a Status of success that
// names it or, as some aggregated APIs send, names nothing. Only the wait that follows proves a deletion.
func (c collection) checkDeleted(body []byte, name string) error {
	var status metav1.Status
	if utiljson.Unmarshal(body, &status) == nil && status.Status == metav1.StatusSuccess &&
		(status.Details == nil || c.isNamedBy(status.Details, name)) {
		return nil
	}
	_, err := c.decodeObject(body, name)
	return err
}

// listPage is one response to a list.
type listPage struct {
	objects         []*Object
	resourceVersion string
	continueToken   string
	size            int
}

func (c collection) decodePage(body []byte) (listPage, error) {
	wrong := func() (listPage, error) {
		return listPage{}, unexpectedAnswer(describeAnswer(body), "a list of each "+c.Kind)
	}
	list := &Object{}
	if utiljson.Unmarshal(body, &list.Object) != nil || !c.isListKind(list) {
		return wrong()
	}
	items, present := list.Object["items"]
	entries, isList := items.([]any)
	if !present || (items != nil && !isList) {
		return wrong()
	}
	page := listPage{resourceVersion: list.GetResourceVersion(), continueToken: list.GetContinue(), size: len(body)}
	for _, entry := range entries {
		fields, _ := entry.(Fields)
		obj := &Object{Object: fields}
		if obj.GetKind() == "" && obj.GetAPIVersion() == "" {
			// The items of a built-in kind leave their type out.
			obj.SetAPIVersion(c.APIVersion)
			obj.SetKind(c.Kind)
		}
		if !c.holds(obj) {
			return wrong()
		}
		page.objects = append(page.objects, obj)
	}
	return page, nil
}

func (c collection) isListKind(list *Object) bool {
	got := RefOf(list).GroupKind()
	if got.Group != c.GroupKind().Group || got.Kind == "" {
		return false
	}
	// A CRD may give its list any name, and discovery does not tell which.
	custom := strings.Contains(got.Group, ".") && list.GetResourceVersion() != "" &&
		!slices.Contains(c.groupKinds, strings.TrimSuffix(got.Kind, "List"))
	return got.Kind == c.Kind+"List" || custom
}

// isNamedBy reports whether a Status is about this object. API servers put the resource's plural in the
// details' kind, and some aggregated ones the kind itself.
func (c collection) isNamedBy(details *metav1.StatusDetails, name string) bool {
	if details == nil || name == "" || details.Name != name || (details.Group != "" && details.Group != c.GroupKind().Group) {
		return false
	}
	kind, _, _ := strings.Cut(details.Kind, ".")
	return strings.EqualFold(kind, c.plural) || strings.EqualFold(kind, c.Kind)
}

// checkNotFound lets a 404 stand as Gone only if it names the object or its namespace. name is empty for a list or a watch.
func (c collection) checkNotFound(err error, name string) error {
	failure, isStatus := errors.AsType[*apierrors.StatusError](err)
	if !isStatus || !is404(err) || IsDenial(err) {
		return err
	}
	details := failure.Status().Details
	namespaces := collection{servedKind: servedKind{Type: Namespace, plural: "namespaces"}}
	// A cluster-scoped kind that stands for a Namespace, such as OpenShift's Project, passes on that one's 404.
	if Classify(err) == Gone && (c.isNamedBy(details, name) || namespaces.isNamedBy(details, cmp.Or(c.namespace, name))) {
		return err
	}
	subject := strings.TrimRight(c.Named(c.namespace, name).String(), "/ ")
	return StatusError(http.StatusNotFound, fmt.Sprintf("a 404 that is not the API server's word about %s proves nothing (%s); %s",
		subject, err.Error(), checkHost))
}

// webPageError replaces client-go's error for a failure in HTML, which would quote the page.
func webPageError(code int32) error {
	got := fmt.Sprintf("a web page with the status %d %s", code, http.StatusText(int(code)))
	err := unexpectedAnswer(got, "a Status")
	if code == http.StatusForbidden || code == http.StatusNotFound {
		// Callers act on these two as facts about our rights and about what exists.
		return err
	}
	return StatusError(code, err.Error())
}

// StatusError returns the error that an API server gives with this HTTP status. A 404 made here is not Gone: see NotFound.
func StatusError(code int32, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Message: message}}
}
