package bootstrap

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The sources of the credential that Argo CD logs in with. None of them copies the run's own.
const (
	FromConnectionSecret  = "connection_secret"
	FromServiceAccount    = "service_account"
	FromExec              = "exec"
	FromUpboundToken      = "upbound_token"
	FromToken             = "token"
	FromClientCertificate = "client_certificate"
	FromAWS               = "aws"
	FromNowhere           = "none"
	// FromExisting keeps the whole config of a Secret that was imported or moved.
	FromExisting = "existing"
	// fromHub is for the cluster that Argo CD runs in, which needs no credential.
	fromHub = "hub"
)

// Credentials says what Argo CD logs in with. An empty Source means the default for the cluster.
type Credentials struct {
	Source                              string
	ServiceAccount                      ServiceAccount
	Exec                                *Exec
	AWS                                 *AWS
	Token, ClientCertificate, ClientKey string
}

// Exec is a credential plugin that runs in Argo CD's Pods.
type Exec struct {
	Command    string            `json:"command"`
	Args       []string          `json:"args,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	APIVersion string            `json:"apiVersion"`
}

// AWS has Argo CD log in to an EKS cluster with the IAM identity of its own Pods.
type AWS struct {
	ClusterName string `json:"clusterName,omitempty"`
	RoleARN     string `json:"roleARN,omitempty"`
	Profile     string `json:"profile,omitempty"`
}

// UpboundExec has Argo CD run the up program, which must be in its image, to exchange token.
// The exchanged token would expire, so it is the long-lived one that the hub keeps.
func UpboundExec(organization, token string) *Exec {
	return &Exec{
		Command: "up", Args: []string{"org", "token"}, APIVersion: "client.authentication.k8s.io/v1",
		Env: map[string]string{"ORGANIZATION": organization, "UP_TOKEN": kube.CleanText(token)},
	}
}

// IsSupplied reports whether a source takes nothing from the cluster, or from the provider's connection to it.
func IsSupplied(source string) bool {
	return slices.Contains([]string{FromToken, FromClientCertificate, FromAWS, FromNowhere, FromExisting, FromExec}, source)
}

// Standalone reports whether spec says all that the hub needs, so that its Cluster is only a name and
// no connection to it is used.
func (r Registrar) Standalone(spec Spec) bool {
	if spec.Server == "" || !IsSupplied(spec.Credentials.Source) {
		return false
	}
	// Since release 0.1, exec takes its default CA from the connection, where there is one.
	_, undeclared := errors.AsType[*clusters.NotConfiguredError](r.clusters.Check(spec.Cluster))
	return spec.Credentials.Source != FromExec || undeclared
}

// source applies the default: the plane's own secret, nothing for the hub, and otherwise a service account.
func (r Registrar) source(ctx context.Context, view clusters.View, spec Spec) string {
	switch source := spec.Credentials.Source; {
	case source == FromNowhere && spec.Server == "" && view.Same(ctx, spec.Cluster, clusters.ArgoCD):
		return fromHub
	case source != "":
		return source
	case clusters.IsPlane(spec.Cluster):
		return FromConnectionSecret
	case spec.Server == kinds.InClusterServer, spec.Server == "" && view.Same(ctx, spec.Cluster, clusters.ArgoCD):
		return fromHub
	}
	return FromServiceAccount
}

// CleanToken returns a bearer token as it goes in a header. Its error never quotes the token.
func CleanToken(token string) (string, error) {
	token = kube.CleanText(token)
	if token == "" || strings.ContainsFunc(token, unicode.IsSpace) {
		return "", errors.New(`token_wo is blank or has white space in it: give the token alone, without "Bearer"`)
	}
	return token, nil
}

// CleanKeyPair returns a client certificate and its key as PEM, if they belong together.
func CleanKeyPair(certificate, key string) (certificatePEM, keyPEM []byte, err error) {
	certificatePEM, certificateErr := kube.CleanPEM("client_certificate_wo", certificate)
	keyPEM, keyErr := kube.CleanPEM("client_key_wo", key)
	if err := errors.Join(certificateErr, keyErr); err != nil {
		return nil, nil, err
	}
	if _, err := tls.X509KeyPair(certificatePEM, keyPEM); err != nil {
		return nil, nil, fmt.Errorf("client_certificate_wo and client_key_wo must be a certificate and its unencrypted key: %w", err)
	}
	return certificatePEM, keyPEM, nil
}
