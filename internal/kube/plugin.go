package kube

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"
)

// pluginTransport explains a request that failed for want of its credential plugin. client-go shows the install
// hint only in its first few errors, which a wait uses up, and never for a command that is given as a path.
type pluginTransport struct {
	plugin *api.ExecConfig
	next   http.RoundTripper
}

func (t pluginTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err == nil || t.plugin == nil {
		return resp, err
	}
	if _, missing := exec.LookPath(t.plugin.Command); missing != nil {
		err = fmt.Errorf("the credential plugin cannot be run (%w): install it where Terraform runs%s", missing,
			strings.TrimRight(". "+t.plugin.InstallHint, ". \n"))
	}
	return nil, err
}
