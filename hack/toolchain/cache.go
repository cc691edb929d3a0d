package toolchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/kiln-operator/kiln/hack/process"
)

// CacheDir returns a path below Kiln's part of the user's cache directory. It creates nothing.
func CacheDir(elements ...string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(append([]string{cache, "kiln"}, elements...)...), err
}

// Once makes a file or directory unless it exists, and reports on standard error meanwhile. Any number of goroutines
// and processes may ask at once: one makes it, the others wait. The function writes to another path, which is then
// renamed, so that half a result is never taken for the whole.
func Once(ctx context.Context, path, doing string, write func(output string) error) error {
	if exists(path) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	defer showProgress(doing)()
	unlock, err := process.Lock(ctx, path+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if exists(path) {
		return nil
	}
	output := path + ".new"
	if err := os.RemoveAll(output); err != nil {
		return err
	}
	if err := write(output); err != nil {
		return err
	}
	return os.Rename(output, path)
}

// showProgress reports on standard error until the returned function is called.
func showProgress(doing string) (stop func()) {
	fmt.Fprintf(os.Stderr, "%s (once; it is kept for later runs)\n", doing)
	start, ticker, done := time.Now(), time.NewTicker(30*time.Second), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				fmt.Fprintf(os.Stderr, "  %s: %s so far\n", doing, time.Since(start).Round(time.Second))
			case <-done:
				return
			}
		}
	}()
	return func() { close(done) }
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
