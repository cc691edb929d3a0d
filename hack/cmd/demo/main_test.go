package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kiln-operator/kiln/internal/cli"
)

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if os.Getenv("KILN_TEST_AS_COMMAND") != "" {
		main()
		return
	}
	m.Run()
}

// demo runs the command and presses Ctrl-C at the first line that has interruptAt, if that is not empty.
// It expects that no file and no process is left.
func demo(t *testing.T, interruptAt string, args ...string) (output string, code int) {
	g, scratch := NewWithT(t), t.TempDir()
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	// This keeps the dashboard from starting a real browser.
	bin := t.TempDir()
	g.Expect(os.Symlink("/bin/true", filepath.Join(bin, "xdg-open"))).To(Succeed())
	cmd.Env = append(cmd.Environ(), "KILN_TEST_AS_COMMAND=true", "TMPDIR="+scratch, "PATH="+bin+":"+os.Getenv("PATH"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	cmd.Stderr = cmd.Stdout
	g.Expect(cmd.Start()).To(Succeed())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		output += lines.Text() + "\n"
		if interruptAt != "" && strings.Contains(lines.Text(), interruptAt) {
			g.Expect(syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)).To(Succeed())
			interruptAt = ""
		}
	}
	t.Log(output, cmd.Wait())

	g.Expect(os.ReadDir(scratch)).To(BeEmpty())
	commandLines, err := filepath.Glob("/proc/*/cmdline")
	g.Expect(err).NotTo(HaveOccurred())
	for _, path := range commandLines {
		if commandLine, err := os.ReadFile(path); err == nil {
			g.Expect(string(commandLine)).NotTo(ContainSubstring(scratch))
		}
	}
	return output, cmd.ProcessState.ExitCode()
}

func TestTellsTheWholeStory(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	output, code := demo(t, "")
	g.Expect(code).To(BeZero())
	g.Expect(output).To(MatchRegexp(`(?s)Awaiting approval.*approved the Finish gate.*Batch 2 passed.*Succeeded.*CrashLoopBackOff.*RolledBack`))
}

func TestCleansUpWhenInterrupted(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	output, code := demo(t, "$ kubectl kiln wait")
	g.Expect(code).To(Equal(cli.ExitInterrupted))
	g.Expect(output).NotTo(ContainSubstring("$ kubectl kiln status"))
}

func TestLeavesTheDashboardOpenUntilInterrupted(t *testing.T) {
	g := NewWithT(t)
	output, code := demo(t, "Press Ctrl-C to stop", "--dashboard")
	g.Expect(code).To(Equal(cli.ExitInterrupted))
	g.Expect(output).To(MatchRegexp(`(?s)approved the Finish gate.*The dashboard for all namespaces is at http://127.0.0.1:`))
}
