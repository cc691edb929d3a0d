//go:build linux

package node_test

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kiln-operator/kiln/hack/node"
	. "github.com/kiln-operator/kiln/test/harness"
)

// The images of the application. The first two answer with their tag.
const (
	appV1    = node.RegistryHost + "/app:1"
	appV2    = node.RegistryHost + "/app:2"
	crashing = node.RegistryHost + "/app:crash"
)

func pushImages() {
	GinkgoHelper()
	pushApp(node.PauseImage, "pause")
	pushApp(appV1, "serve", "1")
	pushApp(appV2, "serve", "2")
	pushApp(crashing, "crash")

	manager := built(os.TempDir())
	top := Must(layout.ImageIndexFromPath(manager.ImageDir()))
	index := Must(top.ImageIndex(Must(top.IndexManifest()).Manifests[0].Digest))
	Expect(node.Push(manager.Repository+":"+manager.Version, index)).To(Succeed())
}

// pushApp pushes ./app as an image that runs it with these arguments.
func pushApp(reference string, args ...string) {
	GinkgoHelper()
	program := Must(os.ReadFile(filepath.Join(os.TempDir(), "app")))
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	Expect(archive.WriteHeader(&tar.Header{Name: "app", Mode: 0o755, Size: int64(len(program))})).To(Succeed())
	Must(archive.Write(program))
	Expect(archive.Close()).To(Succeed())

	image := Must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Entrypoint: []string{"/app"}, Cmd: args},
	}))
	image = Must(mutate.AppendLayers(image, static.NewLayer(files.Bytes(), types.DockerUncompressedLayer)))
	Expect(node.Push(reference, image)).To(Succeed())
}
