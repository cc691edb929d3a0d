// Command deploy puts the checkout's Kiln in the cluster of the current kubeconfig context, and takes it out.
// It uses the kubectl and helm in PATH, and builds one that is missing. See hack/deploy.mk.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/kiln-operator/kiln/hack/toolchain"
)

const namespace = "kiln-system"

var errUsage = errors.New("usage: deploy install | uninstall | can-run | deploy IMAGE [HELM FLAGS] | undeploy")

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	current, err := ask(ctx, "config", "current-context")
	if err != nil {
		return err
	}
	fmt.Printf("Using the context %s\n", current)
	switch {
	case args[0] == "install":
		return install(ctx)
	case args[0] == "uninstall":
		return uninstall(ctx)
	case args[0] == "can-run":
		return expectUndeployed(ctx)
	case args[0] == "deploy" && len(args) > 1:
		return deploy(ctx, args[1], args[2:])
	case args[0] == "undeploy":
		return do(ctx, toolchain.Helm, "uninstall", "kiln", "--namespace="+namespace, "--wait", "--ignore-not-found")
	}
	return errUsage
}

func deploy(ctx context.Context, image string, flags []string) error {
	values, err := imageValues(image)
	if err != nil {
		return err
	}
	if err := expectNoOther(ctx); err != nil {
		return err
	}
	// Helm takes over what install has applied, and keeps the values of an earlier deploy.
	return do(ctx, toolchain.Helm, append([]string{"upgrade", "--install", "kiln", "config/chart", "--namespace=" + namespace,
		"--create-namespace", "--take-ownership", "--reset-then-reuse-values", "--wait", "--set-string=" + values}, flags...)...)
}

// imageValues splits a reference into the chart's values, leaving the repository as it is spelt.
func imageValues(image string) (string, error) {
	if repository, digest, pinned := strings.Cut(image, "@"); pinned {
		return "image.repository=" + repository + ",image.digest=" + digest, nil
	}
	colon := strings.LastIndex(image, ":")
	if colon <= strings.LastIndex(image, "/") {
		return "", fmt.Errorf("IMG is %q, and needs a tag or a digest, as in kiln-manager:devel", image)
	}
	return "image.repository=" + image[:colon] + ",image.tag=" + image[colon+1:] + ",image.digest=", nil
}

func command(ctx context.Context, tool string, args ...string) (*exec.Cmd, error) {
	path, err := exec.LookPath(tool)
	if err != nil {
		if path, err = toolchain.Path(ctx, tool); err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, err = toolchain.Root()
	return cmd, err
}

// ask returns what kubectl prints.
func ask(ctx context.Context, args ...string) (string, error) {
	cmd, err := command(ctx, toolchain.Kubectl, args...)
	if err != nil {
		return "", err
	}
	return toolchain.Output(cmd)
}

// do shows a command, and runs it on the user's terminal.
func do(ctx context.Context, tool string, args ...string) error {
	cmd, err := command(ctx, tool, args...)
	if err != nil {
		return err
	}
	fmt.Println(tool, strings.Join(args, " "))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
