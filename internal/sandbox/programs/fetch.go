package programs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// CacheVariable moves the cache from the user's cache folder.
const CacheVariable = "IDP_SANDBOX_CACHE"

var errMissing = errors.New("not on PATH")

// Root is the checkout that this code was built from.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Fetch returns the path of each program. Those that cannot be had are named in one error, before
// any time is spent on the others.
func Fetch(ctx context.Context, wanted ...Program) ([]string, error) {
	var missing []string
	for _, p := range wanted {
		if _, err := exec.LookPath(p.Name); err != nil && p.module == nil && (p.conda == nil || condaClient() == "") {
			missing = append(missing, p.Name)
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("%s: %w. Install micromamba, mamba or conda, which fetch everything but git, or put these on PATH yourself",
			strings.Join(missing, ", "), errMissing)
	}
	paths := make([]string, len(wanted))
	for i, p := range wanted {
		var err error
		if paths[i], err = p.fetch(ctx); err != nil {
			return nil, fmt.Errorf("getting %s: %w", p.Name, err)
		}
	}
	return paths, nil
}

// Path fetches one program.
func (p Program) Path(ctx context.Context) (string, error) {
	paths, err := Fetch(ctx, p)
	if err != nil {
		return "", err
	}
	return paths[0], nil
}

func (p Program) fetch(ctx context.Context) (string, error) {
	if client := condaClient(); client != "" && p.conda != nil {
		prefix, err := condaEnvironment(ctx, client, p.conda)
		return filepath.Join(prefix, "bin", p.Name), err
	}
	// A program with no conda package is always built, as its version is the point.
	if path, err := exec.LookPath(p.Name); err == nil && (p.module == nil || p.conda != nil) {
		return path, nil
	}
	return p.module.build(ctx, p.Name)
}

func condaClient() string {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func condaEnvironment(ctx context.Context, client string, packages []string) (string, error) {
	name, _, _ := strings.Cut(packages[0], "=")
	return cached(name, fmt.Sprint(packages), "Fetching "+strings.Join(packages, ", "), func(dir string) error {
		args := append([]string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}, packages...)
		_, err := run(exec.CommandContext(ctx, client, args...))
		return err
	})
}

// CacheFolder names the place in the cache for one recipe. It makes only the folders above it.
func CacheFolder(name, recipe string) (string, error) {
	root := os.Getenv(CacheVariable)
	if root == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("set %s to a folder: %w", CacheVariable, err)
		}
		root = filepath.Join(userCache, "terraform-provider-idp")
	}
	return filepath.Join(root, fmt.Sprintf("%s-%.6x", name, sha256.Sum256([]byte(recipe)))), os.MkdirAll(root, 0o750)
}

// cached returns the folder that fill has filled for this recipe, in this process or an earlier one.
func cached(name, recipe, doing string, fill func(dir string) error) (string, error) {
	dir, err := CacheFolder(name, recipe)
	if err != nil {
		return "", err
	}
	// Test packages run side by side, and each asks for the same programs.
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	done := filepath.Join(dir, ".complete")
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	defer announce(doing)()
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(done, nil, 0o600)
}

// announce prints what is going on, and again every half minute until the result is called.
func announce(doing string) func() {
	fmt.Fprintf(os.Stderr, "%s (once; it is cached)\n", doing)
	started, ticker, stop := time.Now(), time.NewTicker(30*time.Second), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				fmt.Fprintf(os.Stderr, "  still at it after %s\n", time.Since(started).Round(time.Second))
			case <-stop:
				return
			}
		}
	}()
	return func() { ticker.Stop(); close(stop) }
}

func run(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, out, stderr.String())
	}
	return strings.TrimSpace(string(out)), nil
}
