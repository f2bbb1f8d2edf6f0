package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// cost is that of one run of the CLI. Memory and CPU time are the provider's alone.
type cost struct {
	wall   time.Duration
	peakKB int
	// ticks holds each provider process's CPU time, which Linux counts in hundredths of a second.
	ticks map[int]int
}

func (c cost) cpu() (total time.Duration) {
	for _, ticks := range c.ticks {
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}

func (c *cost) sample(pid int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	fields := strings.Fields(string(stat))
	const userTime, systemTime = 13, 14
	var kb int
	// Between fork and exec a child still shows Terraform's own memory.
	if _, err := fmt.Sscan(peak, &kb); err == nil && strings.Contains(string(status), "terraform-provi") && len(fields) > systemTime {
		user, _ := strconv.Atoi(fields[userTime])
		system, _ := strconv.Atoi(fields[systemTime])
		c.peakKB, c.ticks[pid] = max(c.peakKB, kb), user+system
	}
}

// measure samples the providers while the CLI runs.
func measure(ctx context.Context, w *sandbox.Workspace, args ...string) (cost, error) {
	var output strings.Builder
	cmd := w.Command(ctx, append(args, "-no-color")...)
	cmd.Stdout, cmd.Stderr = &output, &output
	c, started := cost{ticks: map[int]int{}}, time.Now()
	if err := cmd.Start(); err != nil {
		return c, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for samples := time.Tick(50 * time.Millisecond); ; {
		select {
		case err := <-done:
			if text := output.String(); err != nil {
				return c, fmt.Errorf("terraform %s: %w\n%s", args[0], err, text[max(0, len(text)-2000):])
			}
			c.wall = time.Since(started)
			return c, nil
		case <-samples:
			for _, pid := range sandbox.Plugins(cmd.Process) {
				c.sample(pid)
			}
		}
	}
}
