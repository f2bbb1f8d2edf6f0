package acceptance

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestAnInterruptedStandaloneRegistrationIsResumed(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(map[string]string{"other/a.yaml": configMapYAML("a", "1")})
		g := w.newGateway()
		g.issueToken("1")
		w.config(undeclared(g.URL, gatewayCA+suppliedToken+application(`name = "GROUP"`)+`failure_grace = "1h"`))
		w.interruptAt("apply", "app path does not exist").exits(1, "Interrupted", "Run apply again to resume")
		uids := func() []any {
			return []any{w.registration(farName).GetUID(), w.get(platform.Hub, w.app("GROUP")).GetUID()}
		}
		before := uids()

		w.commit(bootstrapFiles("one"))
		w.apply("1 added")
		w.equal("the UIDs", uids(), before)
		w.equal("the deployed value", w.deployed(), "one")
		w.planIsEmpty()
		w.run("destroy")
	})
}

// Argo CD's controller drops its connection to a URL only when a Secret with that URL is deleted.
func TestACredentialThatArgoCDKeepsForAnEarlierURLIsReplaced(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	elsewhere, g := w.newGateway(), w.newGateway()
	declare := func(server, more string) *world {
		return w.config(undeclared(server, gatewayCA+suppliedToken+application(`name = "GROUP"`)+more))
	}
	g.issueToken("1")
	g.accepted.Store("another")
	declare(g.URL, `wait_for = "registered"`).apply("1 added")
	declare(g.URL, `failure_grace = "0s"`+"\nlabels = { a = \"1\" }").
		fails("apply", "provide credentials", "restart argocd-application-controller", "another credential")
	declare(elsewhere.URL, `wait_for = "registered"`).apply("1 changed")
	w.run("destroy")

	g.issueToken("2")
	declare(g.URL, "").apply("1 added")
	w.equal("the deployed value", w.deployed(), "one")
	w.equal("whether the config has kept a change", strings.Contains(kube.SecretValue(w.registration(farName), "config"), "disableCompression"), false)
	w.planIsEmpty()
	w.run("destroy")
}
