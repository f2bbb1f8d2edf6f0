package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// Vault is a real Vault that keeps its data in memory. It plays the cloud that resources are adopted from.
type Vault struct {
	URL string
	// Token is the root token.
	Token string
	// AuditLog is a file with a line of JSON for each request and each answer.
	AuditLog string

	sandbox *Sandbox
}

// StartVault starts an unsealed Vault with an audit log.
func (s *Sandbox) StartVault(ctx context.Context) (*Vault, error) {
	dir, err := s.folder("vault")
	if err != nil {
		return nil, err
	}
	address := loopback(freePortAndNext())
	v := &Vault{URL: "http://" + address, Token: newToken(), AuditLog: filepath.Join(dir, "audit.log"), sandbox: s}
	server, err := s.start(ctx, launch{
		name: "vault", program: programs.Vault,
		args: []string{"server", "-dev", "-dev-no-store-token", "-dev-no-kv", "-dev-listen-address=" + address},
		env:  []string{"VAULT_DEV_ROOT_TOKEN_ID=" + v.Token},
	})
	if err != nil {
		return nil, err
	}
	if err := server.await(ctx, s.answers(v.URL+"/v1/sys/audit", v.Token)); err != nil {
		return nil, err
	}
	return v, v.Write(ctx, "sys/audit/file", kube.Fields{"type": "file", "options": kube.Fields{"file_path": v.AuditLog}})
}

// freePortAndNext also reserves the port after it, which Vault takes for its cluster traffic.
func freePortAndNext() string {
	for {
		port := freePort()
		if number, _ := strconv.Atoi(port); reserve(strconv.Itoa(number + 1)) {
			return port
		}
	}
}

// Variables point the Vault provider, and the vault command, at this Vault.
func (v *Vault) Variables() []string {
	return []string{"VAULT_ADDR=" + v.URL, "VAULT_TOKEN=" + v.Token}
}

// Read returns the data at a path, or nil if nothing is there.
func (v *Vault) Read(ctx context.Context, path string) (kube.Fields, error) {
	return v.call(ctx, http.MethodGet, path, nil)
}

// Write changes Vault behind the back of Terraform and of Crossplane.
func (v *Vault) Write(ctx context.Context, path string, data kube.Fields) error {
	_, err := v.call(ctx, http.MethodPost, path, data)
	return err
}

// Delete removes what is at a path.
func (v *Vault) Delete(ctx context.Context, path string) error {
	_, err := v.call(ctx, http.MethodDelete, path, nil)
	return err
}

func (v *Vault) call(ctx context.Context, method, path string, data kube.Fields) (kube.Fields, error) {
	req, err := http.NewRequestWithContext(ctx, method, v.URL+"/v1/"+path, strings.NewReader(toJSON(data)))
	if err != nil {
		return nil, err
	}
	req.Header.Set("X-Vault-Token", v.Token)
	resp, err := v.sandbox.pki.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	// Vault answers the read of a missing mount with 400.
	missing := method == http.MethodGet && (resp.StatusCode == http.StatusNotFound || bytes.Contains(body, []byte("No secret engine mount at")))
	switch {
	case err != nil || missing || resp.StatusCode == http.StatusNoContent:
		return nil, err
	case resp.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s %s: Vault answers %s: %s", method, path, resp.Status, body)
	}
	var answer kube.Fields
	err = json.Unmarshal(body, &answer)
	return kube.Map(answer, "data"), err
}

// Writes returns each request so far that could have changed something, whether or not it did, as
// "update sys/mounts/apps/tune". Vault logs a request before it acts on it.
func (v *Vault) Writes() ([]string, error) {
	log, err := os.ReadFile(v.AuditLog)
	if err != nil {
		return nil, err
	}
	var writes []string
	// The last line may be half written.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var entry kube.Fields
		if err := json.Unmarshal(line, &entry); err != nil {
			return nil, fmt.Errorf("reading %s: %w", v.AuditLog, err)
		}
		operation := kube.String(entry, "request", "operation")
		if kube.String(entry, "type") == "request" && !slices.Contains([]string{"read", "list"}, operation) {
			writes = append(writes, operation+" "+kube.String(entry, "request", "path"))
		}
	}
	return writes, nil
}
