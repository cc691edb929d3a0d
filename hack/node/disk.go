package node

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"text/template"

	"github.com/kiln-operator/kiln/hack/programs"
	"github.com/kiln-operator/kiln/hack/toolchain"
)

const (
	kernelFile = "vmlinuz"
	diskFile   = "disk.img"
)

//go:embed guest
var guest embed.FS

// Prepare checks that the node can run here, and returns the directory with its kernel and disk. The first call
// downloads the node's packages, and so must come before Isolate.
func Prepare(ctx context.Context) (string, error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return "", errors.New("the real node needs Linux on amd64")
	}
	kubelet, err := programs.Kubernetes(programs.NodeVersion, "kubelet")
	if err != nil {
		return "", err
	}
	if err := programs.Require(programs.QEMU, programs.IP, programs.Mke2fs, kubelet); err != nil {
		return "", err
	}
	files, err := guestFiles()
	if err != nil {
		return "", err
	}
	dir, err := toolchain.CacheDir("node", fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, files, packages, kubelet.Path))))
	if err != nil {
		return "", err
	}
	return dir, toolchain.Once(ctx, dir, "Making the node's disk", func(output string) error {
		work := filepath.Join(output, "work")
		return errors.Join(makeDisk(ctx, output, work, filepath.Dir(kubelet.Path), files), os.RemoveAll(work))
	})
}

// guestFiles returns the content of each file under guest, with the addresses filled in.
func guestFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	values := struct{ Name, Host, Node, Pods, Registry, Pause string }{Name, hostAddress, nodeAddress, podRange, RegistryHost, PauseImage}
	return files, fs.WalkDir(guest, "guest", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		parsed, err := template.ParseFS(guest, path)
		if err != nil {
			return err
		}
		var content bytes.Buffer
		err = parsed.Execute(&content, values)
		files[strings.TrimPrefix(path, "guest/")] = content.Bytes()
		return err
	})
}

func makeDisk(ctx context.Context, output, work, kubernetes string, files map[string][]byte) error {
	root := filepath.Join(work, "root")
	kernel, err := unpackDebian(ctx, filepath.Join(work, "apt"), root)
	if err != nil {
		return fmt.Errorf("the node's packages come from this machine's apt sources, which must be those of Debian 12: %w", err)
	}
	for _, name := range []string{"kubelet", "kube-proxy"} {
		if files["usr/local/bin/"+name], err = os.ReadFile(filepath.Join(kubernetes, name)); err != nil {
			return err
		}
	}
	for path, content := range files {
		path = filepath.Join(root, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o755)); err != nil {
			return err
		}
	}
	// What the packages' own scripts would have done.
	for _, name := range []string{"iptables", "iptables-restore", "iptables-save"} {
		if err := os.Symlink("xtables-legacy-multi", filepath.Join(root, "usr", "sbin", name)); err != nil {
			return err
		}
	}
	depmod := exec.CommandContext(ctx, filepath.Join(root, "bin", "kmod"), "-b", root, kernel)
	depmod.Args[0] = "depmod" // kmod goes by the name that it is called by.
	if _, err := toolchain.Output(depmod); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(root, "boot", "vmlinuz-"+kernel), filepath.Join(output, kernelFile)); err != nil {
		return err
	}
	// The file is sparse. With no journal and no tables left to clear, the node has less to write.
	_, err = toolchain.Output(exec.CommandContext(ctx, programs.Mke2fs.Path, "-q", "-t", "ext4", "-O", "^has_journal",
		"-E", "assume_storage_prezeroed=1", "-d", root, filepath.Join(output, diskFile), "8G"))
	return err
}
