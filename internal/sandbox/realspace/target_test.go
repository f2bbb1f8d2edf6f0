package realspace

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReadTarget(t *testing.T) {
	home := t.TempDir()
	kubeconfig := filepath.Join(home, ".kube", "config")
	if err := os.Mkdir(filepath.Dir(kubeconfig), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(kubeconfig, []byte(`{current-context: a, contexts: [{name: a, context: {cluster: a}}],
  clusters: [{name: a, cluster: {server: "https://127.0.0.1:1"}}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{"HOME": home, "KUBECONFIG": kubeconfig, "KUBE_CONFIG_PATH": kubeconfig, "UP_TOKEN": "ambient"} {
		t.Setenv(name, value)
	}
	type variables = map[string]string
	for name, c := range map[string]struct {
		change  variables
		problem string
	}{
		"complete":             {nil, ""},
		"no Space":             {variables{"SPACES_KUBECONFIG": " "}, "set exactly one of"},
		"two Spaces":           {variables{"UPBOUND_HOST": "127.0.0.1:1"}, "set exactly one of"},
		"no hub":               {variables{"HUB_KUBECONFIG": ""}, "set IDP_REAL_HUB_KUBECONFIG"},
		"a missing file":       {variables{"HUB_KUBECONFIG": kubeconfig + "x"}, "IDP_REAL_HUB_KUBECONFIG: reading"},
		"no upgrade":           {variables{"TO_VERSION": "1"}, "must differ"},
		"UP_TOKEN is not used": {variables{"SPACES_KUBECONFIG": "", "UPBOUND_HOST": "127.0.0.1:1"}, "IDP_REAL_UPBOUND_TOKEN"},
	} {
		set := variables{"SPACES_KUBECONFIG": kubeconfig, "HUB_KUBECONFIG": kubeconfig, "REPO_URL": "r", "FROM_VERSION": "1", "TO_VERSION": "2"}
		maps.Copy(set, c.change)
		_, err := ReadTarget(func(name string) string {
			if own, isOurs := strings.CutPrefix(name, prefix); isOurs {
				return set[own]
			}
			return os.Getenv(name)
		})
		if (err == nil) != (c.problem == "") || (err != nil && !strings.Contains(err.Error(), c.problem)) {
			t.Errorf("%s: the error is %v, want %q", name, err, c.problem)
		}
	}
}

func TestNoOtherTargetIsInherited(t *testing.T) {
	got := Inherited([]string{"HOME=h", "KUBECONFIG=a", "KUBE_HOST=a", "ARGOCD_SERVER=a", "UP_TOKEN=a", "TF_VAR_group=a", "TF_CLI_ARGS=a", "AWS_PROFILE=p"})
	if want := []string{"HOME=h", "AWS_PROFILE=p"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
