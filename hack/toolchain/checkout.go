package toolchain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Root returns the top of the checkout that the working directory is in.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for !exists(filepath.Join(dir, "hack", "tools", "kubernetes", "go.mod")) {
		if dir == filepath.Dir(dir) {
			return "", errors.New("the working directory is not inside a checkout of Kiln")
		}
		dir = filepath.Dir(dir)
	}
	return dir, nil
}

// BuildCommand builds one of the checkout's own commands, such as kiln-manager, into dir and returns its path.
// The flags are those of go build, such as -race.
func BuildCommand(ctx context.Context, name, dir string, flags ...string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path, err := filepath.Abs(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	// Without debug information the link takes half as long; stack traces do not need it.
	args := slices.Concat([]string{"build", "-ldflags=-s -w", "-o", path}, flags, []string{"./cmd/" + name})
	if _, err := goCommand(ctx, root, args...); err != nil {
		return "", fmt.Errorf("building %s: %w", name, err)
	}
	return path, nil
}

const noDebugInfo = "-dwarf=false"

// Go prepares a go command with the settings of the Makefile, so that all builds share Go's cache. No package is
// compiled with debug information, and the compiler spends memory to save time.
func Go(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cgo := "0"
	if slices.Contains(args, "-race") {
		cgo = "1"
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED="+cgo, "GOFLAGS=-trimpath -buildvcs=false -gcflags=all="+noDebugInfo,
		"GOGC=400", "GOWORK=off", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	return cmd
}

func goCommand(ctx context.Context, dir string, args ...string) (string, error) {
	return Output(Go(ctx, dir, args...))
}

// Output runs a command and returns its standard output, trimmed. The error quotes its standard error.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
