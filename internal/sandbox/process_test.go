package sandbox

import (
	"runtime"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

func startScript(t *testing.T, script string) (*Sandbox, *process) {
	t.Helper()
	s, err := New(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	p, err := s.start(t.Context(), launch{name: "script", program: programs.Program{Name: "sh"}, args: []string{"-c", script}})
	if err != nil {
		t.Fatal(err)
	}
	return s, p
}

func TestCrashIsReportedWithTheEndOfTheLog(t *testing.T) {
	t.Parallel()
	s, p := startScript(t, "echo out of memory >&2; exit 3")
	<-p.exited
	select {
	case err := <-s.Crashed():
		for _, want := range []string{"script died", "exit status 3", "out of memory"} {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("the report lacks %q: %v", want, err)
			}
		}
	default:
		t.Error("no crash was reported")
	}
}

func TestStopIsNotACrash(t *testing.T) {
	t.Parallel()
	s, p := startScript(t, "sleep 600")
	p.stop()
	select {
	case err := <-s.Crashed():
		t.Errorf("a stop was reported as a crash: %v", err)
	default:
	}
}

// reserve consults only the kernel, so a second call sees what another process would.
func TestPortIsReservedBeforeAServerBindsIt(t *testing.T) {
	t.Parallel()
	port := freePort()
	runtime.GC()
	if reserve(port) {
		t.Errorf("port %s was given out twice", port)
	}
}
