package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// CloudAnswers has a switch for each thing that only a real Space in Upbound Cloud can tell.
type CloudAnswers struct {
	// ApplyRefusal is the status of a refused server-side apply. Zero is 400.
	ApplyRefusal int
	NotFound     NotFoundShape
	// ForeignLabels is for the labels of a group that are not Upbound's own.
	ForeignLabels Treatment
	// DryRun says what becomes of that parameter. If it is Dropped, the write is made.
	DryRun Treatment
	// ConnectionSecretRefusal is the status of a request for a connection secret. Zero is 404.
	ConnectionSecretRefusal int
}

// NotFoundShape is the body of a 404.
type NotFoundShape int

// The shapes of a 404.
const (
	// BareStatus is a Status that names no object.
	BareStatus NotFoundShape = iota
	// NamingStatus is what an API server sends.
	NamingStatus
	// PlainText is no Status at all.
	PlainText
)

// Treatment is what the gateway does with a part of a request.
type Treatment int

// The treatments.
const (
	Honoured Treatment = iota
	Dropped
	Refused
)

// apiTarget is what the path of a request is about. resource is empty for discovery.
type apiTarget struct {
	apiGroup, resource, name string
	// group is the namespace that holds the object, or that it is.
	group string
}

func targetOf(path string) (t apiTarget) {
	parts := append(strings.Split(strings.Trim(path, "/"), "/"), make([]string, 7)...)
	rest := parts[2:]
	if parts[0] == "apis" {
		t.apiGroup, rest = parts[1], parts[3:]
	}
	if rest[0] == "namespaces" {
		if t.group = rest[1]; rest[2] != "" {
			rest = rest[2:]
		}
	}
	t.resource, t.name = rest[0], rest[1]
	return t
}

// isDocumented leaves out CRDs, access reviews, ConfigMaps and Events, among others.
func isDocumented(apiGroup, resource string) bool {
	return strings.HasSuffix(apiGroup, "spaces.upbound.io") || (apiGroup == "" && slices.Contains([]string{"", "namespaces", "secrets"}, resource))
}

// space is the gateway in front of the Space.
func (c *Cloud) space(w http.ResponseWriter, req *http.Request, caller session) {
	target := targetOf(req.URL.Path)
	isApply := strings.Contains(req.Header.Get("Content-Type"), "apply-patch")
	if Verb(req) == "DRYRUN" {
		c.DryRuns.Add(1)
	}
	switch {
	case isApply:
		c.Applies.Add(1)
		refuseWith(w, cmp.Or(c.Answers.ApplyRefusal, http.StatusBadRequest), "Unsupported patch format. Only merge and JSON patches are taken")
	case !isDocumented(target.apiGroup, target.resource):
		c.notFound(w)
	case !c.mayInSpace(req, caller, target):
		Refuse(w, http.StatusForbidden)
	case Verb(req) == "WATCH":
		Refuse(w, http.StatusMethodNotAllowed)
	case Verb(req) == "DRYRUN" && c.Answers.DryRun == Refused:
		refuseWith(w, http.StatusBadRequest, "dry run is not supported")
	case target.resource == "secrets" && c.isConnectionSecret(req.Context(), target.group, target.name):
		if c.Answers.ConnectionSecretRefusal == 0 {
			c.notFound(w)
		} else {
			Refuse(w, c.Answers.ConnectionSecretRefusal)
		}
	default:
		if objection := c.admit(req, target); objection != "" {
			refuseWith(w, http.StatusUnprocessableEntity, objection)
		} else {
			c.forward(w, req, caller)
		}
	}
}

func (c *Cloud) isConnectionSecret(ctx context.Context, group, name string) bool {
	return name != "" && slices.ContainsFunc(c.inGroup(ctx, kinds.ControlPlane, group), func(plane *kube.Object) bool {
		return kube.String(plane.Object, "spec", "writeConnectionSecretToRef", "name") == name
	})
}

// admit returns the gateway's objection to a write, or "". It may edit the request.
func (c *Cloud) admit(req *http.Request, target apiTarget) string {
	switch {
	case target.resource == "objectrolebindings" && req.Method == http.MethodPost:
		if len(c.inGroup(req.Context(), kinds.ObjectRoleBinding, target.group)) > 0 {
			return "the group has an ObjectRoleBinding already"
		}
	case target.resource != "namespaces", req.Method == http.MethodGet:
	case req.Method == http.MethodDelete:
		group, err := c.spaces.host.Get(req.Context(), kube.Namespace.Named("", target.name))
		if err == nil && group.GetLabels()["spaces.upbound.io/group-deletion-protection"] == "true" {
			return "the group is protected"
		}
	default:
		return c.admitGroup(req)
	}
	return ""
}

func (c *Cloud) admitGroup(req *http.Request) string {
	var group kube.Fields
	if body, err := io.ReadAll(req.Body); err != nil || utiljson.Unmarshal(body, &group) != nil {
		return "the body is not a JSON object"
	}
	for key := range kube.Map(group, "metadata", "annotations") {
		if key != kube.LastAppliedAnnotation {
			return "a group may not have the annotation " + key
		}
	}
	labels := kube.Map(group, "metadata", "labels")
	for key := range labels {
		switch {
		case strings.HasPrefix(key, "spaces.upbound.io/"):
		case c.Answers.ForeignLabels == Refused:
			return "a group may not have the label " + key
		case c.Answers.ForeignLabels == Dropped:
			delete(labels, key)
		}
	}
	body := []byte(toJSON(group))
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return ""
}

// forward asks the host, and takes out of its answer what the caller may not see.
func (c *Cloud) forward(w http.ResponseWriter, req *http.Request, caller session) {
	if query := req.URL.Query(); c.Answers.DryRun == Dropped {
		query.Del("dryRun")
		req.URL.RawQuery = query.Encode()
	}
	req.Header.Set("Accept", "application/json") // Nothing documents aggregated discovery.
	req.Header.Del("Accept-Encoding")
	answer := httptest.NewRecorder()
	c.spaces.sandbox.forwardTo(c.spaces.host.URL).ServeHTTP(answer, req)
	if answer.Code == http.StatusNotFound && c.Answers.NotFound != NamingStatus {
		c.notFound(w)
		return
	}
	body := answer.Body.Bytes()
	if document := (kube.Fields{}); utiljson.Unmarshal(body, &document) == nil {
		c.thinOut(req.Context(), caller, document)
		body = []byte(toJSON(document))
	}
	maps.Copy(w.Header(), answer.Header())
	w.Header().Del("Content-Length")
	w.WriteHeader(answer.Code)
	_, _ = w.Write(body)
}

func (c *Cloud) thinOut(ctx context.Context, caller session, document kube.Fields) {
	keep := func(list string, shown func(kube.Fields) bool) {
		document[list] = slices.DeleteFunc(kube.Maps(document, list), func(item kube.Fields) bool { return !shown(item) })
	}
	switch kind := kube.String(document, "kind"); {
	case kind == "APIGroupList":
		keep("groups", func(group kube.Fields) bool { return isDocumented(kube.String(group, "name"), "") })
	case kind == "APIResourceList" && document["groupVersion"] == "v1":
		keep("resources", func(resource kube.Fields) bool { return isDocumented("", kube.String(resource, "name")) })
	case document["items"] != nil:
		keep("items", func(item kube.Fields) bool {
			name := kube.String(item, "metadata", "name")
			group := cmp.Or(kube.String(item, "metadata", "namespace"), name)
			return c.roleIn(ctx, caller, group) >= viewer && (kind != "SecretList" || !c.isConnectionSecret(ctx, group, name))
		})
	}
}

func (c *Cloud) notFound(w http.ResponseWriter) {
	if c.Answers.NotFound == PlainText {
		http.Error(w, "404 page not found", http.StatusNotFound)
	} else {
		Refuse(w, http.StatusNotFound)
	}
}
