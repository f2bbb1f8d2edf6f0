package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func TestMissingPluginShowsItsInstallHint(t *testing.T) {
	w := newOfflineWorld(t)
	kubeconfig := strings.Replace(platform.Kubeconfig(platform.Serve(http.NotFoundHandler()), "TOKEN", ""), "token: TOKEN",
		`exec: {apiVersion: client.authentication.k8s.io/v1, command: acme-login, args: [`+sandbox.Marker+`], installHint: "See the wiki"}`, 1)
	w.provider = fmt.Sprintf("kubernetes { config_path = %q }\n", w.file("kubeconfig", kubeconfig))
	w.config(gate(widgetTarget(`name = "a"`)+`failure_grace = "0s"`, "10s")).fails("apply", `"acme-login"`, "See the wiki")
}
