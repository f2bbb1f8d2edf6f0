package config

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
)

type fields = map[string]any

var errNotFound = errors.New("not found in Vault")

// callVault returns the data of the answer, which is nil if it has none.
func callVault(ctx context.Context, method, path string, body fields) (fields, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, os.Getenv("VAULT_ADDR")+"/v1/"+path, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	req.Header.Set("X-Vault-Token", os.Getenv("VAULT_TOKEN"))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	switch {
	case err != nil || resp.StatusCode == http.StatusNoContent:
		return nil, err
	// Vault answers the read of a missing mount with 400.
	case resp.StatusCode == http.StatusNotFound || bytes.Contains(text, []byte("No secret engine mount at")):
		return nil, fmt.Errorf("%s: %w", path, errNotFound)
	case resp.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, text)
	}
	var answer struct {
		Data fields `json:"data"`
	}
	err = json.Unmarshal(text, &answer)
	return answer.Data, err
}
