package node

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/kiln-operator/kiln/hack/toolchain"
)

// packages are all that the node has, with their dependencies and the kernel.
var packages = []string{"busybox-static", "containerd", "runc", "containernetworking-plugins", "iptables", "kmod", "mount"}

// kernelPackage stands for the present kernel. That is fetched without its dependencies, which only make an initramfs.
const kernelPackage = "linux-image-cloud-amd64"

var kernelDependency = regexp.MustCompile(`Depends: (linux-image-(\S+))`)

// unpackDebian downloads the packages and unpacks them into root, and returns the kernel's version. Apt keeps its
// lists and downloads in state, and takes nothing for installed, so it needs no rights and changes nothing.
func unpackDebian(ctx context.Context, state, root string) (kernel string, err error) {
	archives := filepath.Join(state, "archives")
	for _, dir := range []string{filepath.Join(state, "lists", "partial"), filepath.Join(archives, "partial"), root} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return "", err
		}
	}
	// The host's hooks would refresh or clean the host's own caches.
	noHooks := filepath.Join(state, "apt.conf")
	if err := os.WriteFile(noHooks, []byte("#clear APT::Update;\n"), 0o644); err != nil {
		return "", err
	}
	apt := func(program string, args ...string) (string, error) {
		options := []string{"-q", "-c=" + noHooks, "-o=Dir::State=" + state, "-o=Dir::State::status=/dev/null", "-o=Dir::Cache=" + state}
		cmd := exec.CommandContext(ctx, program, slices.Concat(options, args)...)
		cmd.Dir = archives
		return toolchain.Output(cmd)
	}
	if _, err := apt("apt-get", "update", "--error-on=any"); err != nil {
		return "", err
	}
	dependencies, err := apt("apt-cache", "depends", kernelPackage)
	if err != nil {
		return "", err
	}
	found := kernelDependency.FindStringSubmatch(dependencies)
	if found == nil {
		return "", fmt.Errorf("%s names no kernel:\n%s", kernelPackage, dependencies)
	}
	if _, err := apt("apt-get", "download", found[1]); err != nil {
		return "", err
	}
	if _, err := apt("apt-get", append([]string{"install", "--download-only", "--yes", "--no-install-recommends"}, packages...)...); err != nil {
		return "", err
	}
	files, err := filepath.Glob(filepath.Join(archives, "*.deb"))
	if err != nil {
		return "", err
	}
	for _, file := range files {
		if _, err := toolchain.Output(exec.CommandContext(ctx, "dpkg-deb", "--extract", file, root)); err != nil {
			return "", err
		}
	}
	return found[2], nil
}
