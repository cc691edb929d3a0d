package install_test

import (
	"crypto/sha256"
	"crypto/x509"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/kiln-operator/kiln/test/harness"
)

var _ = Describe("make dist", Slow, func() {
	read := func(path ...string) string { return string(Must(os.ReadFile(filepath.Join(path...)))) }
	archive := func(command string) string {
		return fmt.Sprintf("%s_%s_%s_%s.tar.gz", command, version, runtime.GOOS, runtime.GOARCH)
	}

	It("builds an image that needs nothing else", func() {
		image := unpackedImage()
		Expect(image.Config.User).To(Equal("65532:65532"))
		Expect(exec.Command(image.Entrypoint(), "--version").CombinedOutput()).To(ContainSubstring(version))
		Expect(Must(buildinfo.ReadFile(image.Entrypoint())).Settings).To(ContainElement(debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}))
		Expect(x509.NewCertPool().AppendCertsFromPEM([]byte(read(image.Root, "etc/ssl/certs/ca-certificates.crt")))).To(BeTrue())
		Expect(strings.Contains(read(image.Entrypoint()), "Antarctica/Troll")).To(BeTrue(), "whether the time zones are compiled in")
	})

	It("lists the checksums, and fills in the krew manifest", func() {
		dir := built().Dir
		sum := func(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(read(dir, name)))) }
		var lines []string
		for _, name := range []string{"install.yaml", "kiln-1.2.3-test.tgz", archive("kiln-manager"), archive("kubectl-kiln")} {
			lines = append(lines, sum(name)+"  "+name+"\n")
		}
		Expect(read(dir, "checksums.txt")).To(Equal(strings.Join(lines, "")))
		plugin := archive("kubectl-kiln")
		Expect(parse(read(dir, "krew", "kiln.yaml")).text("Plugin /kiln")).To(And(
			ContainSubstring("version: "+version), ContainSubstring("uri: "+downloads+"/"+plugin), ContainSubstring(sum(plugin))))

		unpacked := GinkgoT().TempDir()
		Expect(exec.Command("tar", "-xzf", filepath.Join(dir, plugin), "-C", unpacked).Run()).To(Succeed())
		Expect(Here().Sandbox.Command(Here().Ctx, filepath.Join(unpacked, "kubectl-kiln"), "version").CombinedOutput()).To(ContainSubstring(version))
	})

	It("writes config/default with the version's image as install.yaml", func() {
		want := strings.ReplaceAll(Here().Kubectl("kustomize", RepoPath("config/default")), "kiln-manager:devel", repository+":"+version)
		Expect(parse(read(built().InstallFile())).withoutKeep()).To(BeComparableTo(parse(want), blankLinesAside))
	})
})
