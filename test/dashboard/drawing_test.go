package dashboard_test

import (
	"os"
	"strings"

	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/browser"
	"github.com/kiln-operator/kiln/test/harness/fakefleet"
)

var everyPage = map[string]string{"/": "Releases", "/releases/shop/web": "web", "/policies": "Policies", "/freezes": "Freezes"}

var _ = Describe("In a browser, the dashboard", Slow, func() {
	It("searches 2,000 releases, and keeps the search and the filters in the address", func() {
		tab, _ := openFake(fakefleet.Fleet(2000))
		lists(tab, "section > h2", "Waiting for you 200", "Running 200", "History 1,600")
		Expect(tab.Texts(".row")).To(HaveLen(75))
		tab.Click("#history-more")
		Eventually(tab.Texts).WithArguments("#history .row").Should(HaveLen(125))

		tab.Type("/app-160")
		lists(tab, "section > h2", "Waiting for you 2", "Running 1", "History 8")
		Expect(tab.Address()).To(Equal("/?q=app-160"))
		tab.Type(kb.Tab + kb.ArrowDown + kb.Tab + kb.ArrowDown)
		lists(tab, ".name", "app-1600")
		const filtered = "/?q=app-160&namespace=team-0&state=mine"
		Expect(tab.Address()).To(Equal(filtered))
		fields := func() []string {
			return browser.Evaluate[[]string](tab, `[...document.querySelectorAll("#filter [name]")].map(e => e.value)`)
		}

		tab.Click(".name")
		shows(tab, "h1", Equal("app-1600"))
		tab.Back()
		Eventually(fields).Should(HaveExactElements("app-160", "team-0", "mine"))
		tab.Reload()
		lists(tab, ".name", "app-1600")
		Expect(fields()).To(HaveExactElements("app-160", "team-0", "mine"))

		tab.Type("/" + kb.End + "x")
		tab.Click("#clear")
		Eventually(fields).Should(HaveExactElements("", "", ""))
		Expect(tab.Address()).To(Equal("/"))
		Expect(tab.Complaints()).To(BeEmpty())
	})

	It("shows the cluster's text as text, and runs no script but its own", func() {
		const odd = `"><img src=/x onerror="document.title='run'"><b>bold</b>`
		tab, origin := openFake(fakefleet.Odd(odd))
		for path, title := range everyPage {
			tab.Open(origin + path)
			shows(tab, "h1", Equal(title))
			Expect(tab.Text("main")).To(ContainSubstring(odd))
			Expect(tab.Texts("main img, main b")).To(BeEmpty())
		}
		tab.Open(origin + "/releases/shop/web")
		tab.Click("#cancel-button")
		shows(tab, "#confirm-subject", ContainSubstring("<img src="))
		Expect(tab.Complaints()).To(BeEmpty())

		By("having a content policy that would stop a mistake in that")
		Expect(browser.Evaluate[string](tab, `try { document.body.innerHTML = "<p>"; "allowed" } catch (error) { error.name }`)).To(Equal("TypeError"))
	})

	It("fits a phone, and can be read in light and in dark", func() {
		tab, origin := openFake(fakefleet.Odd(strings.Repeat("long", 60)))
		contrast := string(Must(os.ReadFile("testdata/contrast.js")))
		grounds := map[string]bool{}
		for _, scheme := range []string{"light", "dark"} {
			tab.Prefer(scheme)
			for path, title := range everyPage {
				tab.Open(origin + path)
				shows(tab, "h1", Equal(title))
				for _, width := range []int64{320, 800, 1280} {
					tab.Resize(width, 700)
					Expect(browser.Evaluate[int](tab, "document.documentElement.scrollWidth - document.documentElement.clientWidth")).To(BeZero(), "%s at %d", path, width)
				}
				Expect(browser.Evaluate[[]string](tab, contrast)).To(BeEmpty(), "%s in %s", path, scheme)
			}
			grounds[browser.Evaluate[string](tab, "getComputedStyle(document.documentElement).backgroundColor")] = true
		}
		Expect(grounds).To(HaveLen(2))
	})
})
