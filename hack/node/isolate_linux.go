package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/kiln-operator/kiln/hack/programs"
	"github.com/kiln-operator/kiln/hack/toolchain"
)

// isolatedVariable tells the process that Isolate starts from the one that calls it.
const isolatedVariable = "KILN_NODE_ISOLATED"

// Isolated reports whether Isolate started this process.
func Isolated() bool { return os.Getenv(isolatedVariable) != "" }

// Isolate runs this program again, with the same arguments and with scratch as its TMPDIR, in a network namespace
// of its own. A user namespace gives it the right to set that up, whoever calls. The namespace is gone with the process.
// When the context ends, the process gets SIGTERM.
func Isolate(ctx context.Context, scratch string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, os.Args[1:]...)
	cmd.Env = append(cmd.Environ(), isolatedVariable+"=true", "TMPDIR="+scratch)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		// Ctrl-C must reach it once, through the context: a second signal would cut its clean-up short.
		Setpgid: true, Pdeathsig: syscall.SIGKILL,
	}
	// Linux ties the child to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("making a user and a network namespace: %w", err)
	}
	return cmd.Wait()
}

// SetUpNetwork gives the isolated process its addresses, and its routes to pods and Services.
func SetUpNetwork(ctx context.Context) error {
	if !Isolated() {
		return errors.New("this process is in the machine's own network namespace")
	}
	cmd := exec.CommandContext(ctx, programs.IP.Path, "-batch", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`link set lo up
tuntap add %[1]s mode tap
address add %[2]s/24 dev %[1]s
link set %[1]s up
route add %[4]s via %[3]s
route add %[5]s via %[3]s
`, tapDevice, hostAddress, nodeAddress, podRange, serviceRange))
	_, err := toolchain.Output(cmd)
	return err
}
