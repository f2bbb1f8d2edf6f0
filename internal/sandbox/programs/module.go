package programs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// module builds a program from one of the Go modules under internal/sandbox/modules.
type module struct {
	dir, path, pkg     string
	ldflags, toolchain string
	edit               *edit
	// generate, if set, takes the place of the plain build.
	generate func(ctx context.Context, m *module, name string) (string, error)
}

// edit is one change to the source of the module at path, made in a copy.
type edit struct{ file, from, to string }

func (m *module) folder() string {
	return filepath.Join(Root(), "internal", "sandbox", "modules", m.dir)
}

func (m *module) environment() []string {
	env := append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	if m.toolchain != "" {
		env = append(env, "GOTOOLCHAIN="+m.toolchain)
	}
	return env
}

func (m *module) goCommand(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env = m.folder(), m.environment()
	return run(cmd)
}

// Source returns the folder of a built program's Go module, whose manifests and fixtures are read in place.
func (p Program) Source(ctx context.Context) (string, error) {
	out, err := p.module.goCommand(ctx, "mod", "download", "-json", p.module.path)
	if err != nil {
		return "", err
	}
	var downloaded struct {
		Dir string `json:"Dir"`
	}
	err = json.Unmarshal([]byte(out), &downloaded)
	return downloaded.Dir, err
}

func (m *module) build(ctx context.Context, name string) (string, error) {
	if m.generate != nil {
		return m.generate(ctx, m, name)
	}
	source, err := allText(os.DirFS(m.folder()))
	if err != nil {
		return "", err
	}
	recipe := fmt.Sprint(source, m.pkg, m.ldflags, m.edit)
	dir, err := cached(name, recipe, "Building "+name+", which can take five minutes", func(dir string) error {
		// Compiling without inlining and debug data takes a third less time. The standard library, where these programs
		// spend most of theirs, is compiled as usual, and so is shared with the provider's build.
		args := []string{
			"build", "-buildvcs=false", "-gcflags=all=-l -dwarf=false", "-gcflags=std=", "-ldflags", "-s -w " + m.ldflags,
			"-o", filepath.Join(dir, name),
		}
		if m.edit != nil {
			work := filepath.Join(dir, "work")
			defer os.RemoveAll(work)
			modfile, err := m.editedCopy(ctx, work)
			if err != nil {
				return err
			}
			args = append(args, "-modfile", modfile)
		}
		_, err := m.goCommand(ctx, append(args, m.pkg)...)
		return err
	})
	return filepath.Join(dir, name), err
}

// editedCopy returns a go.mod that builds from an edited copy. Go allows no overlay on its module cache.
func (m *module) editedCopy(ctx context.Context, work string) (string, error) {
	original, err := Program{module: m}.Source(ctx)
	if err != nil {
		return "", err
	}
	source, modfile := filepath.Join(work, "source"), filepath.Join(work, "go.mod")
	if err := os.CopyFS(source, os.DirFS(original)); err != nil {
		return "", err
	}
	if err := os.CopyFS(work, os.DirFS(m.folder())); err != nil {
		return "", err
	}
	file := filepath.Join(source, m.edit.file)
	text, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	if !bytes.Contains(text, []byte(m.edit.from)) {
		return "", fmt.Errorf("%s no longer holds %s", m.edit.file, m.edit.from)
	}
	if err := os.WriteFile(file, bytes.ReplaceAll(text, []byte(m.edit.from), []byte(m.edit.to)), 0o600); err != nil {
		return "", err
	}
	_, err = m.goCommand(ctx, "mod", "edit", "-replace", m.path+"="+source, modfile)
	return modfile, err
}

func allText(folder fs.FS) (text string, err error) {
	err = fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		text += path + "\n" + string(content)
		return err
	})
	return text, err
}
