// Package programs lists what the slow suites need and Go cannot build, each with the command that installs it.
package programs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kiln-operator/kiln/hack/toolchain"
)

// A Program is an executable of this machine.
type Program struct {
	// Path is absolute, or a name to look for in PATH.
	Path string
	// Install is the shell command that installs it.
	Install string
}

// The programs from Debian. Only root has mke2fs in its PATH.
var (
	QEMU     = debian("qemu-system-x86_64", "qemu-system-x86")
	IP       = debian("ip", "iproute2")
	Mke2fs   = debian("/sbin/mke2fs", "e2fsprogs")
	Chromium = debian("chromium", "chromium")
)

func debian(path, pkg string) Program {
	return Program{path, "apt-get update && apt-get install -y --no-install-recommends " + pkg}
}

// NodeVersion is the Kubernetes of the real node. Later kubelets do not work with Debian 12's containerd.
const NodeVersion = "1.34"

// olderVersions are the oldest Kubernetes that Kiln supports, and the newest that conda-forge has.
var olderVersions = map[string]string{"1.30": "1.30.3", "1.34": "1.34.3"}

// Kubernetes is one of the servers of an older Kubernetes, such as ("1.30", "kube-apiserver"), from conda-forge.
// The servers of a version are in one directory.
func Kubernetes(minor, name string) (Program, error) {
	version, known := olderVersions[minor]
	if !known {
		return Program{}, fmt.Errorf("no Kubernetes %s is pinned; there are %s", minor, strings.Join(slices.Sorted(maps.Keys(olderVersions)), ", "))
	}
	dir, err := toolchain.CacheDir("kubernetes-" + version)
	return Program{
		Path:    filepath.Join(dir, "bin", name),
		Install: fmt.Sprintf("micromamba create -qy -c conda-forge -p %q kubernetes-server=%[2]s kubernetes-node=%[2]s", dir, version),
	}, err
}

const traefikVersion = "3.7.1"

// Traefik is the gateway in front of the real node, from conda-forge.
func Traefik() (Program, error) {
	dir, err := toolchain.CacheDir("traefik-" + traefikVersion)
	return Program{
		Path:    filepath.Join(dir, "bin", "traefik"),
		Install: fmt.Sprintf("micromamba create -qy -c conda-forge -p %q traefik=%s", dir, traefikVersion),
	}, err
}

func (p Program) missing() bool {
	_, err := exec.LookPath(p.Path)
	return err != nil
}

// Require names every program that is missing, with the command that installs it.
func Require(programs ...Program) error {
	var errs []error
	for _, p := range programs {
		if p.missing() {
			errs = append(errs, fmt.Errorf("%s is missing. Install it with:\n  %s", filepath.Base(p.Path), p.Install))
		}
	}
	if len(errs) > 0 {
		errs = append(errs, errors.New(`"make test-programs" runs these commands`))
	}
	return errors.Join(errs...)
}

// Install installs every program that is missing.
func Install(ctx context.Context) error {
	traefik, err := Traefik()
	if err != nil {
		return err
	}
	all := []Program{QEMU, IP, Mke2fs, Chromium, traefik}
	for _, minor := range slices.Sorted(maps.Keys(olderVersions)) {
		server, err := Kubernetes(minor, toolchain.APIServer)
		if err != nil {
			return err
		}
		all = append(all, server)
	}
	for _, p := range all {
		if !p.missing() {
			continue
		}
		fmt.Fprintln(os.Stderr, p.Install)
		cmd := exec.CommandContext(ctx, "sh", "-c", p.Install)
		cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("installing %s: %w", filepath.Base(p.Path), err)
		}
	}
	return Require(all...)
}
