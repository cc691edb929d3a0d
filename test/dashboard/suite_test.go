// Package dashboard_test runs kubectl kiln dashboard against a real control plane. Its slow specs use it in Chromium.
package dashboard_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"k8s.io/client-go/tools/clientcmd"

	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/browser"
	"github.com/kiln-operator/kiln/test/harness/fakefleet"
)

func TestDashboard(t *testing.T) { RunSuite(t, "dashboard", Options{NoKruise: true, GatewayAPI: true}) }

// A plugin is a running kubectl kiln dashboard.
type plugin struct {
	*gexec.Session
	// url is the one that it has printed, made of origin and token.
	url, origin, token string
	// opened is the file that gets the address for the system's browser.
	opened string
}

// launch runs the plugin with a kubeconfig whose context has the spec's namespace, and a stand-in for the system's browser.
func launch(flags ...string) *plugin {
	GinkgoHelper()
	c, dir := Here(), GinkgoT().TempDir()
	config := Must(clientcmd.LoadFromFile(c.Sandbox.Kubeconfig()))
	config.Contexts[config.CurrentContext].Namespace = c.Namespace
	Expect(clientcmd.ResolveLocalPaths(config)).To(Succeed())
	Expect(clientcmd.WriteToFile(*config, filepath.Join(dir, "kubeconfig"))).To(Succeed())
	p := &plugin{opened: filepath.Join(dir, "opened")}
	// A link, since a script that was just written cannot be run while another goroutine's child has it open.
	Expect(os.Symlink(RepoPath("test/dashboard/testdata/xdg-open"), filepath.Join(dir, "xdg-open"))).To(Succeed())

	cmd := c.Sandbox.Command(c.Ctx, Binary("kubectl-kiln"), append([]string{"dashboard"}, flags...)...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+filepath.Join(dir, "kubeconfig"), "PATH="+dir, "OPENED="+p.opened)
	p.Session = Must(gexec.Start(cmd, GinkgoWriter, GinkgoWriter))
	DeferCleanup(func() { p.Kill().Wait(Patience) })
	return p
}

// start is launch, and waits for the address.
func start(flags ...string) *plugin {
	GinkgoHelper()
	p := launch(flags...)
	Eventually(p).Should(gbytes.Say("Press Ctrl-C"))
	found := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/#token=(\w+)`).FindStringSubmatch(string(p.Out.Contents()))
	Expect(found).NotTo(BeEmpty())
	p.url, p.origin, p.token = found[0], found[1], found[2]
	return p
}

// as makes a user with one of the cluster's roles in the spec's namespace, and returns the flag that acts as that user.
func as(user, role string) string {
	GinkgoHelper()
	c := Here()
	c.Kubectl("create", "rolebinding", user, "--clusterrole", role, "--user", user)
	Eventually(c.TryKubectl).WithArguments("", "auth", "can-i", "watch", "batchreleases.release.kiln.dev", "--as", user).Should(HavePrefix("yes"))
	return "--as=" + user
}

func here() string { return "--namespace=" + Here().Namespace }

func pathOf(release *Release) string {
	return fmt.Sprintf("/releases/%s/%s", Here().Namespace, release.Name)
}

// open starts a browser on an address. The spec fails if the page loads anything from another origin.
func open(url string) *browser.Tab {
	GinkgoHelper()
	tab, stop := browser.Start(Here().Ctx, Default)
	DeferCleanup(stop)
	tab.Open(url)
	origin := strings.Join(strings.SplitN(url, "/", 4)[:3], "/") + "/"
	DeferCleanup(func() { Expect(tab.Fetched()).To(HaveEach(HavePrefix(origin))) })
	return tab
}

// openFake is open for a cluster in memory. It returns once the fleet is drawn.
func openFake(cluster *fakefleet.Cluster) (tab *browser.Tab, origin string) {
	GinkgoHelper()
	board := cluster.Dashboard()
	server := httptest.NewServer(board)
	DeferCleanup(server.Close)
	tab = open(board.URL(server.Listener.Addr().String()))
	shows(tab, "h1", Equal("Releases"))
	return tab, server.URL
}

func shows(tab *browser.Tab, selector string, text OmegaMatcher) {
	GinkgoHelper()
	Eventually(tab.Text).WithArguments(selector).Should(text, "in %s", selector)
}

func lists(tab *browser.Tab, selector string, texts ...string) {
	GinkgoHelper()
	Eventually(tab.Texts).WithArguments(selector).Should(HaveExactElements(texts), "in %s", selector)
}
