package acceptance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider"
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
		if steps[i].Config != "" {
			steps[i].Config = w.withProvider(steps[i].Config)
		}
	}
	resource.UnitTest(w.T, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"idp": func() (tfprotov6.ProviderServer, error) {
				return provider.NewServer("test"), nil
			},
		},
		Steps: steps,
	})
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
	if !w.initialised {
		w.initialised = true
		w.run("init")
	}
	return w
}

// running is a run of the CLI.
type running struct {
	w      *world
	cmd    *exec.Cmd
	output bytes.Buffer
	done   chan struct{}
}

func (w *world) start(command string, args ...string) *running {
	w.Helper()
	arguments := []string{command, "-no-color"}
	if command == "apply" || command == "destroy" {
		arguments = append(arguments, "-auto-approve")
	}
	for _, arg := range args {
		arguments = append(arguments, w.expand(arg))
	}
	r := &running{w: w, cmd: w.Command(w.Context(), arguments...), done: make(chan struct{})}
	r.cmd.Stdout, r.cmd.Stderr = &r.output, &r.output
	w.ok(r.cmd.Start())
	go func() {
		_ = r.cmd.Wait() // exits reads the code.
		close(r.done)
	}()
	return r
}

func (r *running) interrupt() *running {
	r.w.ok(r.cmd.Process.Signal(os.Interrupt))
	return r
}

func (r *running) stillWaiting() {
	r.w.Helper()
	select {
	case <-r.done:
		r.w.Fatalf("the run ended too early:\n%s", &r.output)
	default:
	}
}

// exits waits for the run to end with that code, having printed each of phrases and no credential.
func (r *running) exits(code int, phrases ...string) {
	r.w.Helper()
	<-r.done
	output := r.output.String()
	r.w.noLeak("output", output)
	if got := r.cmd.ProcessState.ExitCode(); got != code {
		r.w.Fatalf("%s exited with %d, want %d:\n%s", r.cmd.Args[1:], got, code, output)
	}
	r.w.contains(output, phrases...)
}

// contains ignores how Terraform has wrapped the lines.
func (w *world) contains(output string, phrases ...string) {
	w.Helper()
	unwrapped := strings.Join(strings.Fields(output), " ")
	for _, phrase := range phrases {
		if !strings.Contains(unwrapped, w.expand(phrase)) {
			w.Fatalf("missing %q in:\n%s", w.expand(phrase), output)
		}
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

func (w *world) discardState() { w.file("terraform.tfstate", "") }
