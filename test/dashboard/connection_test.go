package dashboard_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/process"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/relay"
)

var _ = It("says when a connection is lost, offers nothing meanwhile, and catches up by itself", Slow, func() {
	c := Here()
	release := Deployment.Create("web", Size(3)).Release(V2, `strategy: {batches: [{replicas: 1, gates: [Finish]}, {replicas: 2, gates: [Finish]}]}`)
	release.AwaitGate(1, api.GateFinish)
	network := Must(relay.Start(c.Sandbox))
	DeferCleanup(network.Close)
	port := fmt.Sprint("--port=", Must(process.FreePort()))
	p := start(here(), port, "--server", network.URL)

	By("asking for the token")
	tab := open(p.origin + pathOf(release))
	shows(tab, "#connection", HavePrefix("Open the address that kubectl kiln dashboard has printed"))
	Expect(tab.Text("#page")).To(BeEmpty())
	tab.Open(p.origin + pathOf(release) + "#token=" + p.token)
	const usable = `button[data-order][aria-disabled="false"]`
	live := func(message string) {
		GinkgoHelper()
		shows(tab, "#connection", BeEmpty())
		shows(tab, "#message", HavePrefix(message))
		shows(tab, usable, Equal("Approve"))
	}
	lost := func(message string) {
		GinkgoHelper()
		Eventually(tab.Texts).WithArguments("#connection, " + usable).Should(HaveExactElements(HavePrefix(message)))
		Expect(tab.Text("h1")).To(Equal(release.Name))
	}
	live("Batch 1 of 3 waits")

	By("losing the cluster")
	network.Set(relay.Dropping)
	lost("The cluster does not answer")
	release.Approve(1)
	network.Set(relay.Open)
	live("Batch 2 of 3 waits")

	By("losing it without a word")
	network.Set(relay.Silent)
	lost("The cluster does not answer")
	network.Set(relay.Open)
	live("Batch 2 of 3 waits")

	By("losing the plugin, whose next start has another token")
	Eventually(p.Interrupt()).Should(gexec.Exit())
	lost("The connection to kubectl kiln dashboard is lost")
	again := start(here(), port)
	lost("Open the address")
	tab.Open(again.origin + pathOf(release) + "#token=" + again.token)
	live("Batch 2 of 3 waits")
})
