package acceptance

import (
	"crypto/sha256"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

const (
	// faultsVariable is "all", or how many cases to draw.
	faultsVariable = "IDP_FAULTS"
	// seedVariable is any text that seeds the draw. The default is the commit's tree, so each change draws other cases.
	seedVariable = "IDP_FAULT_SEED"
)

func faultSeed(t *testing.T) string {
	t.Helper()
	if seed := os.Getenv(seedVariable); seed != "" {
		return seed
	}
	commit, err := exec.CommandContext(t.Context(), "git", "rev-parse", "--short=12", "HEAD^{tree}").Output()
	if err != nil {
		return "no-commit" // The source came from an archive.
	}
	return strings.TrimSpace(string(commit))
}

// wholeSweep reports whether to run every case, and not a sample.
func wholeSweep() bool { return os.Getenv(faultsVariable) == "all" }

// seeded returns a source of randomness that depends only on the seed and the test's name.
func seeded(t *testing.T) *rand.Rand {
	t.Helper()
	seed := faultSeed(t)
	t.Logf("To draw these cases again, set %s=%s", seedVariable, seed)
	return rand.New(rand.NewChaCha8(sha256.Sum256([]byte(seed + t.Name()))))
}

// draw shuffles a sweep's cases and returns as many as the environment asks for, or else sample of them.
func draw[T any](t *testing.T, cases []T, sample int) []T {
	t.Helper()
	seeded(t).Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	if wholeSweep() {
		return cases
	}
	if wanted := os.Getenv(faultsVariable); wanted != "" {
		sample = must(strconv.Atoi(wanted))(t)
	}
	return cases[:min(len(cases), sample)]
}
