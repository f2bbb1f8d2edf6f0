package acceptance

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// markerCase brings a credential with the sandbox's marker in it to the provider in one way. Each of its
// steps is checked for the marker in the output, the log, the state and the saved plan.
type markerCase struct {
	name string
	// rest says that the case also runs over Argo CD's API.
	rest bool
	run  func(*markerWorld)
}

func TestFaultsMarkers(t *testing.T) {
	t.Parallel()
	var cases []markerCase
	for _, c := range slices.Concat(urlCases(), secretCopyCases(), secretCases, reportCases, serverCases, suppliedCases, gitPasswordCases) {
		cases = append(cases, markerCase{"kubernetes/" + c.name, false, c.run})
		if c.rest {
			cases = append(cases, markerCase{"rest/" + c.name, true, c.run})
		}
	}
	random := seeded(t)
	for _, c := range draw(t, cases, 4) {
		userInfo := userInfoForms[random.IntN(len(userInfoForms))]
		t.Run(c.name, func(t *testing.T) {
			w := &markerWorld{world: newWorld(t), userInfo: userInfo}
			if c.rest {
				w.useREST("")
			}
			w.commit(bootstrapFiles("one"))
			c.run(w)
		})
	}
}

var userInfoForms = []string{
	"ann:" + sandbox.Marker, "ann:a/" + sandbox.Marker, "ann:" + sandbox.Marker + "%zz", "ann:a@" + sandbox.Marker, "glpat-" + sandbox.Marker,
}

type markerWorld struct {
	*world
	userInfo string
}

// markedURL has a credential. It leads to a server of the test's own, because Argo CD may dial it.
func (w *markerWorld) markedURL() string {
	return strings.Replace(platform.Serve(http.NotFoundHandler()), "://", "://"+w.userInfo+"@", 1) + "/a.git"
}

// step runs a command with the log on. Waiting for it checks the output and the files.
func (w *markerWorld) step(command string, code int, phrases ...string) {
	w.Helper()
	args := strings.Fields(command)
	log := w.file("terraform.log", "\n") // Terraform appends.
	env := w.Env
	w.Env = append(slices.Clone(env), "TF_LOG=DEBUG", "TF_LOG_PROVIDER=TRACE", "TF_LOG_PATH="+log)
	run := w.start(args[0], args[1:]...)
	w.Env = env
	run.log = log
	run.exits(code, phrases...)
	w.contains(run.logged(), "tf_rpc=ConfigureProvider")
	w.noLeak("log", run.logged())
}

const (
	savePlan       = "plan -detailed-exitcode -out=" + planFile
	generateConfig = "plan -generate-config-out=generated.tf -out=" + planFile
	importRefused  = "which would be stored in state"
	noWaiting      = "wait_for = \"none\"\n"
)

// holder is a resource whose object can be given a credential behind Terraform's back.
type holder struct {
	typeName, id, config string
	rest                 bool
	// find returns the object, once config has been applied.
	find func(*world) (*sandbox.Cluster, kube.Ref)
}

func onHub(t kube.Type, name string) func(*world) (*sandbox.Cluster, kube.Ref) {
	return func(w *world) (*sandbox.Cluster, kube.Ref) {
		return platform.Hub, t.Named(sandbox.ArgoCDNamespace, w.expand(name))
	}
}

func inPlane(t kube.Type, name string) func(*world) (*sandbox.Cluster, kube.Ref) {
	return func(w *world) (*sandbox.Cluster, kube.Ref) { return plane, t.Named(w.group, name) }
}

// repositorySecret goes by the name in the data, as Argo CD's API names the Secret itself.
func repositorySecret(w *world) (*sandbox.Cluster, kube.Ref) {
	secrets, _, err := platform.Hub.List(w.Context(),
		kube.Query{Type: kube.Secret, Namespace: sandbox.ArgoCDNamespace, Labels: kinds.SecretTypeLabel + "=repository"})
	w.ok(err)
	at := slices.IndexFunc(secrets, func(secret *kube.Object) bool { return kube.SecretValue(secret, "name") == w.group })
	if at < 0 {
		w.Fatal("the repository has no Secret")
	}
	return platform.Hub, kube.RefOf(secrets[at])
}

const markedRepository = `resource "idp_argocd_repository" "this" {
  name        = "GROUP"
  url         = "REPO"
  username    = "git"
  password_wo = file("marker")
}
`

const markedCopy = `resource "idp_secret_sync" "this" {
  namespace = "GROUP"
  name      = "copy"
  keys      = ["password"]
  source {
    namespace = "GROUP"
    name      = "db"
  }
}
`

var (
	repositoryHolder = holder{"idp_argocd_repository", "GROUP", markedRepository, true, repositorySecret}
	copyHolder       = holder{"idp_secret_sync", "kubernetes,GROUP,copy", markedCopy, false, inPlane(kube.Secret, "copy")}
	clusterHolder    = holder{
		"idp_argocd_bootstrap", "GROUP/prod", controlPlane("") + bootstrap(`wait_for = "registered"`+"\n"+application("")), true,
		func(w *world) (*sandbox.Cluster, kube.Ref) {
			return platform.Hub, kube.RefOf(w.registration("GROUP/prod"))
		},
	}
)

func (w *markerWorld) create(config string) {
	w.Helper()
	w.file("marker", sandbox.Marker)
	w.putSecret(plane, "db", "password: "+sandbox.Marker)
	w.config(config)
	w.step("apply", 0)
}

// tryImport leaves the state and the configuration as it found them.
func (w *markerWorld) tryImport(h holder, code int, phrases ...string) {
	w.Helper()
	state := w.stateText()
	w.discardState()
	w.config("import {\n to = %s.this\n id = %q\n}\n", h.typeName, h.id)
	w.step(generateConfig, code, phrases...)
	generated, err := os.ReadFile(w.Dir + "/generated.tf")
	if code == 0 {
		w.ok(err)
	}
	w.noLeak("generated configuration", string(generated))
	w.ok(os.RemoveAll(w.Dir + "/generated.tf"))
	w.file("terraform.tfstate", state)
	w.config(h.config)
}

// urlCases put a URL with a credential in each place that a type reads back.
func urlCases() (cases []markerCase) {
	repositoryInKubernetes := repositoryHolder
	repositoryInKubernetes.rest = false // To Argo CD's API, another URL is another repository.
	bootstrapApplication := clusterHolder
	bootstrapApplication.find = onHub(kinds.Application, bootstrapApp)
	const gitRepo = "resource \"idp_fleet_git_repo\" \"this\" {\n namespace = \"GROUP\"\n name = \"x\"\n repo_url = \"https://git.example.com/x\"\n" +
		noWaiting + "}\n"
	for _, c := range []struct {
		name string
		holder
		patch   string
		movable bool
	}{
		{"an Application's source", holder{"idp_argocd_application", "GROUP", hubApplication(noWaiting, `path = "."`), true,
			onHub(kinds.Application, "GROUP")}, `{spec: {source: {repoURL: %q}}}`, true},
		{"a set's template", holder{"idp_argocd_application_set", "GROUP", applicationSet("", ""), true,
			onHub(kinds.ApplicationSet, "GROUP")}, `{spec: {template: {spec: {source: {repoURL: %q}}}}}`, true},
		{"a bootstrap's Application", bootstrapApplication, `{spec: {source: {repoURL: %q}}}`, false},
		{"a repository's URL", repositoryInKubernetes, `{stringData: {url: %q}}`, false},
		{"a repository's proxy", holder{"idp_argocd_repository", "GROUP", strings.Replace(markedRepository, "}", "proxy = \"http://proxy.invalid\"\n}", 1),
			false, repositorySecret}, `{stringData: {proxy: %q}}`, false},
		{"a GitRepo", holder{"idp_fleet_git_repo", "GROUP/x", gitRepo, false, inPlane(kinds.GitRepo, "x")}, `{spec: {repo: %q}}`, true},
		{"any object", holder{"idp_object", "kubernetes,v1,ConfigMap,GROUP,a", anyObject("this", configMapYAML("a", "1"), ""), false,
			inPlane(kube.ConfigMap, "a")}, `{data: {value: %q}}`, false},
	} {
		cases = append(cases, markerCase{"a URL in " + c.name, c.rest, func(w *markerWorld) {
			w.create(c.config)
			cluster, ref := c.find(w.world)
			w.edit(cluster, ref, fmt.Sprintf(c.patch, w.markedURL()))
			w.tryImport(c.holder, 1, importRefused, "Take the credential out")
			if c.movable {
				w.tryMove(c.holder, ref)
			}
			w.step(savePlan, 2, "REDACTED@", "Someone has put a credential in")
			w.step("apply -refresh-only", 0)
			w.step("apply", 0)
			cluster, ref = c.find(w.world)
			fixed := w.get(cluster, ref)
			w.noLeak("object after the apply", fmt.Sprint(fixed.Object["spec"], kube.SecretValue(fixed, "url"), kube.SecretValue(fixed, "proxy"),
				kube.String(fixed.Object, "data", "value")))
			w.step(savePlan, 0)
		}})
	}
	return cases
}

// tryMove leaves the state and the configuration as it found them.
func (w *markerWorld) tryMove(h holder, ref kube.Ref) {
	w.Helper()
	state := w.stateText()
	w.foreignState("kubernetes_manifest", kube.Fields{"manifest": kube.Fields{"value": ref.New().Object}})
	w.config(h.config+moved, "kubernetes_manifest", h.typeName+".this")
	w.step(savePlan, 1, importRefused)
	w.file("terraform.tfstate", state)
	w.config(h.config)
}

// secretCopyCases import Secrets on which other tools have left copies.
func secretCopyCases() (cases []markerCase) {
	copied := `{"apiVersion":"v1","kind":"Secret","stringData":{"password":"old` + sandbox.Marker + `"}}`
	encoded := base64.StdEncoding.EncodeToString([]byte(copied))
	patch := fmt.Sprintf(`{metadata: {annotations: {%s: %q, kapp.k14s.io/original: %q, objectset.rio.cattle.io/applied: %q, example.com/backup: %q}}}`,
		kube.LastAppliedAnnotation, copied, copied, encoded, encoded)
	holders := map[string]holder{"a cluster's": clusterHolder, "a repository's": repositoryHolder, "a copied": copyHolder, "a given": secretHolder}
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		h := holders[name]
		cases = append(cases, markerCase{"copies on " + name + " Secret", h.rest, func(w *markerWorld) {
			w.create(h.config)
			cluster, ref := h.find(w.world)
			w.edit(cluster, ref, patch)
			w.step(savePlan, 0)
			w.tryImport(h, 0, "1 to import")
		}})
	}
	return cases
}

// reportCases are about what the provider only reads: statuses, outputs and lists.
var reportCases = []markerCase{
	{"a controller's message", true, func(w *markerWorld) {
		url := w.markedURL()
		// No controller runs this Application, so the message stays.
		w.put(platform.Hub, fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application,
		  metadata: {name: GROUP, namespace: argocd, annotations: {argocd.argoproj.io/skip-reconcile: "true"}},
		  spec: {project: default, source: {repoURL: REPO, path: .}, destination: {server: %q}},
		  status: {conditions: [{type: InvalidSpecError, message: %q}]}}`, inCluster, "cannot clone "+url))
		application := target("argoproj.io/v1alpha1", "Application", "cluster = \"argocd\"\nname = \"GROUP\"")
		w.config(gate(strings.Replace(application, `namespace = "GROUP"`, `namespace = "argocd"`, 1)+`failure_grace = "0s"`, "3s"))
		w.step("apply", 1, "REDACTED@")
	}},
	{"a condition and an output", false, func(w *markerWorld) {
		url := w.markedURL()
		w.widget("ok", fmt.Sprintf(`{conditions: [{type: Ready, status: "True"}], dsn: %q}`, url))
		w.widget("bad", fmt.Sprintf(`{conditions: [{type: Ready, status: "False", reason: %q, message: %q}]}`, url, strings.Repeat("x", 330)+" "+url+" "+strings.Repeat("x", 400)))
		ok, bad := widgetTarget("name = \"ok\"\noutputs = { dsn = \"self.status.dsn\", all = \"self.status\" }"), widgetTarget(`name = "bad"`)
		w.config(gate(ok, "1m") + `data "idp_readiness" "this" {` + "\n" + ok + bad + "}\n" +
			`output "read" { value = [data.idp_readiness.this, idp_readiness_gate.this.values] }`)
		w.step("apply", 0, "A credential was kept out of state", "REDACTED@")
		w.step(savePlan, 0)
		w.config(strings.Replace(gate(bad, "1s"), "this", "other", 1))
		w.step("apply", 1, "REDACTED@")
	}},
	{"an import of a repository's URL", true, func(w *markerWorld) {
		w.create(repositoryHolder.config)
		cluster, ref := repositoryHolder.find(w.world)
		w.edit(cluster, ref, fmt.Sprintf(`{stringData: {url: %q}}`, w.markedURL()))
		w.tryImport(repositoryHolder, 1, importRefused)
		w.step(savePlan, 2)
		w.remove(cluster, ref)
	}},
	{"a query", false, func(w *markerWorld) {
		w.put(platform.Host, planeYAML)
		w.edit(platform.Host, w.prod(), fmt.Sprintf(`{metadata: {annotations: {origin: %q}}}`, w.markedURL()))
		w.config("")
		w.file("planes.tfquery.hcl", w.expand("list \"spaces_control_plane\" \"found\" {\n provider = idp\n config { group = \"GROUP\" }\n}"))
		w.step("query -generate-config-out=generated.tf", 0, "is left out", importRefused, `annotations["origin"]`)
	}},
	{"a cluster's address", false, func(w *markerWorld) {
		w.create(clusterHolder.config)
		cluster, ref := clusterHolder.find(w.world)
		w.edit(cluster, ref, fmt.Sprintf(`{stringData: {server: %q}}`, w.markedURL()))
		w.step(savePlan, 2, "REDACTED@")
		w.step("apply", 0)
		w.noLeak("address after the apply", kube.SecretValue(w.registration("GROUP/prod"), "server"))
		w.step(savePlan, 0)
	}},
}

// serverCases are about the credentials that the provider sends.
var serverCases = []markerCase{
	{"a redirect", true, func(w *markerWorld) {
		var followed atomic.Int32
		elsewhere := platform.Serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Add(1) }))
		w.toHub.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
			if verb := sandbox.Verb(req); slices.Contains([]string{"POST", "PUT", "PATCH"}, verb) && !strings.HasSuffix(req.URL.Path, "/session") {
				http.Redirect(rw, req, elsewhere+"/login?token="+sandbox.Marker, http.StatusTemporaryRedirect)
			} else {
				next.ServeHTTP(rw, req)
			}
		})
		w.file("marker", sandbox.Marker)
		w.config(markedRepository)
		w.step("apply", 1, "307")
		w.equal("the requests that followed the redirect", followed.Load(), int32(0))
	}},
	{"a policy that echoes a repository's password", true, func(w *markerWorld) {
		w.echoPasswords(platform.Hub, sandbox.ArgoCDNamespace, fmt.Sprintf(`'name' in object.data && object.data.name == '%s'`,
			base64.StdEncoding.EncodeToString([]byte(w.group))))
		w.file("marker", sandbox.Marker)
		w.config(markedRepository)
		w.step("apply", 1, "weak password")
	}},
	{"a policy that echoes a copied value", false, func(w *markerWorld) {
		w.putSecret(plane, "db", "password: "+sandbox.Marker)
		w.echoPasswords(plane, w.group, `object.metadata.namespace == 'GROUP'`)
		w.config(markedCopy)
		w.step("apply", 1, "weak password")
	}},
}

// echoPasswords has a cluster refuse the Secrets that match a CEL condition, in words that quote their password.
func (w *markerWorld) echoPasswords(cluster *sandbox.Cluster, namespace, condition string) {
	w.Helper()
	const apiVersion = "admissionregistration.k8s.io/v1"
	w.put(cluster, fmt.Sprintf(`{apiVersion: %[1]s, kind: ValidatingAdmissionPolicy, metadata: {name: GROUP}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]},
  validations: [{expression: %[2]q, messageExpression: "'weak password ' + object.data.password"}]}}
---
{apiVersion: %[1]s, kind: ValidatingAdmissionPolicyBinding, metadata: {name: GROUP}, spec: {policyName: GROUP, validationActions: [Deny]}}`,
		apiVersion, "!(has(object.data) && 'password' in object.data && "+condition+")"))
	probes := 0
	w.eventually("the policy is in force", func() bool {
		probes++
		err := cluster.Put(w.Context(), w.expand(fmt.Sprintf(
			`{apiVersion: v1, kind: Secret, metadata: {name: GROUP-probe-%d, namespace: %s}, stringData: {name: GROUP, password: a}}`, probes, namespace)))
		return err != nil && strings.Contains(err.Error(), "weak password YQ==")
	})
}

func TestObjectWithItsOwnCredentialURLPlansEmpty(t *testing.T) {
	w := newWorld(t)
	const url = "postgres://app:chosen-by-the-user@db/app"
	w.config(anyObject("this", configMapYAML("a", url), `outputs = { url = "self.data.value" }`) +
		`output "url" { value = idp_object.this.values.url }`).apply()
	w.equal("the output", w.output("url"), url)
	w.planIsEmpty()
}
