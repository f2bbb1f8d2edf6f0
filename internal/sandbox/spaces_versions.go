package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// supportedVersions are some of those that Spaces 1.17 lists.
var supportedVersions = []string{
	"1.19.3-up.1", "1.20.10-up.1", "2.0.7-up.2", "2.0.8-up.3", "2.0.8-up.4", "2.1.6-up.1", DefaultCrossplaneVersion, "2.2.2-up.1",
}

// installVersionWebhook has the host ask the stand-in about each write that changes a plane's version.
func (sp *Spaces) installVersionWebhook(ctx context.Context) error {
	const webhook = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: spaces}
webhooks:
  - name: versions.sandbox.idp-bridge.io
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 30
    clientConfig: {url: %q, caBundle: %s}
    rules: [{apiGroups: [spaces.upbound.io], apiVersions: ["*"], resources: [controlplanes], operations: [CREATE, UPDATE]}]
    matchConditions:
      - name: version-changes
        expression: "object.?spec.?crossplane.?version.orValue('') != (oldObject == null ? '' : oldObject.?spec.?crossplane.?version.orValue(''))"
`
	url := sp.sandbox.Serve(http.HandlerFunc(sp.reviewVersion))
	return sp.host.Put(ctx, fmt.Sprintf(webhook, url, toJSON(sp.sandbox.pki.bundle)))
}

func (sp *Spaces) reviewVersion(w http.ResponseWriter, req *http.Request) {
	var review kube.Fields
	if err := json.NewDecoder(req.Body).Decode(&review); err != nil {
		Refuse(w, http.StatusBadRequest)
		return
	}
	request := kube.Map(review, "request")
	sp.mu.Lock()
	b := sp.behaviour(kube.String(request, "namespace") + "/" + kube.String(request, "name"))
	sp.mu.Unlock()

	response := kube.Fields{"uid": request["uid"], "allowed": true}
	// The sandbox's own writes play Spaces, as when a test has it upgrade a plane by itself.
	if why := versionRefusal(request, b); why != "" && kube.String(request, "options", "fieldManager") != fieldManager {
		response["allowed"] = false
		response["status"] = kube.Fields{"code": http.StatusForbidden, "message": why}
	}
	_, _ = io.WriteString(w, toJSON(kube.Fields{"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}))
}

// versionRefusal is "" for a version that Spaces takes. The real texts are not published.
func versionRefusal(request kube.Fields, b Behaviour) string {
	crossplane := kube.Map(request, "object", "spec", "crossplane")
	from, to := kube.String(request, "oldObject", "spec", "crossplane", "version"), kube.String(crossplane, "version")
	switch {
	case to == "":
		return ""
	case !slices.Contains(supportedVersions, to):
		return fmt.Sprintf("version %s is not supported", to)
	case b.VersionWithChannel == VersionRefused && kube.String(crossplane, "autoUpgrade", "channel") != "None":
		return "a version can be set only with the channel None"
	}
	old, err := version.ParseSemantic(from)
	if err != nil {
		return ""
	}
	next := version.MustParseSemantic(to)
	sameOrNextMinor := next.Major() == old.Major() && (next.Minor() == old.Minor() || next.Minor() == old.Minor()+1)
	toVersion2 := old.Major() == 1 && old.Minor() == 20 && next.Major() == 2 && next.Minor() == 0
	if sameOrNextMinor || toVersion2 {
		return ""
	}
	return fmt.Sprintf("cannot go from %s to %s", from, to)
}
