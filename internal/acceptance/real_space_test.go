package acceptance

import (
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/realspace"
)

// testReal does what make test-real does, against the stand-ins. It returns the output, once it has checked the clean-up.
func (w *world) testReal(b sandbox.Behaviour, space map[string]string) (string, error) {
	w.Helper()
	w.commit(bootstrapFiles("one"))
	group := w.group + "-real"
	b.API = sandbox.SharedAPI
	platform.Spaces.Behave(group, b)
	space["HUB_KUBECONFIG"], space["REPO_URL"] = platform.Hub.KubeconfigPath, w.repo().URL
	space["FROM_VERSION"], space["TO_VERSION"] = olderVersion, newerVersion
	target := must(realspace.ReadTarget(func(name string) string { return space[strings.TrimPrefix(name, "IDP_REAL_")] }))(w)

	var out strings.Builder
	err := realspace.Run(w.Context(), target, group, w.Workspace, &out)
	w.noLeak("output", out.String())
	w.noLeakOnDisk()
	w.contains(out.String(), "passed Destroy")
	w.expectExists(platform.Host, kube.Namespace.Named("", group), false)
	w.expectExists(platform.Hub, w.app(group+"-test-bootstrap"), false)
	w.equal("the number of registrations", len(w.registrations(group+"/test")), 0)
	return out.String(), err
}

func (w *world) expectReport(output string, err error, held, broken, notTried int) {
	w.Helper()
	_, assumptions, _ := strings.Cut(output, "==> Assumptions")
	count := func(word string) int { return strings.Count(assumptions, "\n"+word) }
	if err != nil || count("held") != held || count("broken") != broken || count("not tried") != notTried {
		w.Fatalf("want no error and %d held, %d broken and %d not tried, got %v and:\n%s", held, broken, notTried, err, output)
	}
	w.Log(assumptions)
}

func TestRealSpaceWhereAssumptionsHold(t *testing.T) {
	w := newWorld(t)
	output, err := w.testReal(sandbox.Behaviour{}, map[string]string{"SPACES_KUBECONFIG": platform.Host.KubeconfigPath})
	w.expectReport(output, err, 10, 0, 3)
	w.contains(output, "passed Upgrade Crossplane", "passed Pause", "passed Resume")
}

func TestRealSpaceInCloudWhereAssumptionsBreak(t *testing.T) {
	w := newWorld(t)
	cloud := platform.Spaces.StartCloud(time.Hour)
	cloud.Answers = sandbox.CloudAnswers{NotFound: sandbox.PlainText, ForeignLabels: sandbox.Dropped}
	output, err := w.testReal(sandbox.Behaviour{Unknowns: sandbox.Unknowns{
		WritesObservedGeneration: true, NotReadyWhilePaused: true, NoAggregatedDiscovery: true, HidesCrossplane: true,
		VersionWithChannel: sandbox.VersionRefused,
	}}, map[string]string{
		"UPBOUND_HOST": cloud.URL, "UPBOUND_AUTH_URL": cloud.URL, "UPBOUND_CA_FILE": w.file("ca.pem", platform.CA()),
		"UPBOUND_ORGANIZATION": sandbox.CloudOrganization, "UPBOUND_TOKEN": cloud.Token,
		"UPBOUND_ROBOT_TOKEN": cloud.RobotToken, "UPBOUND_TEAM": cloud.RobotTeam,
	})
	w.expectReport(output, err, 6, 7, 0)
	w.contains(output, "held Cloud refuses server-side apply (HTTP 400)", "broken A 404 names", "broken A group keeps labels",
		"broken Aggregated discovery", "broken A plane's administrator", "broken A version is accepted",
		"broken A plane's status has no observedGeneration", "broken A paused plane stays Ready (Ready=False)")
}

func TestRealSpaceCleansUpAfterAFailure(t *testing.T) {
	w := newWorld(t)
	output, err := w.testReal(sandbox.Behaviour{RestoreError: "no room"}, map[string]string{"SPACES_KUBECONFIG": platform.Host.KubeconfigPath})
	if err == nil {
		t.Error("the run has passed")
	}
	w.contains(output, "failed Create", "not tried Upgrade Crossplane", "held A 404 names", "not tried Aggregated discovery", "not tried A paused plane")
}
