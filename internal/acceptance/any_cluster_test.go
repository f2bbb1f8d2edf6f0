package acceptance

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const (
	suppliedToken       = "credentials {\n source = \"token\"\n token_wo = file(\"token\")\n}\n"
	suppliedCertificate = `credentials {
	  source                = "client_certificate"
	  client_certificate_wo = file("client.crt")
	  client_key_wo         = file("client.key")
	}
	`
	throughProxy = "proxy_url_wo = file(\"proxy\")\n"
	gatewayCA    = "ca_certificate = file(\"gateway.pem\")\n"
	eksARN       = "arn:aws:eks:eu-west-1:111122223333:cluster/prod"
)

// farName is what `argocd cluster add` calls an EKS cluster. Its slash must not make it a control plane's id.
const farName = "arn:aws:eks:eu-west-1:111122223333:cluster/GROUP"

// undeclared registers a cluster that the provider block does not have.
func undeclared(server, more string) string {
	return fmt.Sprintf("resource \"idp_argocd_bootstrap\" \"this\" {\n cluster = %q\n server = %q\n namespaces = [\"GROUP\"]\n%s\n}\n",
		farName, server, more)
}

func (w *world) configOf(secret *kube.Object) (config kube.Fields) {
	w.Helper()
	w.ok(json.Unmarshal([]byte(kube.SecretValue(secret, "config")), &config))
	return config
}

func TestSuppliedCredentialsDeploy(t *testing.T) {
	overBothTransports(t, func(w *world) {
		g := w.newGateway()
		_, tunnels := g.behindProxy()
		declare := func(access string) {
			w.config(undeclared(g.URL, gatewayCA+access+application(`name = "GROUP"`)+"timeouts {\n create = \"2m\"\n update = \"2m\"\n}"))
		}
		deploys := func(value string, phrases ...string) {
			w.Helper()
			w.commit(bootstrapFiles(value))
			w.apply(phrases...)
			w.equal("the deployed value", w.deployed(), value)
			w.planIsEmpty()
		}
		g.issueToken("1")
		declare(suppliedToken + throughProxy)
		deploys("token", "1 added")
		w.equal("whether Argo CD came through the proxy", tunnels.Load() > 0, true)
		g.issueToken("2")
		deploys("new token", "A credential has rotated", "1 changed")

		g.issueCertificate()
		declare(suppliedCertificate)
		deploys("certificate", "1 changed")
		config := w.configOf(w.registration(farName))
		w.equal("the old token and proxy", []any{config["bearerToken"], config["proxyUrl"]}, []any{nil, nil})

		g.die()
		w.start("destroy").exits(0, "1 destroyed")
		w.equal("the registrations", len(w.registrations(farName)), 0)
		w.expectExists(platform.Hub, w.app("GROUP"), false)
		w.equal("the workload", w.deployed(), "certificate")
		w.noRequestAtAll(w.toPlane)
		w.noRequestAtAll(w.toHost)
	})
}

func TestDestroyThatWaitsForADeadClustersWorkloadsCanBeGivenUp(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(bootstrapFiles("one"))
		g := w.newGateway()
		g.issueToken("1")
		declare := func(more string) *world {
			return w.config(undeclared(g.URL, gatewayCA+suppliedToken+application(`name = "GROUP"`)+more))
		}
		declare(`on_destroy = "delete_workloads"`).apply()
		g.die()
		run := w.start("destroy")
		w.eventually("the deletion has begun", func() bool { return w.get(platform.Hub, w.app("GROUP")).GetDeletionTimestamp() != nil })
		run.interrupt().exits(1)

		declare(`timeouts { update = "1s" }`).fails("apply")
		w.start("destroy").exits(0, "1 destroyed")
		w.expectExists(platform.Hub, w.app("GROUP"), false)
		w.equal("the registrations", len(w.registrations(farName)), 0)
	})
}

// suppliedCases are those of the markers sweep for the credentials of a registration.
var suppliedCases = []markerCase{
	{"a supplied token and a proxy's password", true, func(w *markerWorld) {
		g := w.newGateway()
		w.rotateSupplied(g, suppliedToken+throughProxy, func(round string) { g.issueToken(round) })
	}},
	{"a supplied certificate", true, func(w *markerWorld) {
		g := w.newGateway()
		w.rotateSupplied(g, suppliedCertificate, func(string) { g.issueCertificate() })
	}},
}

func (w *markerWorld) rotateSupplied(g *gateway, access string, issue func(round string)) {
	w.Helper()
	g.behindProxy()
	issue("1")
	h := holder{typeName: "idp_argocd_bootstrap", id: farName, config: undeclared(g.URL, gatewayCA+access+`wait_for = "registered"`)}
	w.config(h.config)
	w.step("apply", 0)
	w.tryImport(h, 0, "1 to import, 0 to add, 0 to change")
	issue("2")
	w.step(savePlan, 2, "A credential has rotated")
	w.step("apply "+planFile, 0)
	w.step(savePlan, 0)
	if w.rest { // Argo CD's API tries the credential, and quotes what went wrong.
		issue("3")
		g.accepted.Store("another")
		w.step("apply", 1, "provide credentials")
	}
}

// anothersRegistration makes the Secret as argocd_cluster does, with every setting that the gateway can take.
func (w *world) anothersRegistration(g *gateway) *kube.Object {
	proxyURL, _ := g.behindProxy()
	config := fmt.Sprintf(`{"bearerToken":%q,"proxyUrl":%q,"disableCompression":true,`+
		`"tlsClientConfig":{"insecure":false,"serverName":"example.com","caData":%q}}`,
		g.issueToken("1"), proxyURL, base64.StdEncoding.EncodeToString([]byte(g.ca())))
	return w.writtenBy(platform.Hub, "argocd-server", fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: GROUP, namespace: argocd,
  labels: {argocd.argoproj.io/secret-type: cluster, a: "1"}, annotations: {managed-by: argocd.argoproj.io}},
  stringData: {name: %q, server: %q, namespaces: GROUP, shard: "0", config: %q}}`, farName, g.URL, config))
}

func TestUndeclaredClusterIsAdoptedWithNothingLost(t *testing.T) {
	const existing = "credentials { source = \"existing\" }\n"
	overBothTransports(t, func(w *world) {
		g := w.newGateway()
		before := w.anothersRegistration(g)
		declare := func(label, access string) string {
			return undeclared(g.URL, access+fmt.Sprintf("shard = 0\nlabels = { a = %q }", label))
		}
		unchanged := func(label string) {
			w.Helper()
			after := w.registration(farName)
			w.equal("the config", w.configOf(after), w.configOf(before))
			w.equal("the rest", []any{after.GetUID(), kube.SecretValue(after, "namespaces"), kube.SecretValue(after, "shard"), after.GetLabels()["a"]},
				[]any{before.GetUID(), "GROUP", "0", label})
			w.planIsEmpty()
		}
		w.config(declare("1", existing)).fails("plan", "cannot make a Secret")
		w.importsWithGeneratedConfig("idp_argocd_bootstrap " + farName)

		w.foreignState("argocd_cluster", kube.Fields{"name": farName, "server": g.URL})
		w.config(declare("1", suppliedToken)+moved, "argocd_cluster", "idp_argocd_bootstrap.this")
		if !w.rest { // Argo CD's API shows neither.
			w.planHas("set tls_server_name", "Set ca_certificate")
		}
		w.config(declare("2", existing)+moved, "argocd_cluster", "idp_argocd_bootstrap.this").apply("moved from", "0 added, 1 changed, 0 destroyed")
		unchanged("2")
		w.config(declare("2", existing+"project = \"default\"\ncluster_resources = true\n")).apply("1 changed")
		scoped := w.registration(farName)
		w.equal("the scope", []any{kube.SecretValue(scoped, "project"), kube.SecretValue(scoped, "clusterResources")}, []any{"default", "true"})
		unchanged("2")
		w.config(declare("3", suppliedToken+gatewayCA+`tls_server_name = "example.com"`+"\n")).apply("1 changed")
		unchanged("3")

		w.run("destroy")
		w.equal("the registrations", len(w.registrations(farName)), 0)
	})
}

// No controller serves the world's own namespace, so nothing acts on the ARN or runs AWS's login.
func TestAmazonsManagedHub(t *testing.T) {
	w := newWorld(t)
	w.ownHubNamespace()
	w.put(platform.Hub, `{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default, namespace: GROUP}, spec: {}}`)
	secret := func() *kube.Object {
		secrets, _, err := platform.Hub.List(t.Context(), kinds.ClusterSecrets(w.group))
		if w.ok(err); len(secrets) != 1 {
			t.Fatalf("the hub has %d registrations, want 1", len(secrets))
		}
		return secrets[0]
	}
	// The ARN is unknown at plan, as that of a cluster which the same run makes.
	byARN := undeclared("${terraform_data.eks.output}", `credentials { source = "none" }`) +
		fmt.Sprintf("resource \"terraform_data\" \"eks\" { input = %q }\n", eksARN)
	w.config(byARN).apply("The hub has no argocd-cm", "2 added")
	w.equal("the server", kube.SecretValue(secret(), "server"), eksARN)
	w.equal("the config", kube.SecretValue(secret(), "config"), `{"tlsClientConfig":{"insecure":false}}`)

	w.config(byARN + `resource "idp_argocd_settings" "this" { respect_rbac = "normal" }`).apply("1 added, 0 changed")
	settings := w.get(platform.Hub, w.configMap("argocd-cm"))
	w.equal("the labels", settings.GetLabels(), map[string]string{"app.kubernetes.io/part-of": "argocd"})
	w.equal("the data", kube.StringMap(settings.Object, "data"), map[string]string{"resource.respectRBAC": "normal"})
	w.planIsEmpty()

	w.config(undeclared(w.toPlane.URL, `credentials {
	  source = "aws"
	  aws {
	    cluster_name = "prod"
	    role_arn     = "arn:aws:iam::111122223333:role/deploy"
	  }
	}`)).apply("1 changed, 2 destroyed")
	w.equal("the login", w.configOf(secret())["awsAuthConfig"], kube.Fields{"clusterName": "prod", "roleARN": "arn:aws:iam::111122223333:role/deploy"})
	w.importsWithGeneratedConfig("idp_argocd_bootstrap " + farName)
	w.noRequestAtAll(w.toPlane)
}

func TestTwoHubsRegisterOneCluster(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(bootstrapFiles("one"))
		w.put(platform.Hub, `{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: GROUP}}`)
		// The old hub is another namespace. It makes the account, and the real Argo CD joins it.
		old := newWorkspace(w.T, w.group)
		others, _, _ := strings.Cut(w.provider, "argocd {")
		old.provider = others + fmt.Sprintf("argocd {\n namespace = \"GROUP\"\n kubernetes { config_path = %q }\n}\n", platform.Hub.KubeconfigPath)
		old.config(sharedPlaneAs("")).apply("1 added")
		w.config(sharedPlaneAs(application(`name = "GROUP"`))).apply("1 added")

		old.start("destroy").exits(0, "It is also used by", "1 destroyed")
		w.planIsEmpty()
		w.commit(bootstrapFiles("two"))
		w.config(sharedPlaneAs("labels = { a = \"1\" }\n" + application(`name = "GROUP"`))).apply("1 changed")
		w.equal("the deployed value", w.deployed(), "two")
		w.run("destroy")
		w.expectExists(plane, w.accountToken(), false)
	})
}

func TestMistakesInASuppliedRegistration(t *testing.T) {
	w := newOfflineWorld(t)
	const server = "https://edge.invalid"
	w.file("token", "Bearer "+sandbox.Marker)
	w.file("proxy", "ftp://ann:"+sandbox.Marker+"@proxy.invalid")
	w.file("client.crt", sandbox.Marker)
	w.file("client.key", sandbox.Marker)
	const none = "credentials { source = \"none\" }\n"
	var config strings.Builder
	var phrases []string
	for phrase, mistake := range map[string]string{
		`without "Bearer"`:                    undeclared(server, suppliedToken),
		`"token" needs token_wo`:              undeclared(server, `credentials { source = "token" }`),
		"client_key_wo is not PEM":            undeclared(server, suppliedCertificate),
		`"aws" needs an aws block`:            undeclared(server, `credentials { source = "aws" }`),
		"socks5:// URL":                       undeclared(server, none+throughProxy),
		"give it as proxy_url_wo":             undeclared(server, none+`proxy_url = "http://ann:chosen@proxy.invalid"`),
		"ARN must be an EKS cluster's":        undeclared("arn:aws:iam::111122223333:role/deploy", none),
		"takes an ARN as server":              undeclared(eksARN, "credentials {\n source = \"aws\"\n aws { cluster_name = \"a\" }\n}"),
		"remove tls_server_name, or choose a": undeclared(server, "credentials { source = \"existing\" }\ntls_server_name = \"a\""),
	} {
		config.WriteString(strings.Replace(mistake, `"this"`, fmt.Sprintf(`"r%d"`, len(phrases)), 1))
		phrases = append(phrases, phrase)
	}
	w.config(config.String()).fails("validate", phrases...)
}
