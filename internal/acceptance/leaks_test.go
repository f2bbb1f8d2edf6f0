package acceptance

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// planFile is the name under which terraform-plugin-testing saves a plan. Other tests must use it too.
const planFile = "tfplan"

// findCredential returns the text around the sandbox's marker, raw or at any alignment of base64.
func findCredential(text string) (excerpt string, found bool) {
	forms := []string{sandbox.Marker}
	for shift := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString([]byte("xx"[:shift] + sandbox.Marker))
		forms = append(forms, encoded[3:len(encoded)-1])
	}
	for _, form := range forms {
		if at := strings.Index(text, form); at >= 0 {
			return text[max(0, at-200):min(len(text), at+50)], true
		}
	}
	return "", false
}

func (w *world) noLeak(where, text string) {
	w.Helper()
	if excerpt, found := findCredential(text); found {
		w.Errorf("a credential is in the %s: %s", where, excerpt)
	}
}

// noLeakOnDisk checks every state, backup and saved plan in the workspace, and returns how many it has read.
func (w *world) noLeakOnDisk() int {
	w.Helper()
	files, err := terraformFiles(w.Dir)
	if err != nil {
		w.Errorf("looking for credentials: %v", err)
	}
	for name, text := range files {
		w.noLeak("file "+name, text)
	}
	return len(files)
}

// terraformFiles returns the text of each state and backup under dir, and of each member of a saved plan.
func terraformFiles(dir string) (map[string]string, error) {
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
			return err
		case entry.Name() == planFile:
			return readPlan(path, files)
		case strings.Contains(entry.Name(), ".tfstate"):
			state, err := os.ReadFile(path)
			files[path] = withoutOtherProviders(state)
			return err
		}
		return nil
	})
	return files, err
}

func readPlan(path string, files map[string]string) error {
	zipped, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	if err != nil {
		return err
	}
	for _, member := range archive.File {
		content, err := fs.ReadFile(archive, member.Name)
		if err != nil {
			return err
		}
		files[path+"/"+member.Name] = string(content)
	}
	return nil
}

// storeCredentials lists the types of other providers that the tests move from, and that keep credentials in state.
var storeCredentials = []string{"kubernetes_secret", "kubernetes_secret_v1", "argocd_cluster", "argocd_repository", "argocd_repository_credentials", "vault_kv_secret_v2", "vault_identity_mfa_duo"}

// withoutOtherProviders drops the resources of storeCredentials. Text that is not a whole state stays as it is.
func withoutOtherProviders(text []byte) string {
	var state kube.Fields
	if json.Unmarshal(text, &state) != nil {
		return string(text)
	}
	for _, resource := range kube.Maps(state, "resources") {
		if slices.Contains(storeCredentials, kube.String(resource, "type")) {
			clear(resource)
		}
	}
	return fmt.Sprint(state)
}

// noLeakInPlan is for the plan of an import step, which terraform-plugin-testing keeps outside the workspace.
type noLeakInPlan struct{ w *world }

func (c noLeakInPlan) CheckPlan(_ context.Context, req plancheck.CheckPlanRequest, resp *plancheck.CheckPlanResponse) {
	var text []byte
	text, resp.Error = json.Marshal(req.Plan)
	c.w.noLeak("plan of an import", string(text))
}

func TestLeakCheckFindsPlantedCredentials(t *testing.T) {
	t.Parallel()
	state := func(typeName, value string) string {
		return fmt.Sprintf(`{"resources": [{"type": %q, "instances": [{"private": %q}]}]}`, typeName, value)
	}
	var plan bytes.Buffer
	archive := zip.NewWriter(&plan)
	must(must(archive.Create("tfstate"))(t).Write([]byte(sandbox.Marker)))(t)
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		file, content string
		want          bool
	}{
		"in the state":             {"terraform.tfstate", state("idp_object", sandbox.Marker), true},
		"in a backup":              {"terraform.tfstate.backup", state("idp_object", sandbox.Marker), true},
		"in a folder below":        {"work/terraform.tfstate", state("idp_object", sandbox.Marker), true},
		"in base64":                {"terraform.tfstate", state("idp_object", base64.StdEncoding.EncodeToString([]byte("x"+sandbox.Marker))), true},
		"in a state cut short":     {"terraform.tfstate", `{"a": "` + sandbox.Marker, true},
		"compressed in a plan":     {planFile, plan.String(), true},
		"kept by another provider": {"terraform.tfstate", state("kubernetes_secret", sandbox.Marker), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := sandbox.WriteFiles(dir, map[string]string{c.file: c.content}); err != nil {
				t.Fatal(err)
			}
			_, found := findCredential(fmt.Sprint(must(terraformFiles(dir))(t)))
			if diff := cmp.Diff(c.want, found); diff != "" {
				t.Errorf("whether a credential is found (-want +got):\n%s", diff)
			}
		})
	}
}
