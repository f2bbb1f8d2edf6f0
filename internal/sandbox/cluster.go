package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// Cluster is a real kube-apiserver. It has no nodes, so it runs no Pods.
type Cluster struct {
	*kube.Client
	URL string
	// Token is an administrator's, and KubeconfigPath is a file that holds it.
	Token          string
	KubeconfigPath string

	sandbox     *Sandbox
	dynamic     dynamic.Interface
	apiServer   launch
	running     *process
	controllers *process
}

// StartCluster starts an API server with RBAC.
func (s *Sandbox) StartCluster(ctx context.Context, name string) (*Cluster, error) {
	etcdURL, err := s.etcd()
	if err != nil {
		return nil, err
	}
	dir, err := s.folder(name)
	if err != nil {
		return nil, err
	}
	port, tokens := freePort(), filepath.Join(dir, "tokens.csv")
	c := &Cluster{URL: "https://" + loopback(port), Token: newToken(), KubeconfigPath: filepath.Join(dir, "kubeconfig"), sandbox: s}
	if err := os.WriteFile(tokens, []byte(c.Token+",admin,admin,system:masters\n"), 0o600); err != nil {
		return nil, err
	}
	if err := os.WriteFile(c.KubeconfigPath, []byte(s.Kubeconfig(c.URL, c.Token, "")), 0o600); err != nil {
		return nil, err
	}
	if c.Client, err = kube.NewClient(c.restConfig()); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfig(c.restConfig()); err != nil {
		return nil, err
	}
	c.apiServer = launch{name: "kube-apiserver-" + name, program: programs.APIServer, args: []string{
		"--etcd-servers=" + etcdURL, "--etcd-prefix=/" + filepath.Base(dir),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + port, "--endpoint-reconciler-type=none",
		"--tls-cert-file=" + s.pki.certFile, "--tls-private-key-file=" + s.pki.keyFile,
		"--token-auth-file=" + tokens, "--authorization-mode=RBAC",
		"--service-account-issuer=" + c.URL, "--service-account-key-file=" + s.pki.keyFile, "--service-account-signing-key-file=" + s.pki.keyFile,
		"--service-cluster-ip-range=10.96.0.0/16", "--disable-admission-plugins=ServiceAccount",
		// etcd 3.4.16 cannot report a watch's progress. With WatchList on, the API server then refuses
		// every watch that names no resourceVersion, and some controllers never hear of a change.
		"--feature-gates=WatchList=false",
	}}
	return c, c.Resume(ctx)
}

func (c *Cluster) restConfig() *rest.Config {
	return &rest.Config{Host: c.URL, BearerToken: c.Token, QPS: -1, WarningHandler: rest.NoWarnings{}, TLSClientConfig: rest.TLSClientConfig{CAData: c.sandbox.pki.bundle}}
}

// Halt kills the API server. Its data stays.
func (c *Cluster) Halt() { c.running.stop() }

// Resume starts the API server at the same address.
func (c *Cluster) Resume(ctx context.Context) (err error) {
	if c.running, err = c.sandbox.start(ctx, c.apiServer); err != nil {
		return err
	}
	return c.running.await(ctx, c.sandbox.answers(c.URL+"/readyz", c.Token))
}

// StartControllers adds garbage collection, namespace deletion and service account tokens. Install
// CRDs first: the garbage collector looks for new kinds only every 30 seconds.
func (c *Cluster) StartControllers(ctx context.Context) (err error) {
	c.controllers, err = c.sandbox.start(ctx, launch{name: "kube-controller-manager", program: programs.ControllerManager, args: []string{
		"--kubeconfig=" + c.KubeconfigPath, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=200", "--kube-api-burst=400",
		"--controllers=garbagecollector,namespace,serviceaccount-token,clusterrole-aggregation",
		"--service-account-private-key-file=" + c.sandbox.pki.keyFile, "--root-ca-file=" + c.sandbox.pki.certFile,
	}})
	return err
}

// Stop ends the cluster's processes before the sandbox closes.
func (c *Cluster) Stop() {
	if c.controllers != nil {
		c.controllers.stop()
	}
	c.Halt()
}

// Kubeconfig returns the text of a kubeconfig for a server in this sandbox.
func (s *Sandbox) Kubeconfig(server, token, namespace string) string {
	const name = "sandbox"
	text, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: server, CertificateAuthorityData: s.pki.bundle}},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
	if err != nil {
		panic(fmt.Sprintf("a kubeconfig of plain strings cannot fail to encode: %v", err))
	}
	return string(text)
}

// Marker is part of every credential that the sandbox makes, so that a test can search for leaks.
const Marker = "s3cr3tMarker"

func newToken() string { return Marker + rand.Text() }
