package acceptance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// Tests drive Terraform in two ways. steps uses terraform-plugin-testing, for a type's ordinary life.
// The other methods run the built provider as a user does, for exit codes, messages, signals and logs.

const requiredProviders = "terraform {\n required_providers {\n idp = { source = \"idp-bridge/idp\" }\n }\n}\n"

func (w *world) withProvider(config string) string {
	return w.expand("provider \"idp\" {\n" + w.provider + "}\n" + config)
}

func (w *world) steps(steps ...resource.TestStep) {
	w.Helper()
	for i := range steps {
		// It counts updates, which an import cannot know of.
		steps[i].ImportStateVerifyIgnore = append(steps[i].ImportStateVerifyIgnore, "ref.spec_version")
		step := &steps[i]
		if step.Config != "" {
			step.Config = w.withProvider(step.Config)
		}
		if step.ImportState {
			w.checkImportForLeaks(step)
		}
	}
	filesChecked := 0
	resource.UnitTest(w.T, resource.TestCase{
		WorkingDir: must(os.MkdirTemp(w.Dir, "steps-"))(w),
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			// This is called before each Terraform command, so it sees what the one before has written.
			"idp": func() (tfprotov6.ProviderServer, error) { //nolint:unparam // The library sets the signature.
				filesChecked += w.noLeakOnDisk()
				return provider.NewServer("test"), nil
			},
		},
		Steps: steps,
	})
	if filesChecked == 0 {
		w.Error("no state was checked for credentials")
	}
}

// checkImportForLeaks is needed because an import step runs in a folder of its own.
func (w *world) checkImportForLeaks(step *resource.TestStep) {
	if step.ImportStateKind != resource.ImportCommandWithID {
		step.ImportPlanChecks.PreApply = append(step.ImportPlanChecks.PreApply, noLeakInPlan{w})
		return
	}
	ownCheck := step.ImportStateCheck
	step.ImportStateCheck = func(states []*terraform.InstanceState) error {
		for _, state := range states {
			w.noLeak("imported state", fmt.Sprint(state.Attributes))
		}
		if ownCheck == nil {
			return nil
		}
		return ownCheck(states)
	}
}

func expectAction(address string, action plancheck.ResourceActionType) resource.ConfigPlanChecks {
	return resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectResourceAction(address, action)}}
}

// config replaces the workspace's configuration. args are for verbs in config, as in Printf.
func (w *world) config(config string, args ...any) *world {
	w.Helper()
	if len(args) > 0 {
		config = fmt.Sprintf(config, args...)
	}
	w.file("main.tf", requiredProviders+w.withProvider(config))
	if w.initialised {
		return w
	}
	w.initialised = true
	if w.needsInit(config) {
		w.run("init")
	} else {
		w.ok(w.LinkProvider(platform.Mirror()))
	}
	return w
}

// needsInit is true for a module, for another CLI, and for a test that installs providers from elsewhere.
func (w *world) needsInit(config string) bool {
	installation := func(env []string) []string {
		return slices.DeleteFunc(slices.Clone(env), func(variable string) bool { return !strings.HasPrefix(variable, "TF_CLI_") })
	}
	return strings.Contains(config, `module "`) ||
		w.CLI != must(programs.Terraform.Path(w.Context()))(w) ||
		!slices.Equal(installation(w.Env), installation(must(providerEnv())(w)))
}

// running is a run of the CLI.
type running struct {
	w   *world
	cmd *exec.Cmd
	// output and log are paths, so that a test can read them during the run. Only startLogged sets log.
	output, log string
	done        chan struct{}
}

func (w *world) start(command string, args ...string) *running {
	w.Helper()
	arguments := []string{command, "-no-color"}
	if command == "apply" || command == "destroy" {
		arguments = append(arguments, "-auto-approve")
	}
	for _, arg := range args {
		if strings.HasPrefix(arg, "-out=") && arg != "-out="+planFile {
			w.Fatalf("save the plan as %s, which is checked for credentials", planFile)
		}
		arguments = append(arguments, w.expand(arg))
	}
	w.ok(untilCrash.Err())
	output := must(os.CreateTemp(platform.Dir, "output-"))(w)
	defer output.Close()
	r := &running{w: w, cmd: w.Command(w.Context(), arguments...), output: output.Name(), done: make(chan struct{})}
	r.cmd.Stdout, r.cmd.Stderr = output, output
	w.ok(r.cmd.Start())
	forget := context.AfterFunc(untilCrash, func() { _ = r.cmd.Cancel() })
	go func() {
		_ = r.cmd.Wait() // exits reads the code.
		forget()
		close(r.done)
	}()
	return r
}

// printed is the output so far.
func (r *running) printed() string {
	r.w.Helper()
	return string(must(os.ReadFile(r.output))(r.w))
}

func (r *running) interrupt() *running {
	r.w.Helper()
	if err := r.cmd.Process.Signal(os.Interrupt); !errors.Is(err, os.ErrProcessDone) {
		r.w.ok(err)
	}
	return r
}

func (r *running) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *running) stillWaiting() {
	r.w.Helper()
	if r.ended() {
		r.w.Fatalf("the run ended too early:\n%s", r.printed())
	}
}

// wait returns the exit code, having checked that the run has printed and stored no credential.
func (r *running) wait() int {
	r.w.Helper()
	<-r.done
	r.w.noLeak("output", r.printed())
	r.w.noLeakOnDisk()
	return r.cmd.ProcessState.ExitCode()
}

// exits waits for the run to end with that code, having printed each of phrases.
func (r *running) exits(code int, phrases ...string) {
	r.w.Helper()
	if got := r.wait(); got != code {
		r.w.Fatalf("%s exited with %d, want %d:\n%s", r.cmd.Args[1:], got, code, sandbox.ErrorsFirst(r.printed()))
	}
	r.w.contains(r.printed(), phrases...)
}

func (w *world) contains(output string, phrases ...string) {
	w.Helper()
	if missing := w.missing(output, phrases); len(missing) > 0 {
		w.Fatalf("missing %q in:\n%s", missing, output)
	}
}

func (w *world) run(command string, args ...string) {
	w.Helper()
	w.start(command, args...).exits(0)
}

func (w *world) apply(phrases ...string) {
	w.Helper()
	w.start("apply").exits(0, phrases...)
}

func (w *world) fails(command string, phrases ...string) {
	w.Helper()
	w.start(command).exits(1, phrases...)
}

func (w *world) planIsEmpty() {
	w.Helper()
	w.start("plan", "-detailed-exitcode").exits(0)
}

func (w *world) planHas(phrases ...string) {
	w.Helper()
	w.start("plan", "-detailed-exitcode").exits(2, phrases...)
}

type stateFile struct {
	Outputs map[string]struct {
		Value any `json:"value"`
	} `json:"outputs"`
	Resources []struct {
		Type      string        `json:"type"`
		Name      string        `json:"name"`
		Instances []kube.Fields `json:"instances"`
	} `json:"resources"`
}

// stateText is empty if there is no state.
func (w *world) stateText() string {
	text, _ := os.ReadFile(w.Dir + "/terraform.tfstate")
	return string(text)
}

func (w *world) state() (state stateFile) {
	w.Helper()
	if text := w.stateText(); text != "" {
		w.ok(json.Unmarshal([]byte(text), &state))
	}
	return state
}

func (w *world) output(name string) any { return w.state().Outputs[name].Value }

func (w *world) expectResources(want int) {
	w.Helper()
	count := 0
	for _, r := range w.state().Resources {
		count += len(r.Instances)
	}
	w.equal("the number of resources in state", count, want)
}

func (w *world) discardState() { w.ok(os.RemoveAll(w.Dir + "/terraform.tfstate")) }
