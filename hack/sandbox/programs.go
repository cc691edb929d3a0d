package sandbox

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/kiln-operator/kiln/hack/toolchain"
)

// ControlPlaneVariable is the environment variable from which commands and tests take Options.ControlPlane.
const ControlPlaneVariable = "KILN_CONTROL_PLANE"

// servers must be of one version, so either all of them are installed or all are built.
var servers = []string{toolchain.APIServer, toolchain.ControllerManager, toolchain.Scheduler}

// Build builds the programs that Start needs, so that a caller can keep that time out of a deadline.
func Build(ctx context.Context, options Options) error {
	names := append(slices.Clone(servers), toolchain.Etcd, toolchain.Kubectl)
	if options.Kruise {
		names = append(names, toolchain.Kruise)
	}
	var needed []string
	for _, name := range names {
		switch path, err := installed(options.ControlPlane, name); {
		case err != nil:
			return err
		case path == "":
			needed = append(needed, name)
		}
	}
	return toolchain.Build(ctx, needed...)
}

// Program returns the path of a program, such as toolchain.Kubectl, that a sandbox with this Options.ControlPlane uses.
func Program(ctx context.Context, controlPlane, name string) (string, error) {
	if path, err := installed(controlPlane, name); path != "" || err != nil {
		return path, err
	}
	return toolchain.Path(ctx, name)
}

// installed returns a program's path in a directory, or nothing if the pinned one is to be used.
func installed(dir, name string) (string, error) {
	if dir == "" {
		return "", nil
	}
	path, err := filepath.Abs(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	if _, err := exec.LookPath(path); err == nil {
		return path, nil
	} else if slices.Contains(servers, name) {
		return "", fmt.Errorf("the control plane in %s has no %s: %w", dir, name, err)
	}
	return "", nil
}
