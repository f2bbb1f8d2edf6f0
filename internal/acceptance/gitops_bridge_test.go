package acceptance

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestExampleGitOpsBridge(t *testing.T) {
	w := newWorld(t)
	w.ok(w.repo().CommitTree(t.Context(), "examples/gitops-bridge/git"))
	settings := func(addon, environment string) map[string]string {
		return kube.StringMap(w.get(plane, w.configMap(addon+"-"+w.group+"-"+environment)).Object, "data")
	}
	w.example("gitops-bridge", "group=GROUP", "commit="+w.commit(nil)).exits(0, "10 added")
	w.equal("dev's metrics", settings("metrics", "dev"),
		map[string]string{"externalURL": "https://metrics.dev.example.com", "logLevel": "debug", "retention": "1d"})
	w.equal("prod's metrics", settings("metrics", "prod"),
		map[string]string{"externalURL": "https://metrics.example.com", "logLevel": "info", "retention": "90d"})
	w.equal("staging's zone", settings("dns", "staging")["zone"], "staging.example.com")
	w.expectExists(platform.Hub, w.app("dns-GROUP-dev"), false)
	w.planIsEmpty()

	const file = "charts/metrics/templates/settings.yaml"
	template := string(must(os.ReadFile(filepath.Join(w.repo().Dir, file)))(t))
	bad := w.commit(map[string]string{file: template + "  scrape interval: 10s\n"})
	w.start("apply", "-var=commit="+bad).exits(1, "Step 1 of 3, Application argocd/metrics-GROUP-dev", "scrape interval", bad[:7])
	for _, later := range []string{"staging", "prod"} {
		tried := kube.String(w.get(platform.Hub, w.app("metrics-GROUP-"+later)).Object, "status", "operationState", "syncResult", "revision")
		w.equal("whether "+later+" was given the bad commit", tried == bad, false)
	}

	w.start("apply", "-var=commit="+w.commit(map[string]string{file: template + "  scrapeInterval: 10s\n"})).exits(0)
	var written []string
	for _, environment := range []string{"dev", "staging", "prod"} {
		w.equal("the interval in "+environment, settings("metrics", environment)["scrapeInterval"], "10s")
		written = append(written, "metrics-"+w.group+"-"+environment)
	}
	w.expectWrittenInOrder(plane, written...)
}
