package kube

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReviewEnvironment(t *testing.T) {
	type env = map[string]string
	const hostA = "https://a.example.com/with/path"
	const toB = " sends the connection to https://b.example.com in place of " + hostA
	path := writeFile(t, t.TempDir(), "config", kubeconfig)
	file := Connection{ConfigPaths: []string{path}}
	host := Connection{Host: "c.example.com"}
	for name, c := range map[string]struct {
		given Connection
		env   env
		want  string
	}{
		"a token beside a host fills a gap":     {host, env{"KUBE_TOKEN": "t"}, ""},
		"a context means nothing to a host":     {host, env{"KUBE_CTX": "b", "KUBE_HOST": "other"}, ""},
		"variables may choose everything":       {Connection{}, env{"KUBE_CONFIG_PATH": path, "KUBE_CTX": "b", "KUBE_TOKEN": "t"}, ""},
		"the current context changes nothing":   {file, env{"KUBE_CTX": "a"}, ""},
		"a configured context wins":             {Connection{Kubeconfig: kubeconfig, Context: "a"}, env{"KUBE_CTX": "b"}, ""},
		"a user without a credential needs one": {Connection{Kubeconfig: strings.Replace(kubeconfig, "token: secret-a", "", 1)}, env{"KUBE_TOKEN": "t"}, ""},
		"nor does the only context there is":    {Connection{Kubeconfig: strings.Replace(kubeconfig, "current-context: a", "", 1)}, env{"KUBE_CTX": "b"}, ""},

		"another context":            {file, env{"KUBE_CTX": "b"}, "KUBE_CTX" + toB},
		"another cluster":            {file, env{"KUBE_CTX_CLUSTER": "b"}, "KUBE_CTX_CLUSTER" + toB},
		"two that agree":             {file, env{"KUBE_CTX": "b", "KUBE_CTX_CLUSTER": "b"}, "KUBE_CTX" + toB},
		"a host over a context":      {Connection{Context: "a"}, env{"KUBE_CONFIG_PATH": path, "KUBE_HOST": "b.example.com"}, "KUBE_HOST" + toB},
		"another user":               {file, env{"KUBE_CTX_AUTH_INFO": "b"}, "KUBE_CTX_AUTH_INFO replaces the connection's own credential for " + hostA},
		"a token over a kubeconfig":  {file, env{"KUBE_TOKEN": "t"}, "KUBE_TOKEN replaces the connection's own credential for " + hostA},
		"no check of a certificate":  {host, env{"KUBE_INSECURE": "true"}, "KUBE_INSECURE turns off the check of the certificate of https://c.example.com"},
		"a proxy, whose URL is kept": {host, env{"KUBE_PROXY_URL": "http://me:pw@proxy"}, "KUBE_PROXY_URL sends the connection to https://c.example.com through a proxy that the configuration does not name"},
		"a context that is missing": {file, env{"KUBE_CTX": "c"},
			`KUBE_CTX makes the connection unusable: the kubeconfig has no context "c": set config_context to one of ["a" "b"]`},
		"a file that is written later": {Connection{ConfigPaths: []string{filepath.Join(t.TempDir(), "later")}}, env{"KUBE_CTX": "b"},
			"KUBE_CTX may choose another cluster or user in the kubeconfig, which cannot be read yet"},
	} {
		warnings, err := c.given.ReviewEnvironment(func(name string) string { return c.env[name] })
		if diff := cmp.Diff(c.want, strings.Join(warnings, "\n")); diff != "" || err != nil {
			t.Errorf("%s: error %v, warnings (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestAVariableMayNotRedirectAConfiguredContext(t *testing.T) {
	env := map[string]string{"KUBE_CTX_CLUSTER": "b"}
	_, err := Connection{Kubeconfig: kubeconfig, Context: "a"}.ReviewEnvironment(func(name string) string { return env[name] })
	if err == nil || !strings.Contains(err.Error(), "KUBE_CTX_CLUSTER sends it to https://b.example.com") {
		t.Errorf("got %v", err)
	}
}
