// Package install_test tries what "make dist" builds: with real Helm, and with the image's binary run as the chart's pods.
package install_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kiln-operator/kiln/hack/dist"
	"github.com/kiln-operator/kiln/hack/process"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/install/kubelet"
)

const (
	version    = "v1.2.3-test"
	repository = "registry.example.com/team/kiln-manager"
	downloads  = "https://downloads.example.com/kiln"
)

// The shared cluster stays empty. Specs that install Kiln start their own, and choose its version.
func TestInstall(t *testing.T) {
	t.Setenv("KILN_EMULATE", "")
	RunSuite(t, "install", Options{Kiln: KilnAbsent, NoKruise: true})
}

// built runs "make dist" for this machine, once for all processes.
func built() dist.Build {
	GinkgoHelper()
	build := dist.Build{Dir: filepath.Join(Here().Sandbox.Dir, "dist"), Version: version, Repository: repository, URL: downloads}
	defer Must(process.Lock(Here().Ctx, build.Dir+".lock"))()
	if _, err := os.Stat(filepath.Join(build.Dir, "checksums.txt")); err != nil {
		Expect(MakeDist(Here().Ctx, build)).To(Succeed())
	}
	return build
}

func unpackedImage() kubelet.Image {
	GinkgoHelper()
	return Must(kubelet.Unpack(repository+":"+version, built().ImageDir(), GinkgoT().TempDir()))
}
