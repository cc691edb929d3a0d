// Command demo releases a good version and a bad one on a sandbox of its own, and removes the sandbox. With --dashboard,
// it starts a few releases instead, and leaves the dashboard open on them until it is interrupted.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/kiln-operator/kiln/hack/operator"
	"github.com/kiln-operator/kiln/hack/sandbox"
	"github.com/kiln-operator/kiln/hack/toolchain"
	"github.com/kiln-operator/kiln/internal/cli"
)

//go:embed manifests
var manifests embed.FS

// patience bounds the story, which takes well under a minute. Builds have no bound.
const patience = 5 * time.Minute

func main() {
	dashboard := flag.Bool("dashboard", false, "Start a few releases, and leave the dashboard open on them")
	flag.Parse()
	// The signals stay caught to the end, so that a second Ctrl-C does not cut the clean-up short.
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	switch err := run(ctx, *dashboard); {
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "\nInterrupted.")
		os.Exit(cli.ExitInterrupted)
	case err != nil:
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
	fmt.Println("\nAll of that happened as it should, and the sandbox is removed.")
}

func run(ctx context.Context, dashboard bool) (err error) {
	fmt.Println("Starting a real control plane with Kruise and Kiln, on loopback. Only the nodes are simulated.")
	fmt.Println("The first run builds them from source, which takes about ten minutes on two cores.")
	installed := os.Getenv(sandbox.ControlPlaneVariable)
	if installed == "" {
		fmt.Printf("If you have kube-apiserver, kube-controller-manager and kube-scheduler, %s=DIR saves half of that.\n", sandbox.ControlPlaneVariable)
	}
	s, manager, err := operator.Launch(ctx, sandbox.Options{Kruise: true, Nodes: 4, ControlPlane: installed})
	if err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, manager.Err())
		manager.Close()
		err = errors.Join(err, s.Stop())
	}()
	if _, err := toolchain.BuildCommand(ctx, "kubectl-kiln", s.Dir); err != nil {
		return err
	}
	kubectl, err := sandbox.Program(ctx, installed, toolchain.Kubectl)
	if err != nil {
		return err
	}
	files, err := fs.Sub(manifests, "manifests")
	if err == nil {
		err = os.CopyFS(s.Dir, files)
	}
	if err != nil {
		return err
	}
	story, stop := context.WithTimeoutCause(ctx, patience, fmt.Errorf("it was not over after %s", patience))
	defer stop()
	told := &stage{ctx: story, sandbox: s, kubectl: kubectl}
	if dashboard {
		return told.showDashboard(ctx)
	}
	return told.play()
}
