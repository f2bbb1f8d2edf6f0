package main

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// readState returns the size of a workspace's state, and that state with only the last instance of each resource.
func readState(w *sandbox.Workspace) (size int, samples string, err error) {
	var state struct {
		Resources []struct {
			Type      string            `json:"type"`
			Instances []json.RawMessage `json:"instances"`
		} `json:"resources"`
	}
	text, err := os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	if err != nil {
		return 0, "", err
	}
	for i, resource := range state.Resources {
		state.Resources[i].Instances = resource.Instances[len(resource.Instances)-1:]
	}
	short, err := json.Marshal(state)
	return len(text), string(short), err
}
