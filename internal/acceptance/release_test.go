//go:build all

package acceptance

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// These tests work on a clone, so they see only what is committed. They compile a lot, and so run alone.

// shell runs a program in dir with the test process's environment and env, and returns its output.
func (w *world) shell(dir string, env []string, args ...string) string {
	w.Helper()
	cmd := exec.CommandContext(w.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (w *world) clone() string {
	dir := w.TempDir()
	w.shell(dir, nil, "git", "clone", "--quiet", "file://"+programs.Root(), ".")
	return dir
}

func (w *world) runsTheMainJob() {
	w.Helper()
	check := mainJob(w, "")
	w.apply("3 added")
	check()
	w.run("destroy")
}

func TestAllReleaseArchives(t *testing.T) {
	w := newSerialWorld(t)
	clone, gpg := w.clone(), must(programs.GPG.Path(t.Context()))(t)
	env := []string{"GNUPGHOME=" + t.TempDir(), "GPG_FINGERPRINT=throwaway@example.com", "PATH=" + filepath.Dir(gpg) + ":" + os.Getenv("PATH")}
	defer w.shell(clone, env, filepath.Join(filepath.Dir(gpg), "gpgconf"), "--kill", "all")
	w.shell(clone, env, gpg, "--batch", "--passphrase=", "--quick-generate-key", "throwaway@example.com", "rsa3072", "sign")
	w.shell(clone, env, "make", "snapshot")

	dist := os.DirFS(filepath.Join(clone, "dist"))
	sumsName := must(fs.Glob(dist, "*_SHA256SUMS"))(t)[0]
	prefix, sums := strings.TrimSuffix(sumsName, "SHA256SUMS"), string(must(fs.ReadFile(dist, sumsName))(t))
	w.contains(w.shell(clone, env, gpg, "--verify", "dist/"+sumsName+".sig", "dist/"+sumsName), "Good signature")
	w.equal("whether the signature is armoured", bytes.HasPrefix(must(fs.ReadFile(dist, sumsName+".sig"))(t), []byte("-----")), false)
	manifest := must(os.ReadFile(filepath.Join(clone, "terraform-registry-manifest.json")))(t)
	w.contains(sums, fmt.Sprintf("%x %smanifest.json", sha256.Sum256(manifest), prefix))

	for _, target := range []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64", "windows_amd64", "windows_arm64"} {
		name := prefix + target + ".zip"
		archive := must(fs.ReadFile(dist, name))(t)
		w.contains(sums, fmt.Sprintf("%x %s", sha256.Sum256(archive), name))
		goos, goarch, _ := strings.Cut(target, "_")
		binary := strings.Replace(strings.TrimSuffix(prefix, "_"), "_", "_v", 1) + map[string]string{"windows": ".exe"}[goos]
		program := must(fs.ReadFile(must(zip.NewReader(bytes.NewReader(archive), int64(len(archive))))(t), binary))(t)
		w.contains(must(buildinfo.Read(bytes.NewReader(program)))(t).String(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
		w.ok(sandbox.WriteFiles(w.Dir, map[string]string{"mirror/registry.terraform.io/idp-bridge/idp/" + name: string(archive)}))
	}
	w.ok(os.RemoveAll(clone + "/dist"))
	w.Env = append(w.Env, "TF_CLI_ARGS_init=-plugin-dir=mirror")
	w.runsTheMainJob()
}

func TestAllInstallFromAClone(t *testing.T) {
	w := newSerialWorld(t)
	clone, home := w.clone(), "HOME="+t.TempDir()
	env := []string{home}
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOENV"} {
		env = append(env, name+"="+w.shell(clone, nil, "go", "env", name))
	}
	w.shell(clone, env, "make", "install")
	w.Env = append(slices.DeleteFunc(w.Env, func(variable string) bool { return strings.HasPrefix(variable, "TF_CLI_CONFIG_FILE=") }), home)
	w.runsTheMainJob()
}
