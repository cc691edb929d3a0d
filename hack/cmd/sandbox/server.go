package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kiln-operator/kiln/hack/operator"
	"github.com/kiln-operator/kiln/hack/process"
	"github.com/kiln-operator/kiln/hack/sandbox"
	"github.com/kiln-operator/kiln/hack/toolchain"
)

// pidFile marks a directory as a sandbox's. The server keeps it locked, so an id that is stale is never signalled.
const pidFile = "sandbox.pid"

// ready is all that a server writes to its standard output when it has started. Anything else is an error.
const ready = "ready"

// start leaves a server behind: this program again, as the parent of the sandbox's processes.
func start(ctx context.Context, options sandbox.Options, bare bool, flags []string) error {
	if err := claim(options.Dir); errors.Is(err, process.ErrLocked) {
		fmt.Println("A sandbox is already running, as it was started. Stop it first to get a new one.")
		return printUsage(ctx, options)
	} else if err != nil {
		return err
	}
	if err := sandbox.Build(ctx, options); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	server := exec.Command(self, append([]string{"serve"}, flags...)...)
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if bare {
		fmt.Println("Starting the sandbox")
	} else {
		fmt.Println("Starting the sandbox, and building and starting Kiln")
	}
	if err := server.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = server.Process.Signal(syscall.SIGTERM) })()
	if report, err := io.ReadAll(output); err != nil || string(report) != ready {
		return errors.Join(errors.New(string(report)), err, server.Wait())
	}
	return printUsage(ctx, options)
}

// claim leaves dir absent or empty. It removes only what a sandbox that is no longer running left behind.
func claim(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, pidFile)); err == nil {
		unlock, err := process.TryLock(filepath.Join(dir, pidFile))
		if err != nil {
			return err
		}
		defer unlock()
		return os.RemoveAll(dir)
	}
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return fmt.Errorf("%s is neither empty nor a sandbox", dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func printUsage(ctx context.Context, options sandbox.Options) error {
	dir := options.Dir
	kubectl, err := sandbox.Program(ctx, options.ControlPlane, toolchain.Kubectl)
	if err != nil {
		return err
	}
	fmt.Printf("\nTo use it from this shell:\n\n  export KUBECONFIG=%q\n  export PATH=%q:\"$PATH\"  # if you have no kubectl\n  kubectl get nodes\n\n",
		filepath.Join(dir, "kubeconfig"), filepath.Dir(kubectl))
	fmt.Printf("Its nodes are simulated: no container runs. The logs are in %s.\n", dir)
	return nil
}

func serve(ctx context.Context, options sandbox.Options, bare bool) error {
	err := hold(ctx, options, bare)
	if err != nil {
		fmt.Print(err)
	}
	return err
}

// hold runs the sandbox until the context ends.
func hold(ctx context.Context, options sandbox.Options, bare bool) (err error) {
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return err
	}
	unlock, err := process.TryLock(filepath.Join(options.Dir, pidFile))
	if err != nil {
		return err
	}
	defer unlock()
	if err := os.WriteFile(filepath.Join(options.Dir, pidFile), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(options.Dir)) }()

	var s *sandbox.Sandbox
	if bare {
		s, err = sandbox.Start(ctx, options)
	} else {
		var o *operator.Operator
		if s, o, err = operator.Launch(ctx, options); err == nil {
			defer o.Close()
		}
	}
	if err != nil {
		return err
	}
	fmt.Print(ready)
	if err = os.Stdout.Close(); err == nil {
		<-ctx.Done()
	}
	return errors.Join(err, s.Stop())
}

func stop(ctx context.Context, dir string) error {
	err := claim(dir)
	if !errors.Is(err, process.ErrLocked) {
		if err == nil {
			fmt.Println("No sandbox is running.")
		}
		return err
	}
	text, err := os.ReadFile(filepath.Join(dir, pidFile))
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(string(text))
	if err != nil {
		return err
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		return err
	}
	// The server removes the directory as its last act.
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		_, err := os.Stat(dir)
		return errors.Is(err, fs.ErrNotExist), nil
	})
}
