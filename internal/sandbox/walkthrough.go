package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// walkthrough is one run of an example that a demo and an acceptance test share.
type walkthrough struct {
	*Sandbox
	workspace  Workspace
	repository *Repository
	// prefix starts the name of everything that the run makes.
	prefix string
	out    io.Writer
	// printed is the output of the last run of Terraform.
	printed string
}

// open moves the workspace into a copy of an example, which refers to the carrier module beside it.
func (w *walkthrough) open(example string, variables ...string) error {
	for _, folder := range []string{example, "modules/gitops-carrier"} {
		if err := os.CopyFS(filepath.Join(w.workspace.Dir, folder), os.DirFS(filepath.Join(programs.Root(), "examples", folder))); err != nil {
			return err
		}
	}
	w.workspace.Dir = filepath.Join(w.workspace.Dir, example)
	w.workspace.Env = slices.Concat(w.workspace.Env, variables, []string{"TF_VAR_prefix=" + w.prefix, "TF_VAR_hub_kubeconfig=" + w.Hub.KubeconfigPath})
	return nil
}

func (w *walkthrough) install(ctx context.Context) error {
	if output, err := w.workspace.Command(ctx, "init", "-no-color").CombinedOutput(); err != nil {
		return fmt.Errorf("terraform init: %w\n%s", err, output)
	}
	return nil
}

func (w *walkthrough) heading(title string) { _, _ = fmt.Fprintf(w.out, "\n==> %s\n", title) }

func (w *walkthrough) say(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		_, _ = fmt.Fprintln(w.out, strings.TrimRight("    "+line, " \n"))
	}
}

// terraform shows the lines that sum a run up. It fails unless the run succeeds, says want and prints no credential.
func (w *walkthrough) terraform(ctx context.Context, want string, args ...string) error {
	w.say("$ terraform %s", strings.Join(args, " "))
	if args = append(args, "-no-color"); args[0] == "apply" {
		args = append(args, "-auto-approve")
	}
	printed, err := w.workspace.Command(ctx, args...).CombinedOutput()
	output := string(printed)
	w.printed = output
	switch {
	case err != nil:
		return fmt.Errorf("terraform %s: %w\n%s", args[0], err, ErrorsFirst(output))
	case strings.Contains(output, Marker):
		return fmt.Errorf("terraform %s has printed a credential:\n%s", args[0], output)
	case !strings.Contains(output, want):
		return fmt.Errorf("terraform %s did not say %q:\n%s", args[0], want, output)
	}
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "Warning:") || strings.Contains(line, want) {
			w.say("%s", line)
		}
	}
	return nil
}

func (w *walkthrough) planIsEmpty(ctx context.Context, variables ...string) error {
	return w.terraform(ctx, "No changes", append([]string{"plan", "-detailed-exitcode"}, variables...)...)
}

// editInGit commits an edit of each file, as the team that now owns them would.
func (w *walkthrough) editInGit(ctx context.Context, edit *strings.Replacer, names ...string) error {
	files := map[string]string{}
	for _, name := range names {
		content, err := w.repository.File(ctx, "main", name)
		if err != nil {
			return err
		}
		if files[name] = edit.Replace(content); files[name] == content {
			return fmt.Errorf("there is nothing to edit in %s:\n%s", name, content)
		}
	}
	_, err := w.repository.Commit(ctx, files)
	return err
}
