package dist

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kiln-operator/kiln/hack/toolchain"
)

const versionVariable = "github.com/kiln-operator/kiln/internal/version.Version"

// A Platform is a GOOS and a GOARCH.
type Platform struct{ OS, Arch string }

// Host is the platform of this machine.
var Host = Platform{runtime.GOOS, runtime.GOARCH}

// ParsePlatforms reads a list such as "linux/amd64,linux/arm64". Spaces also separate.
func ParsePlatforms(list string) ([]Platform, error) {
	var platforms []Platform
	for word := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		parts := strings.Split(word, "/")
		if len(parts) != 2 || slices.Contains(parts, "") {
			return nil, fmt.Errorf("platform %q is not like linux/amd64", word)
		}
		if p := (Platform{parts[0], parts[1]}); !slices.Contains(platforms, p) {
			platforms = append(platforms, p)
		}
	}
	return platforms, nil
}

// A binary is a command, built for one platform.
type binary struct {
	Platform
	command, path string
}

// compile leaves each binary in bin/OS_ARCH, where the next build finds it up to date.
func (b Build) compile(ctx context.Context, command string, platforms []Platform) ([]binary, error) {
	root, err := toolchain.Root()
	if err != nil {
		return nil, err
	}
	var binaries []binary
	for _, p := range platforms {
		path, err := filepath.Abs(filepath.Join(b.Dir, "bin", p.OS+"_"+p.Arch, command))
		if err != nil {
			return nil, err
		}
		if p.OS == "windows" {
			path += ".exe"
		}
		fmt.Fprintf(os.Stderr, "Building %s %s for %s/%s\n", command, b.Version, p.OS, p.Arch)
		cmd := toolchain.Go(ctx, root, "build", "-ldflags=-s -w -X "+versionVariable+"="+b.Version, "-o", path, "./cmd/"+command)
		cmd.Env = append(cmd.Env, "GOOS="+p.OS, "GOARCH="+p.Arch)
		if out, err := cmd.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("building %s for %s/%s: %w\n%s", command, p.OS, p.Arch, err, out)
		}
		binaries = append(binaries, binary{Platform: p, command: command, path: path})
	}
	return binaries, nil
}
