package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/errgroup"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// ArgoCDNamespace is where the sandbox's Argo CD keeps its objects.
const ArgoCDNamespace = "argocd"

// ArgoCDOtherNamespaces matches the other namespaces in which it serves Applications and ApplicationSets.
const ArgoCDOtherNamespaces = "team-*"

// ArgoCD is a real Argo CD whose four components run as local processes.
type ArgoCD struct {
	// URL is argocd-server's, and Password is that of its user admin.
	URL, Password string

	sandbox             *Sandbox
	controller          launch
	controllerHealthURL string
	// running is the application controller, and others are the rest of the processes.
	running *process
	others  []*process
}

// StartArgoCD installs Argo CD's CRDs and settings in hub, from its Go module, and starts it.
func (s *Sandbox) StartArgoCD(ctx context.Context, hub *Cluster) (*ArgoCD, error) {
	a := &ArgoCD{Password: newToken(), sandbox: s}
	if err := a.install(ctx, hub); err != nil {
		return nil, fmt.Errorf("installing Argo CD: %w", err)
	}
	return a, a.start(ctx, hub)
}

func (a *ArgoCD) start(ctx context.Context, hub *Cluster) error {
	s := a.sandbox
	redisPort, repoPort, serverPort, metricsPort := freePort(), freePort(), freePort(), freePort()
	a.URL, a.controllerHealthURL = "https://"+loopback(serverPort), "http://"+loopback(metricsPort)+"/healthz"
	env, err := a.environment(ctx, hub)
	if err != nil {
		return err
	}
	component := func(name string, args ...string) launch {
		return launch{name: name, program: ArgoCDProgram(), args: args, env: env, renamed: true}
	}
	redis, repoServer := "--redis="+loopback(redisPort), "--repo-server="+loopback(repoPort)
	listeners := func(port string) []string {
		return []string{"--address=127.0.0.1", "--port=" + port, "--metrics-address=127.0.0.1", "--metrics-port=" + freePort(), redis}
	}
	a.controller = component("argocd-application-controller", redis, repoServer, "--metrics-port="+metricsPort, "--commit-server="+loopback(freePort()))
	project := kube.Type{APIVersion: "argoproj.io/v1alpha1", Kind: "AppProject"}.Named(ArgoCDNamespace, "default")
	setsProbe := loopback(freePort())

	serverReady := func(ctx context.Context) error {
		_, err := hub.Get(ctx, project)
		return errors.Join(err, s.answers(a.URL+"/api/version", "")(ctx))
	}
	group, starting := errgroup.WithContext(ctx)
	var mu sync.Mutex
	start := func(l launch, ready func(context.Context) error) {
		group.Go(func() error {
			started, err := s.start(starting, l)
			if err != nil {
				return err
			}
			mu.Lock()
			a.others = append(a.others, started)
			mu.Unlock()
			return started.await(starting, ready)
		})
	}
	start(launch{name: "redis", program: programs.Redis, args: []string{"--bind", "127.0.0.1", "--port", redisPort, "--save", ""}},
		listens(loopback(redisPort)))
	start(component("argocd-repo-server", listeners(repoPort)...), listens(loopback(repoPort)))
	start(component("argocd-server", append(listeners(serverPort), repoServer, "--dex-server="+loopback(freePort()))...), serverReady)
	start(component("argocd-applicationset-controller", "--argocd-repo-server="+loopback(repoPort),
		"--metrics-addr="+loopback(freePort()), "--probe-addr="+setsProbe, "--webhook-addr="+loopback(freePort())), listens(setsProbe))
	if err := group.Wait(); err != nil {
		return err
	}
	if err := hub.Edit(ctx, project, `{spec: {sourceNamespaces: ["`+ArgoCDOtherNamespaces+`"]}}`); err != nil {
		return err
	}
	// The application controller needs the default project, which argocd-server has made by now.
	return a.ResumeController(ctx)
}

// Login returns a session token for a local account that has the administrator's password.
func (a *ArgoCD) Login(ctx context.Context, account string) (string, error) {
	body := strings.NewReader(toJSON(map[string]string{"username": account, "password": a.Password}))
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL+"/api/v1/session", body)
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := a.sandbox.pki.transport.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	var answer kube.Fields
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil || answer["token"] == nil {
		return "", fmt.Errorf("logging in as %s: %s %v", account, resp.Status, answer["message"])
	}
	return kube.String(answer, "token"), nil
}

// HaltController kills the application controller.
func (a *ArgoCD) HaltController() { a.running.stop() }

// ResumeController starts the application controller.
func (a *ArgoCD) ResumeController(ctx context.Context) (err error) {
	a.running, err = a.sandbox.start(ctx, a.controller)
	return err
}

// RestartControllerAt has the application controller reach the hub at url, such as a proxy's, until it is next started.
func (a *ArgoCD) RestartControllerAt(ctx context.Context, url string) error {
	dir, err := a.sandbox.folder("controller")
	if err == nil {
		err = WriteFiles(dir, map[string]string{"kubeconfig": a.sandbox.Kubeconfig(url, a.sandbox.Hub.Token, ArgoCDNamespace)})
	}
	if err != nil {
		return err
	}
	redirected := a.controller
	redirected.env = append(slices.Clone(redirected.env), "KUBECONFIG="+filepath.Join(dir, "kubeconfig"))
	a.HaltController()
	a.running, err = a.sandbox.start(ctx, redirected)
	return err
}

// InstallArgoCD gives a cluster Argo CD's CRDs and settings, and starts nothing.
func (s *Sandbox) InstallArgoCD(ctx context.Context, hub *Cluster) error {
	return (&ArgoCD{sandbox: s}).install(ctx, hub)
}

func (a *ArgoCD) install(ctx context.Context, hub *Cluster) error {
	source, err := ArgoCDProgram().Source(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(
		hub.PutObjects(ctx, kube.Namespace.Named("", ArgoCDNamespace).New()),
		hub.putFiles(ctx, filepath.Join(source, "manifests", "crds", "*-crd.yaml"), ""),
		hub.putFiles(ctx, filepath.Join(source, "manifests", "base", "config", "argocd-*.yaml"), ArgoCDNamespace),
	); err != nil {
		return err
	}
	return errors.Join(
		a.setCredentials(ctx, hub),
		// Upbound asks for both. Without the second, a kind that a plane does not let Argo CD list blocks every sync to it.
		hub.Edit(ctx, kube.ConfigMap.Named(ArgoCDNamespace, "argocd-cm"),
			`{data: {application.resourceTrackingMethod: annotation, resource.respectRBAC: normal}}`),
	)
}

// setCredentials writes what argocd-server would otherwise make up, so that the sandbox knows it.
func (a *ArgoCD) setCredentials(ctx context.Context, hub *Cluster) error {
	hash, err := bcrypt.GenerateFromPassword([]byte(a.Password), bcrypt.MinCost)
	if err != nil {
		return err
	}
	key, err := os.ReadFile(a.sandbox.pki.keyFile)
	if err != nil {
		return err
	}
	patch := &kube.Object{Object: kube.Fields{}}
	for name, value := range map[string]string{
		"admin.password": string(hash), "admin.passwordMtime": "2020-01-01T00:00:00Z", "server.secretkey": newToken(),
		"tls.crt": a.sandbox.CA(), "tls.key": string(key),
	} {
		kube.SetSecretValue(patch, name, value)
	}
	return hub.Edit(ctx, kube.Secret.Named(ArgoCDNamespace, "argocd-secret"), toJSON(patch.Object))
}

func (a *ArgoCD) environment(ctx context.Context, hub *Cluster) ([]string, error) {
	dir, err := a.sandbox.folder("argocd")
	if err != nil {
		return nil, err
	}
	renderers, err := programs.Fetch(ctx, programs.Helm, programs.Kustomize)
	if err != nil {
		return nil, err
	}
	kubeconfig := filepath.Join(dir, "kubeconfig")
	path := []string{filepath.Dir(renderers[0]), filepath.Dir(renderers[1]), dir, os.Getenv("PATH")}
	binary, err := ArgoCDProgram().Path(ctx)
	if err != nil {
		return nil, err
	}
	return []string{
			"KUBECONFIG=" + kubeconfig, "PATH=" + strings.Join(path, string(os.PathListSeparator)), "TMPDIR=" + dir,
			"ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false", "ARGOCD_LOG_LEVEL=warn",
			"ARGOCD_TLS_DATA_PATH=" + dir, "ARGOCD_SSH_DATA_PATH=" + dir, "ARGOCD_PLUGINSOCKFILEPATH=" + dir,
			// By default every Argo CD on a machine has one socket for Git's passwords, and the last to start takes it.
			"ARGOCD_ASK_PASS_SOCK=" + filepath.Join(dir, "ask-pass"),
			"ARGOCD_SYNC_WAVE_DELAY=0", "ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_PROGRESSIVE_SYNCS=true",
			"ARGOCD_APPLICATION_NAMESPACES=" + ArgoCDOtherNamespaces, "ARGOCD_APPLICATIONSET_CONTROLLER_NAMESPACES=" + ArgoCDOtherNamespaces,
			// The ApplicationSet controller refuses to serve other namespaces while any SCM provider is allowed.
			"ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_SCM_PROVIDERS=false",
		}, errors.Join(
			os.WriteFile(kubeconfig, []byte(a.sandbox.Kubeconfig(hub.URL, hub.Token, ArgoCDNamespace)), 0o600),
			// Argo CD finds the CA of a Git or Helm server in a file named after the host.
			os.WriteFile(filepath.Join(dir, "127.0.0.1"), a.sandbox.pki.bundle, 0o600),
			os.WriteFile(filepath.Join(dir, "up"), []byte(upProgram), 0o700),
			// Git asks this program for passwords.
			os.Symlink(binary, filepath.Join(dir, "argocd")),
		)
}
