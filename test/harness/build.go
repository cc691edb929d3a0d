package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"

	"github.com/kiln-operator/kiln/hack/dist"
	"github.com/kiln-operator/kiln/hack/process"
	"github.com/kiln-operator/kiln/hack/toolchain"
)

// Binary builds one of the checkout's commands, such as kubectl-kiln, once for all processes, and returns its path.
// With KILN_RACE set, the operator is built with the race detector.
func Binary(name string) string {
	GinkgoHelper()
	ctx, path := context.Background(), binaries+"/"+name
	defer Must(process.Lock(ctx, path+".lock"))()
	if _, err := os.Stat(path); err == nil {
		return path
	}
	var flags []string
	if name == "kiln-manager" && os.Getenv("KILN_RACE") != "" {
		flags = []string{"-race"}
	}
	return Must(toolchain.BuildCommand(ctx, name, binaries, flags...))
}

// MakeDist runs "make dist" for this machine's platform.
func MakeDist(ctx context.Context, build dist.Build) error {
	root, err := toolchain.Root()
	if err != nil {
		return err
	}
	host := fmt.Sprintf("%s/%s", dist.Host.OS, dist.Host.Arch)
	_, err = toolchain.Output(exec.CommandContext(ctx, "make", "-C", root, "dist", "DIST="+build.Dir, "VERSION="+build.Version,
		"IMAGE="+build.Repository, "DOWNLOAD_URL="+build.URL, "PLATFORMS="+host, "PLUGIN_PLATFORMS="+host))
	return err
}
