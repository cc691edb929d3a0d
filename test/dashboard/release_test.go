package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"

	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/browser"
	"github.com/kiln-operator/kiln/test/harness/gateway"
)

// tabTo presses Tab until an element has the focus.
func tabTo(tab *browser.Tab, id string) {
	GinkgoHelper()
	for range 30 {
		if tab.Focused() == id {
			return
		}
		tab.Type(kb.Tab)
	}
	Fail("the keyboard does not reach " + id)
}

var _ = Describe("In a browser, a user", Slow, func() {
	It("of one namespace begins as the empty page says, and approves by keyboard alone", func() {
		c, web := Here(), Deployment.Create("web", Size(4))
		p := start(as("ana", "edit"))
		Eventually(func() ([]byte, error) { return os.ReadFile(p.opened) }).Should(HaveSuffix("\n"))
		tab := open(strings.TrimSpace(string(Must(os.ReadFile(p.opened)))))
		shows(tab, "#begin h2", Equal("Release your first change in batches"))
		Expect(tab.Address()).To(Equal("/"), "the token has left the address bar")
		Expect(tab.Texts(".who > *")).To(HaveExactElements("kiln-sandbox", "namespace "+c.Namespace, "ana"))

		c.Apply(browser.Evaluate[string](tab, `document.querySelector("#begin pre").textContent`))
		c.Kubectl("wait", "releasepolicy/web", "--for=condition=Ready", "--timeout="+Patience.String())
		shows(tab, "#watching h2", Equal("No releases yet"))
		web.Apply(Image(V2))
		shows(tab, "#mine .row", MatchRegexp(`deployment/web.*app:1 → 2.*AwaitingApproval`))
		release := c.ReleaseNamed(tab.Text("#mine .name"))

		tab.Type("j" + kb.Enter)
		shows(tab, "h1", Equal(release.Name))
		Expect(tab.Address()).To(Equal(pathOf(release)))
		shows(tab, ".target", Equal("deployment/web app: app:1 → app:2 Pods 1 new and ready 3 old"))
		Expect(tab.Texts(".timeline > li")).To(HaveExactElements(
			MatchRegexp("^Batch 1 At the Finish gate 1 pod"), MatchRegexp("^Batch 2 2 pods ?bake 5m$"), "Batch 3 4 pods"))

		By("backing out of the question, whose first button does nothing")
		tabTo(tab, "approve-button")
		tab.Type(kb.Enter)
		shows(tab, "dialog", MatchRegexp("^Open the Finish gate of batch 1. "+release.Name+".*kiln-sandbox.*app:1 → 2"))
		tab.Type(kb.Enter)
		shows(tab, "dialog", BeEmpty())
		Expect(release.Get().Spec.Approved).To(BeNil())
		Expect(tab.Focused()).To(Equal("approve-button"))

		tab.Type(kb.Enter)
		tabTo(tab, "confirm-reason")
		tab.Type("just/ok" + kb.Enter)
		shows(tab, ".decision", HavePrefix("ana approved the Finish gate of batch 1: just/ok"))
		shows(tab, "#batch-2 .outcome", MatchRegexp(`^Baking, \w+ left$`))

		By("pausing and resuming with one button, which keeps the focus while the page changes")
		tabTo(tab, "pause-button")
		tab.Type(kb.Enter)
		shows(tab, "#toast", HaveSuffix("paused"))
		shows(tab, ".awaited", Equal("Resume"))
		Expect(tab.Focused()).To(Equal("pause-button"))
		tab.Type(kb.Enter)
		shows(tab, ".decision", HavePrefix("ana resumed"))

		tab.Click("#promote-button")
		tab.Click("#confirm-yes")
		shows(tab, ".headline .state", Equal("Succeeded"))
		Expect(web.Images()).To(Equal(Counts{V2: 4}))
		Expect(tab.Texts("#now button")).To(BeEmpty())
		Expect(tab.Complaints()).To(BeEmpty())
	})

	It("sees the weight and a check that leaves its bounds, and cannot open a gate that came after the question", func() {
		c, web := Here(), Deployment.Create("web", Size(4))
		c.Apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}], selector: {app: web}}}`)
		c.StartGateway(gateway.Lag{})
		c.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web},
  spec: {parentRefs: [{name: ` + GatewayName + `}], rules: [{backendRefs: [{name: web, port: 80}]}]}}`)
		var errors atomic.Int32
		errors.Store(1)
		metrics := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"errors": %d}`, errors.Load()) }))
		DeferCleanup(metrics.Close)
		release := web.Release(V2, `strategy: {style: Surge, routing: {service: web, settle: 1s},
  batches: [{weight: 10, gates: [Finish]}, {weight: 50, bake: 1s, gates: [Finish]}],
  checks: [{name: errors, at: Bake, batches: [2], interval: 1s, json: {url: "`+metrics.URL+`", value: reply.errors, max: 5}}]}`)
		release.AwaitGate(1, api.GateFinish)
		p := start(here())
		tab := open(p.origin + pathOf(release) + "#token=" + p.token)
		shows(tab, ".target", ContainSubstring("Weight Requests: 10% to new pods"))
		Expect(browser.Evaluate[string](tab, `document.querySelector(".gauge:last-child rect.new").getAttribute("width")`)).To(Equal("10.0%"))

		tab.Click("#approve-button")
		release.Approve(1)
		release.AwaitGate(2, api.GateFinish)
		shows(tab, "#batch-2 .outcome", Equal("At the Finish gate"))
		tab.Click("#confirm-yes")
		shows(tab, "#toast", HaveSuffix("the Finish gate of batch 1 is open already"))
		Expect(release.Get().Spec.Approved.Batch).To(BeEquivalentTo(1))

		shows(tab, "figcaption", MatchRegexp(`^(last|always) 1 max 5$`))
		errors.Store(9)
		shows(tab, "figcaption", Equal("last 9, lowest 1, highest 9 max 5"))
		Expect(tab.Texts("circle.bad")).NotTo(BeEmpty())
		lists(tab, ".awaited button", "Retry batch 2", "Skip batch 2", "Cancel and roll back")

		By("keeping a reason that is refused")
		tab.Click("#cancel-button")
		tab.Click("#confirm-reason")
		browser.Evaluate[string](tab, `document.activeElement.value = "x".repeat(257)`)
		tab.Click("#confirm-yes")
		shows(tab, "#confirm-error", ContainSubstring("it has 257 characters, and may have 256"))
		tab.Click("#confirm-reason")
		tab.Type(kb.End + kb.Backspace + kb.Enter)
		shows(tab, ".headline .state", Equal("RolledBack"))
		web.AwaitImages(Counts{V1: 4})
	})

	It("finds a freeze and a rejected template, and gets past the freeze only with the right and a reason", func() {
		c, web := Here(), Deployment.Create("web", Size(2))
		c.Apply(`{apiVersion: release.kiln.dev/v1alpha1, kind: ReleasePolicy, metadata: {name: all}, spec: {selector: {}, strategy: {onFailure: Rollback, batches: [{replicas: 1, bake: 1s}]}}}`)
		c.Kubectl("wait", "releasepolicy/all", "--for=condition=Ready", "--timeout="+Patience.String())
		p := start(here())
		tab := open(p.url)
		web.Apply(Image("app:2-crash"))
		shows(tab, "#history .state", Equal("RolledBack"))
		web.Apply(Image("app:2-crash"))
		shows(tab, "#mine .row", MatchRegexp(`^deployment/web .*rolled back before.* Rejected$`))
		tab.Click("#tab-policies")
		lists(tab, ".held pre", "kubectl kiln start deployment/web -n "+c.Namespace, "kubectl kiln rollback deployment/web -n "+c.Namespace)

		tab.Click("#tab-freezes")
		shows(tab, "#none h2", Equal("There is no freeze"))
		c.Apply(fmt.Sprintf(`{apiVersion: release.kiln.dev/v1alpha1, kind: ReleaseFreeze, metadata: {name: %s},
  spec: {reason: INC-204, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}}}`, c.Namespace))
		shows(tab, ".row", MatchRegexp(`INC-204.* Active$`))
		web.Apply(Image(V2))
		tab.Click(".row a")
		shows(tab, "#notes", HaveSuffix("until it is deleted: INC-204"))
		tab.Click("#others .name")
		shows(tab, "#override-button", Equal("Override freeze"))
		page := tab.Address()

		editor := start(as("ana", "edit"))
		theirs := open(editor.origin + page + "#token=" + editor.token)
		shows(theirs, "#obstacles", HavePrefix("Override freeze, Promote to all pods: you may not override batchreleases"))
		theirs.Click("#override-button")
		Expect(theirs.Text("dialog")).To(BeEmpty())

		tab.Click("#override-button")
		tab.Click("#confirm-yes")
		Expect(tab.Focused()).To(Equal("confirm-reason"))
		tab.Type("hotfix" + kb.Enter)
		shows(tab, ".headline .state", Equal("Succeeded"))
		Expect(tab.Text(".decision")).To(MatchRegexp(`^admin set an override .*: hotfix`))
	})
})
