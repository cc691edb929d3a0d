package toolchain

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

// ReleasedCommit is the release that every later one must be able to take over from.
const ReleasedCommit = "8f5012466fd6820b4661590cf83245cea43b5635"

// Released returns a directory with the source of ReleasedCommit, taken from the checkout's history, and with its
// commands built in bin.
func Released(ctx context.Context) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir, err := CacheDir("released", ReleasedCommit)
	if err != nil {
		return "", err
	}
	return dir, Once(ctx, dir, "Building the released Kiln", func(output string) error {
		if err := os.Mkdir(output, 0o755); err != nil {
			return err
		}
		archive := output + "/source.tar"
		if _, err := Output(exec.CommandContext(ctx, "git", "-C", root, "archive", "--output="+archive, ReleasedCommit)); err != nil {
			return fmt.Errorf("the released Kiln is read from git's history; in a shallow clone run git fetch --unshallow: %w", err)
		}
		if _, err := Output(exec.CommandContext(ctx, "tar", "-xf", archive, "-C", output)); err != nil {
			return err
		}
		_, err := goCommand(ctx, output, "build", "-ldflags=-s -w", "-o", "bin/", "./cmd/...")
		return err
	})
}
