package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const (
	robotCredentials = "credentials {\n source = \"upbound_token\"\n token_wo = file(\"robot\")\n}\n"
	cloudGroup       = "resource \"idp_spaces_group\" \"this\" {\n name = \"GROUP-cloud\"\n deletion_protection = %t\n}\n"
)

// useCloud logs in as the organization's owner. The robot is an admin of the world's group.
func (w *world) useCloud(lifetime time.Duration) *sandbox.Cloud {
	cloud := platform.Spaces.StartCloud(lifetime)
	w.put(platform.Host, roleBindingYAML("robots", cloud.RobotTeam, "admin"))
	w.Env = append(w.Env, "UP_TOKEN="+cloud.Token+"\n")
	_, hub, _ := strings.Cut(w.provider, "argocd {")
	w.provider = fmt.Sprintf("spaces {\n upbound {\n host = %q\n auth_url = %[1]q\n organization = %q\n ca_certificate = %q\n}\n}\nargocd {%s",
		strings.TrimPrefix(cloud.URL, "https://"), sandbox.CloudOrganization, platform.CA(), hub)
	return cloud
}

func TestUpboundCloud(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	w.behave(sandbox.Behaviour{Stuck: true})
	cloud := w.useCloud(6 * time.Second)
	// A request that is held up on a busy machine still passes. A provider that renewed its token
	// only after a refusal would still be refused once, and counted.
	cloud.Leeway = 30 * time.Second
	w.file("robot", cloud.RobotToken)
	run := w.config(controlPlane("") + bootstrap(robotCredentials+application("")) + anyObject("a", configMapYAML("a", "1"), "cluster = spaces_control_plane.prod.id")).start("apply")
	w.eventually("the plane exists", func() bool { return w.exists(platform.Host, w.prod()) })
	exchanges := cloud.Exchanges.Load()
	w.eventually("the token is renewed in the wait", func() bool { return cloud.Exchanges.Load() > exchanges })
	w.behave(sandbox.Behaviour{})
	run.exits(0, "3 added")
	w.equal("the deployed value", w.deployed(), "one")
	w.equal("the requests with an expired token", cloud.Expired.Load(), int32(0))
	w.equal("whether the hub has the run's token", strings.Contains(kube.SecretValue(w.registration("GROUP/prod"), "config"), cloud.Token), false)
	w.planIsEmpty()

	w.file("robot", cloud.Token)
	w.fails("plan", "give Argo CD a robot token of its own")
	w.config(controlPlane("")+bootstrap("")).fails("plan", "has no connection secret", "upbound_token")
	w.run("destroy", "-refresh=false", "-target=idp_object.a")

	w.Env = append(w.Env, "UP_TOKEN="+sandbox.Marker)
	w.fails("plan", `exchanging the Upbound token for organization "acme": 401`, "check the token")
}

// useUpKubeconfig is for a world that uses Cloud. plane is empty for a context at the Space.
func (w *world) useUpKubeconfig(cloud *sandbox.Cloud, plane string) {
	w.Env = append(w.Env, "UP_TOKEN="+cloud.Token)
	_, hub, _ := strings.Cut(w.provider, "argocd {")
	kubeconfig := w.file("up.kubeconfig", must(cloud.UpKubeconfig(w.Dir, w.expand(plane)))(w))
	w.provider = fmt.Sprintf("spaces {\n kubernetes { config_path = %q }\n}\nargocd {%s", kubeconfig, hub)
}

// Every value of every switch is in at least one case.
func TestCloudMainJobUnderEveryAnswer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answers    sandbox.CloudAnswers
		kubeconfig bool
	}{
		"strict": {answers: sandbox.CloudAnswers{
			ApplyRefusal: http.StatusBadRequest, NotFound: sandbox.PlainText, ForeignLabels: sandbox.Refused, DryRun: sandbox.Refused,
		}},
		"careless, by up ctx": {kubeconfig: true, answers: sandbox.CloudAnswers{
			ApplyRefusal: http.StatusInternalServerError, NotFound: sandbox.BareStatus, ForeignLabels: sandbox.Dropped, DryRun: sandbox.Dropped,
		}},
		"like an API server": {answers: sandbox.CloudAnswers{
			ApplyRefusal: http.StatusUnsupportedMediaType, NotFound: sandbox.NamingStatus, ConnectionSecretRefusal: http.StatusForbidden,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.commit(bootstrapFiles("one"))
			cloud, group := w.useCloud(time.Hour), kube.Namespace.Named("", w.group+"-cloud")
			cloud.Answers = c.answers
			if c.kubeconfig {
				w.useUpKubeconfig(cloud, "")
			}
			platform.Spaces.Behave(group.Name, sandbox.Behaviour{API: sandbox.SharedAPI})
			w.file("robot", cloud.RobotToken)
			declare := func(protected bool, stage string) *world {
				job := theMainJob(fmt.Sprintf("labels = { stage = %q }\ndepends_on = [idp_spaces_role_binding.this]", stage), robotCredentials)
				return w.config(fmt.Sprintf(cloudGroup, protected) +
					strings.ReplaceAll(roleBinding(fmt.Sprintf(`%q = "admin"`, cloud.RobotTeam))+job, `= "GROUP"`, "= idp_spaces_group.this.name") +
					anyObject("in_plane", configMapYAML("a", stage), "cluster = spaces_control_plane.prod.id") + `
					resource "idp_secret" "in_group" {
					  cluster   = "spaces"
					  namespace = idp_spaces_group.this.name
					  name      = "own"
					  data_wo   = { a = "b" }
					}`)
			}
			declare(true, "one").apply("7 added")
			w.equal("the deployed value", w.deployed(), "one")
			declare(false, "two").apply("0 destroyed")
			w.equal("the plane's label", w.get(platform.Host, kinds.ControlPlane.Named(group.Name, "prod")).GetLabels()["stage"], "two")
			w.planIsEmpty()
			w.run("destroy")
			w.expectExists(platform.Host, group, false)
			w.equal("the applies and dry runs sent to the Space", []int32{cloud.Applies.Load(), cloud.DryRuns.Load()}, []int32{0, 0})
		})
	}
}

func TestCloudRobotHasOnlyItsTeamsRoles(t *testing.T) {
	w := newWorld(t)
	cloud := w.useCloud(time.Hour)
	w.Env = append(w.Env, "UP_TOKEN="+cloud.RobotToken)
	w.config(cloudGroup, false).fails("apply", "Forbidden", "owner or admin of the organization")
	w.config(controlPlane("")).apply("1 added")

	w.put(platform.Host, roleBindingYAML("robots", cloud.RobotTeam, "viewer"))
	w.config(controlPlane("")+anyObject("a", configMapYAML("a", "1"), "cluster = spaces_control_plane.prod.id")).
		fails("apply", "Forbidden", "the role that the token's team has in group GROUP")
	w.remove(platform.Host, kinds.ObjectRoleBinding.Named(w.group, "robots"))
	w.fails("plan", "Forbidden", "idp_spaces_role_binding")
	w.expectResources(1)
}

func TestCloudRefusesToRegisterAnUnboundRobot(t *testing.T) {
	w := newWorld(t)
	cloud := w.useCloud(time.Hour)
	w.remove(platform.Host, kinds.ObjectRoleBinding.Named(w.group, "robots"))
	w.file("robot", cloud.RobotToken)
	w.config(controlPlane("")+bootstrap(robotCredentials+`failure_grace = "1s"`)).fails("apply", "Argo CD's robot", "idp_spaces_role_binding")
	w.equal("the registrations", len(w.registrations("GROUP/prod")), 0)
	w.put(platform.Host, roleBindingYAML("robots", cloud.RobotTeam, "admin"))
	w.apply("1 added")
}

func TestCloudRefusesAHandOverAtPlan(t *testing.T) {
	w := newWorld(t)
	cloud := w.useCloud(time.Hour)
	declare := func(managedBy string) *world {
		more := fmt.Sprintf("managed_by = %q\n", managedBy)
		other := func(name string) string { return strings.Replace(planeYAML, "name: prod", "name: "+name, 1) }
		return w.config(controlPlane(more) + strings.Replace(fmt.Sprintf(cloudGroup, false), "}", more+"}", 1) +
			anyObject("one", other("one"), more+`cluster = "spaces"`) + w.objects("many", more+`cluster = "spaces"`, other("many")))
	}
	w.behave(sandbox.Behaviour{API: sandbox.NoAPI})
	declare("terraform").apply("4 added")
	refusals := []string{"ControlPlane GROUP/prod cannot be handed over", "Namespace GROUP-cloud cannot be handed over",
		"ControlPlane GROUP/one cannot be handed over", "ControlPlane GROUP/many cannot be handed over", "provider-kubernetes", "removed block"}
	declare("gitops").fails("plan", refusals...)
	w.provider += fmt.Sprintf("gitops {\n repo_url = %q\n}\n", w.toHub.URL+"/never-read.git")
	declare("gitops").fails("plan", refusals...)
	w.equal("the applies and dry runs sent to the Space", []int32{cloud.Applies.Load(), cloud.DryRuns.Load()}, []int32{0, 0})
	w.equal("the requests for Git", w.toHub.Requests("never-read"), []string{})

	w.file("terraform.tfstate", strings.ReplaceAll(w.stateText(), `"managed_by": "terraform"`, `"managed_by": "gitops"`))
	w.run("plan")
}
