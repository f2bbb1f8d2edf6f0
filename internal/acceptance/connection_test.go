package acceptance

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func TestNoAmbientFallback(t *testing.T) {
	w := newWorld(t)
	decoy := must(url.Parse(w.toHost.URL))(t)
	kubeconfig := w.file(".kube/config", platform.Kubeconfig(w.toHost.URL, platform.Host.Token, ""))
	w.Env = append(w.Env, "KUBECONFIG="+kubeconfig, "HOME="+w.Dir, "KUBERNETES_MASTER="+w.toHost.URL,
		"KUBERNETES_SERVICE_HOST="+decoy.Hostname(), "KUBERNETES_SERVICE_PORT="+decoy.Port())
	w.provider = ""
	w.config(controlPlane("")).fails("plan", `has no connection for "spaces"`, "spaces { kubernetes { config_path", "never used unasked")

	// Only the top-level block reads KUBE_*.
	w.Env = append(w.Env, "KUBE_CONFIG_PATH="+kubeconfig)
	w.provider = "spaces {\n kubernetes {}\n}\n"
	w.config(controlPlane("")).fails("apply", "does not say where the cluster is")
	w.noRequestAtAll(w.toHost)

	w.provider = ""
	w.config(controlPlane("")).apply("1 added")
}

func TestUnknownConnection(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	w.provider = `
	  spaces {
	    kubernetes { config_path = terraform_data.built.output.host }
	  }
	  argocd {
	    kubernetes { config_path = terraform_data.built.output.hub }
	  }
	`
	config := controlPlane("") + bootstrap(`wait_for = "registered"`) + `
	  resource "terraform_data" "built" {
	    input = { host = "host.kubeconfig", hub = "hub.kubeconfig", version = %d }
	  }
	  resource "idp_readiness_gate" "prod" {
	    target { ref = spaces_control_plane.prod.ref }
	  }`
	w.config(config, 1).planHas("4 to add")
	w.noRequestAtAll(w.toHost)
	w.noRequestAtAll(w.toHub)
	w.apply("4 added")

	before := len(w.toHost.Requests()) + len(w.toHub.Requests())
	w.config(config, 2).planHas("Could not check for changes", "0 to add, 1 to change, 0 to destroy")
	w.equal("the number of requests", len(w.toHost.Requests())+len(w.toHub.Requests()), before)

	w.provider = ""
	w.config("").fails("plan", "remove its resources first")
}

// admitOnly makes the host accept one token, which the test can change.
func (w *world) admitOnly(token string) *atomic.Value {
	valid := new(atomic.Value)
	valid.Store(token)
	w.toHost.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.Header.Get("Authorization") != fmt.Sprint("Bearer ", valid.Load()) {
			sandbox.Refuse(rw, http.StatusUnauthorized)
			return
		}
		req.Header.Set("Authorization", "Bearer "+platform.Host.Token)
		next.ServeHTTP(rw, req)
	})
	return valid
}

func TestSavedPlanOutlivesItsToken(t *testing.T) {
	t.Parallel()
	const first, second = sandbox.Marker + "A", sandbox.Marker + "B"
	const plugin = `read token < token; printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s"}}' "$token"`
	for name, credential := range map[string]string{
		"environment": "",
		"file":        `token_file = "token"`,
		"exec":        "exec {\n api_version = \"client.authentication.k8s.io/v1\"\n command = \"/bin/sh\"\n args = [\"plugin.sh\"]\n}",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			valid := w.admitOnly(first)
			use := func(token string) {
				valid.Store(token)
				if w.file("token", token+"\n"); credential == "" {
					w.Env = append(w.Env, "KUBE_TOKEN="+token)
				}
			}
			w.file("plugin.sh", plugin)
			w.provider = fmt.Sprintf("kubernetes {\n host = %q\n cluster_ca_certificate = %q\n %s\n}\n", w.toHost.URL, platform.CA(), credential)
			use(first)
			w.config(controlPlane("")).run("plan", "-out="+planFile)
			use(second)
			w.start("apply", planFile).exits(0, "1 added")
		})
	}
}

func TestTokenFileRotatesDuringAWait(t *testing.T) {
	w := newWorld(t)
	w.behave(sandbox.Behaviour{Stuck: true})
	valid := w.admitOnly("first")
	w.provider = fmt.Sprintf("kubernetes {\n host = %q\n cluster_ca_certificate = %q\n token_file = %q\n}\n", w.toHost.URL, platform.CA(), w.file("token", "first"))
	run := w.config(controlPlane("")).start("apply")
	w.awaitRequest(w.toHost, "WATCH")
	valid.Store("second")
	w.file("token", "second")
	w.behave(sandbox.Behaviour{})
	run.exits(0, "1 added")
}

func TestConnectionMistakes(t *testing.T) {
	w := newWorld(t)
	for connection, says := range map[string]string{
		`config_path = "host.kubeconfig"` + "\n" + `config_context = "prod"`: `has no context "prod": set config_context to one of ["sandbox"]`,
		`config_path = "nowhere"`:              "open nowhere: no such file",
		fmt.Sprintf("host = %q", w.toHost.URL): "Check the connection's credential and CA certificate",
	} {
		w.provider = "kubernetes {\n" + connection + "\n}\n"
		w.config(controlPlane("")).fails("apply", says)
	}
	w.provider = "kubernetes { config_path = \"host.kubeconfig\" }\n"
	w.config(strings.Replace(controlPlane(briefGrace), "GROUP", "GROUP-missing", 1)).fails("apply", `namespaces "GROUP-missing" not found`, "create it first with idp_spaces_group")
	w.config(`resource "idp_argocd_bootstrap" "x" { cluster = "edge" }`).fails("plan", `no cluster named "edge"`)
}

func TestNoCredentialInLogsOrPlans(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	log := filepath.Join(w.Dir, "trace.log")
	w.config(controlPlane("") + bootstrap(application("")) + `
	  resource "idp_readiness_gate" "secret" {
	    target {
	      cluster     = "spaces"
	      api_version = "v1"
	      kind        = "Secret"
	      namespace   = "GROUP"
	      name        = spaces_control_plane.prod.connection_secret_name
	      ready_when  = "self.data.kubeconfig != ''"
	    }
	  }`)
	w.Env = append(w.Env, "TF_LOG=TRACE", "TF_LOG_PATH="+log)
	w.apply()
	w.rotate()
	w.run("plan", "-out="+planFile)
	w.start("show", "-json", planFile).exits(0, "credentials_digest")
	w.run("apply", planFile)
	w.start("show", "-json").exits(0, "credentials_digest")
	w.run("destroy")

	trace := string(must(os.ReadFile(log))(t))
	w.contains(trace, "Application argocd/GROUP-prod-bootstrap: ready")
	w.noLeak("TRACE log", trace)
}

func TestClusterCredentialsAndFromSecret(t *testing.T) {
	w := newWorld(t)
	w.provider += `cluster {
	  name = "copy"
	  from_secret {
	    cluster   = "spaces"
	    namespace = "GROUP"
	    name      = "kubeconfig-prod"
	  }
	}
	`
	w.config(controlPlane("") + anyObject("direct", configMapYAML("direct", "1"), `cluster = "copy"`+"\ndepends_on = [spaces_control_plane.prod]") + `
	ephemeral "idp_cluster_credentials" "prod" { cluster = spaces_control_plane.prod.id }
	provider "idp" {
	  alias = "inside"
	  kubernetes {
	    host                   = ephemeral.idp_cluster_credentials.prod.host
	    cluster_ca_certificate = ephemeral.idp_cluster_credentials.prod.cluster_ca_certificate
	    token                  = ephemeral.idp_cluster_credentials.prod.token
	  }
	  cluster {
	    name       = "text"
	    kubeconfig = ephemeral.idp_cluster_credentials.prod.kubeconfig
	  }
	}
	` + anyObject("a", configMapYAML("a", "1"), "provider = idp.inside") + anyObject("b", configMapYAML("b", "1"), "provider = idp.inside\ncluster = \"text\"")).apply("4 added")
	w.rotate()
	w.planIsEmpty()
	w.noRequestAtAll(w.toPlane)
	w.run("destroy")

	w.provider = strings.Replace(w.provider, `cluster   = "spaces"`, `cluster = "copy"`, 1)
	w.config(anyObject("direct", configMapYAML("direct", "1"), `cluster = "copy"`)).fails("plan", "lead in a circle")
}
