package sandbox

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// roleBindingCRD has the rules that Upbound documents for the kind.
const roleBindingCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: objectrolebindings.authorization.spaces.upbound.io}
spec:
  group: authorization.spaces.upbound.io
  scope: Namespaced
  names: {kind: ObjectRoleBinding, plural: objectrolebindings}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            status: {type: object}
            spec:
              type: object
              required: [object, subjects]
              properties:
                object:
                  type: object
                  required: [apiGroup, resource, name]
                  x-kubernetes-validations: [{rule: self == oldSelf}]
                  properties:
                    apiGroup: {type: string, enum: [core]}
                    resource: {type: string, enum: [namespaces]}
                    name: {type: string, maxLength: 253}
                subjects:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [kind, name]
                  items:
                    type: object
                    required: [kind, name, role]
                    properties:
                      kind: {type: string, enum: [UpboundTeam]}
                      name: {type: string, minLength: 2, maxLength: 100}
                      role: {type: string, enum: [viewer, editor, admin]}
`

// role is what a caller may do in one group. Each includes those before it.
type role int

const (
	noRole role = iota
	viewer
	editor
	admin
	owner
)

// inGroup returns nothing if the host fails, which refuses a robot.
func (c *Cloud) inGroup(ctx context.Context, t kube.Type, group string) []*kube.Object {
	objects, _, _ := c.spaces.host.List(ctx, kube.Query{Type: t, Namespace: group})
	return objects
}

func (c *Cloud) roleIn(ctx context.Context, caller session, group string) role {
	if !caller.robot {
		return owner
	}
	for _, binding := range c.inGroup(ctx, kinds.ObjectRoleBinding, group) {
		for _, subject := range kube.Maps(binding.Object, "spec", "subjects") {
			if subject["name"] == c.RobotTeam && kube.String(binding.Object, "spec", "object", "name") == group {
				return map[string]role{"viewer": viewer, "editor": editor, "admin": admin}[kube.String(subject, "role")]
			}
		}
	}
	return noRole
}

func (c *Cloud) mayInPlane(req *http.Request, caller session) bool {
	group := req.PathValue("group")
	target := targetOf(strings.TrimPrefix(req.URL.Path, planePath(group, req.PathValue("name"))))
	needed := editor
	switch {
	case target.apiGroup == "rbac.authorization.k8s.io" && target.resource != "", target.resource == "serviceaccounts", target.resource == "leases":
		needed = admin
	case target.apiGroup == "admissionregistration.k8s.io" && target.resource != "",
		slices.Contains([]string{"configmaps", "pods", "deployments", "replicasets", "services"}, target.resource):
		// A viewer may not even read these.
	case req.Method == http.MethodGet, target.apiGroup == "authorization.k8s.io":
		needed = viewer
	case target.resource == "namespaces":
		needed = admin
	}
	return c.roleIn(req.Context(), caller, group) >= needed
}

func (c *Cloud) mayInSpace(req *http.Request, caller session, target apiTarget) bool {
	needed := editor
	switch {
	case req.Method == http.MethodGet && target.group == "":
		return true // This is discovery, or a list that is thinned out afterwards.
	case req.Method == http.MethodGet:
		needed = viewer
	case target.resource == "namespaces" && req.Method != http.MethodPatch:
		needed = owner
	case target.resource == "namespaces", target.resource == "objectrolebindings":
		needed = admin
	}
	return c.roleIn(req.Context(), caller, target.group) >= needed
}
