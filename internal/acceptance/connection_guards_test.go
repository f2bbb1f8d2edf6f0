package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// Terraform prints the line of the configuration that an error points to. Each run's output is searched for the marker.
func TestRESTConnectionDoesNotPrintABadHeader(t *testing.T) {
	w := newWorld(t)
	w.useREST(fmt.Sprintf(`headers = ["X-Team: a", "X-Key=%s-header"]`, sandbox.Marker))
	w.config(hubApplication("", `path = "bootstrap"`)).fails("plan", "headers[1] is not an HTTP header")
	w.noRequestAtAll(w.toHub)
}

func TestConnectionMistakesInVariablesAreReported(t *testing.T) {
	w := newWorld(t)
	w.Env = append(w.Env, "KUBE_TOKEN="+plane.Token+"-stray")
	w.config(controlPlane("")).planHas("An environment variable changes the kubernetes block", "KUBE_TOKEN replaces the connection's own credential")
}

func TestObjectLifeAfterTheConnectionSecretIsDeleted(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane(`connection_secret_name = "own"`) + anyObject("a", configMapYAML("a", "1"), "cluster = spaces_control_plane.prod.id")).
		apply("2 added")
	w.remove(platform.Host, kube.Secret.Named(w.group, "own"))
	w.planIsEmpty()

	w.toHost.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if strings.HasSuffix(req.URL.Path, "/ingress-public") {
			sandbox.Refuse(rw, http.StatusForbidden)
		} else {
			next.ServeHTTP(rw, req)
		}
	})
	w.fails("plan", `Secret GROUP/own in cluster "spaces" does not exist`, "restore it", "the router's address is not known either")
}
