package kube

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount/"

// base returns the settings that the connection's other arguments override.
func (c Connection) base() (*api.Cluster, *api.AuthInfo, error) {
	switch {
	case c.InCluster:
		host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
		if host == "" || port == "" {
			return nil, nil, errors.New("in_cluster is set, but Terraform is not running in a Pod: " +
				"KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set")
		}
		return &api.Cluster{Server: net.JoinHostPort(host, port), CertificateAuthority: serviceAccountDir + "ca.crt"},
			&api.AuthInfo{TokenFile: serviceAccountDir + "token"}, nil
	case c.hasKubeconfig():
		config, err := c.kubeconfig()
		if err != nil {
			return nil, nil, err
		}
		return c.selectContext(config)
	case c.Host != "":
		return &api.Cluster{}, &api.AuthInfo{}, nil
	}
	return nil, nil, errors.New("it does not say where the cluster is: set config_path, kubeconfig, host or in_cluster")
}

func (c Connection) hasKubeconfig() bool {
	return !c.InCluster && (c.Kubeconfig != "" || len(c.ConfigPaths) > 0)
}

func (c Connection) kubeconfig() (*api.Config, error) {
	if c.Kubeconfig != "" {
		return parseKubeconfig(c.Kubeconfig)
	}
	return loadKubeconfigs(c.ConfigPaths)
}

// ContextExtension returns an extension of the kubeconfig's context. It is nil if there is none, or if the
// connection's arguments name a server or a cluster entry in place of the context's.
func (c Connection) ContextExtension(name string) (extension Fields, err error) {
	if !c.hasKubeconfig() || c.Host != "" {
		return nil, nil //nolint:nilnil // Absence is an answer.
	}
	config, err := c.kubeconfig()
	if err != nil {
		return nil, err
	}
	selected := cmp.Or(config.Contexts[cmp.Or(c.Context, config.CurrentContext)], &api.Context{})
	if encoded, ok := selected.Extensions[name].(*runtime.Unknown); ok && cmp.Or(c.ContextCluster, selected.Cluster) == selected.Cluster {
		err = json.Unmarshal(encoded.Raw, &extension)
	}
	return extension, err
}

func (c Connection) selectContext(config *api.Config) (*api.Cluster, *api.AuthInfo, error) {
	name := cmp.Or(c.Context, config.CurrentContext)
	selected := config.Contexts[name]
	switch {
	case len(config.Clusters)+len(config.Contexts) == 0:
		return nil, nil, errors.New("the kubeconfig is empty: it has no cluster and no context. Check the step that writes it")
	case name == "" && c.ContextCluster != "":
		selected = &api.Context{}
	case name == "":
		return nil, nil, fmt.Errorf("the kubeconfig has no current-context: set config_context to one of %s", quotedKeys(config.Contexts))
	case selected == nil:
		return nil, nil, fmt.Errorf("the kubeconfig has no context %q: set config_context to one of %s", name, quotedKeys(config.Contexts))
	}
	clusterName := cmp.Or(c.ContextCluster, selected.Cluster)
	userName := cmp.Or(c.ContextAuthInfo, selected.AuthInfo)
	cluster := config.Clusters[clusterName]
	if cluster == nil {
		return nil, nil, fmt.Errorf("the kubeconfig has no cluster %q; it has %s", clusterName, quotedKeys(config.Clusters))
	}
	user := config.AuthInfos[userName]
	if user == nil && userName != "" && !c.hasCredential() {
		return nil, nil, fmt.Errorf("the kubeconfig has no user %q; it has %s", userName, quotedKeys(config.AuthInfos))
	}
	return cluster, cmp.Or(user, &api.AuthInfo{}), nil
}

func quotedKeys[T any](entries map[string]T) string {
	return fmt.Sprintf("%q", slices.Sorted(maps.Keys(entries)))
}

var (
	yamlLine  = regexp.MustCompile(`yaml: (line \d+)`)
	codeFence = regexp.MustCompile("(?m)^\\s*```")
)

// parseKubeconfig passes on only the position of a mistake: client-go's message can quote credentials.
func parseKubeconfig(text string) (*api.Config, error) {
	var config *api.Config
	err := CheckYAMLSize(text)
	if err == nil {
		config, err = clientcmd.Load([]byte(text))
	}
	if err == nil || errors.Is(err, errYAMLTooLarge) {
		return config, err
	}
	if codeFence.MatchString(CleanText(text)) {
		return nil, errors.New("the kubeconfig is wrapped in a Markdown code fence: remove the lines that start with ```")
	}
	if field := corruptBase64(text); field != "" {
		return nil, fmt.Errorf("in the kubeconfig, %s is not valid base64: copy it again, whole and on one line", field)
	}
	if line := yamlLine.FindStringSubmatch(err.Error()); line != nil {
		return nil, fmt.Errorf("the kubeconfig is not valid YAML at %s", line[1])
	}
	if !strings.Contains(text, ":") {
		return nil, errors.New("the text is not a kubeconfig: give a file's path as config_path, and decode base64 first")
	}
	return nil, errors.New("the text is not a valid kubeconfig: `kubectl config view --kubeconfig FILE` shows what is wrong")
}

// corruptBase64 names the first certificate or key that cannot be decoded, or is "".
func corruptBase64(text string) string {
	config, _ := ParseYAML[Fields](text)
	for _, kind := range []string{"cluster", "user"} {
		for _, entry := range Maps(config, kind+"s") {
			for _, field := range []string{"certificate-authority-data", "client-certificate-data", "client-key-data"} {
				if _, err := base64.StdEncoding.DecodeString(String(entry, kind, field)); err != nil {
					return fmt.Sprintf("the %s of %s %q", field, kind, String(entry, "name"))
				}
			}
		}
	}
	return ""
}

func loadKubeconfigs(paths []string) (*api.Config, error) {
	var rules clientcmd.ClientConfigLoadingRules
	for _, path := range paths {
		// client-go would skip a missing file, and quote a malformed one.
		text, err := readFile(ExpandHome(path))
		if err != nil {
			return nil, fmt.Errorf("reading the kubeconfig: %w", err)
		}
		if _, err := parseKubeconfig(string(text)); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		rules.Precedence = append(rules.Precedence, ExpandHome(path))
	}
	return rules.Load()
}

// ConnectionFromKubeconfig reads a kubeconfig that came out of a cluster. It takes embedded values
// only: whoever can write that Secret must not get to run commands or read files on the runner.
func ConnectionFromKubeconfig(text string) (Connection, error) {
	cluster, user, err := Connection{Kubeconfig: text}.base()
	if err != nil {
		return Connection{}, err
	}
	namesFile := cmp.Or(user.TokenFile, user.ClientCertificate, user.ClientKey, cluster.CertificateAuthority) != ""
	if user.Exec != nil || user.AuthProvider != nil || namesFile {
		return Connection{}, errors.New("the kubeconfig refers to a command or a file, and only embedded credentials are accepted from a Secret")
	}
	server, err := CleanServer(cluster.Server)
	return Connection{
		Host: server, CACertificate: string(cluster.CertificateAuthorityData),
		Insecure: cluster.InsecureSkipTLSVerify, TLSServerName: cluster.TLSServerName, ProxyURL: cluster.ProxyURL,
		Token: user.Token, ClientCertificate: string(user.ClientCertificateData), ClientKey: string(user.ClientKeyData),
	}, err
}
