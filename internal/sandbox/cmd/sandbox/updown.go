package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// adoptionVariable, if set, adds Vault and the Crossplane provider for it.
const adoptionVariable = "IDP_ADOPTION"

func withAdoption() bool { return os.Getenv(adoptionVariable) != "" }

func stateFile(name string) string { return filepath.Join(programs.Root(), ".sandbox", name) }

// lockState reports whether no sandbox is running. The lock, unlike a process id, cannot go stale.
func lockState() (file *os.File, free bool, err error) {
	if err := os.MkdirAll(stateFile(""), 0o700); err != nil {
		return nil, false, err
	}
	if file, err = os.OpenFile(stateFile("pid"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, false, err
	}
	return file, syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil, nil
}

// up starts serve in the background and returns when it is ready.
func up(ctx context.Context, _ []string) error {
	lock, free, err := lockState()
	if err != nil {
		return err
	}
	if _ = lock.Close(); !free {
		return errors.New("a sandbox is running already: use .sandbox/env, or run make sandbox-down")
	}
	if err := sandbox.FetchPlatform(ctx); err != nil {
		return err
	}
	if withAdoption() {
		if err := sandbox.FetchAdoption(ctx); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.Create(stateFile("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	server := exec.CommandContext(context.WithoutCancel(ctx), self, "serve")
	server.Stderr, server.SysProcAttr = log, &syscall.SysProcAttr{Setsid: true}
	ready, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	fmt.Println("Starting the hub, Argo CD and the Spaces stand-in")
	if err := server.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = server.Process.Signal(syscall.SIGTERM) })()
	if !bufio.NewScanner(ready).Scan() {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("the sandbox did not start: %w\n%s", server.Wait(), output)
	}
	fmt.Print(`The sandbox is running. To try it:

  . .sandbox/env
  cp -r examples/quickstart .sandbox/try && cd .sandbox/try
  terraform init && terraform apply
  kubectl --kubeconfig "$TF_VAR_hub_kubeconfig" -n argocd get applications

`)
	if withAdoption() {
		fmt.Print(`Vault runs too, and the hub has a Crossplane provider for it. To adopt a resource:

  . .sandbox/env
  cp -r examples/adoption examples/modules .sandbox && cd .sandbox/adoption
  terraform init && terraform apply
  head steps/*.tf
  grep '"operation":"update"' "$SANDBOX_VAULT_AUDIT_LOG"

`)
	}
	fmt.Println("Stop it with make sandbox-down, which removes .sandbox.")
	return nil
}

func serve(ctx context.Context, _ []string) error {
	lock, free, err := lockState()
	if err != nil || !free {
		return errors.Join(err, errors.New("cannot take .sandbox/pid"))
	}
	defer lock.Close()
	if err := os.WriteFile(lock.Name(), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return err
	}
	q, err := startQuickstart(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	var adoption *sandbox.Adoption
	if withAdoption() {
		if adoption, err = q.StartAdoption(ctx); err != nil {
			return err
		}
	}
	if err := writeEnvironment(ctx, q, adoption); err != nil {
		return err
	}
	fmt.Println("ready")
	<-ctx.Done()
	return nil
}

// writeEnvironment takes a nil adoption if Vault does not run.
func writeEnvironment(ctx context.Context, q *quickstart, adoption *sandbox.Adoption) error {
	tools := []string{filepath.Dir(q.workspace.CLI)}
	if kubectl, err := programs.Kubectl.Path(ctx); err == nil {
		tools = append(tools, filepath.Dir(kubectl))
	}
	variables := q.providerEnv
	if adoption != nil {
		vault, err := programs.Vault.Path(ctx)
		if err != nil {
			return err
		}
		tools = append(tools, filepath.Dir(vault))
		variables = slices.Concat(variables, adoption.Variables, []string{"SANDBOX_VAULT_AUDIT_LOG=" + adoption.Vault.AuditLog})
	}
	quoted := func(value string) string { return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'" }
	script := "export PATH=" + quoted(strings.Join(tools, ":")) + ":\"$PATH\"\n"
	for _, variable := range append(variables,
		"TF_VAR_hub_kubeconfig="+stateFile("hub.kubeconfig"), "TF_VAR_spaces_kubeconfig="+stateFile("spaces.kubeconfig"),
		"TF_VAR_repo_url="+q.repository.URL, "SANDBOX_GIT_DIR="+q.repository.Dir, "SANDBOX_LOG_DIR="+q.Dir,
		"SANDBOX_ARGOCD_URL="+q.ArgoCD.URL, "SANDBOX_ARGOCD_PASSWORD="+q.ArgoCD.Password, "SANDBOX_CA_FILE="+stateFile("ca.pem"),
	) {
		name, value, _ := strings.Cut(variable, "=")
		script += "export " + name + "=" + quoted(value) + "\n"
	}
	return sandbox.WriteFiles(stateFile(""), map[string]string{
		"env": script, "ca.pem": q.CA(),
		"hub.kubeconfig":    q.Kubeconfig(q.Hub.URL, q.Hub.Token, ""),
		"spaces.kubeconfig": q.Kubeconfig(q.Host.URL, q.Host.Token, ""),
	})
}

func down(context.Context, []string) error {
	lock, free, err := lockState()
	if err != nil {
		return err
	}
	defer lock.Close()
	if !free {
		var pid int
		if _, err := fmt.Fscan(lock, &pid); err != nil {
			return fmt.Errorf("reading .sandbox/pid: %w", err)
		}
		if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
			return err
		}
		// The lock comes free when the last server has ended.
		if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
			return err
		}
	}
	fmt.Println("No sandbox is running now.")
	return os.RemoveAll(stateFile(""))
}
