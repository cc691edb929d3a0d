// Package browser drives a headless Chromium, as a person would: by keys and clicks, and by what a page shows.
package browser

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/onsi/gomega"

	"github.com/kiln-operator/kiln/hack/programs"
)

// A Tab is a page of a browser. A step that fails is reported to its Gomega.
type Tab struct {
	g   gomega.Gomega
	ctx context.Context

	mu                  sync.Mutex
	complaints, fetched []string
}

// Start starts a browser with an empty profile. It can resolve no name but localhost, and ends with ctx or with stop.
func Start(ctx context.Context, g gomega.Gomega) (tab *Tab, stop func()) {
	g.Expect(programs.Require(programs.Chromium)).To(gomega.Succeed())
	ctx, stop = chromedp.NewContext(ctx, chromedp.WithAllocatorOptions(
		chromedp.ExecPath(programs.Chromium.Path), chromedp.WSURLReadTimeout(2*time.Minute), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	))
	tab = &Tab{g: g, ctx: ctx}
	tab.do()
	console, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	go func() {
		for message, err := range console {
			if err == nil {
				tab.note(&tab.complaints, message.Text)
			}
		}
	}()
	go func() {
		for event, err := range requests {
			if err == nil {
				tab.note(&tab.fetched, event.Request.URL)
			}
		}
	}()
	return tab, stop
}

func (t *Tab) note(list *[]string, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*list = append(*list, text)
}

// Complaints has all that the console has shown: errors of scripts, failed requests, and what the content policy has blocked.
func (t *Tab) Complaints() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.complaints)
}

// Fetched has the URL of every request.
func (t *Tab) Fetched() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.fetched)
}

func (t *Tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.g.Expect(chromedp.Do(t.ctx, steps...)).WithOffset(2).To(gomega.Succeed())
}

// Evaluate gives the value of a JavaScript expression.
func Evaluate[T any](t *Tab, expression string) T {
	value, err := chromedp.Run(t.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	t.g.Expect(err).WithOffset(1).NotTo(gomega.HaveOccurred())
	return value
}

// Open loads a page.
func (t *Tab) Open(url string) { t.do(chromedp.Navigate(url)) }

// Reload loads it again.
func (t *Tab) Reload() { t.do(chromedp.Reload()) }

// Back goes back in the tab's history.
func (t *Tab) Back() { Evaluate[bool](t, "history.back(), true") }

// Address is what the address bar has after the port.
func (t *Tab) Address() string {
	return Evaluate[string](t, "location.pathname + location.search + location.hash")
}

// Texts has the text of each visible element that matches a CSS selector, with its spaces and line breaks made one space each.
func (t *Tab) Texts(selector string) []string {
	return Evaluate[[]string](t, fmt.Sprintf(
		`[...document.querySelectorAll(%s)].filter(e => e.checkVisibility()).map(e => (e.innerText ?? e.textContent).replace(/\s+/g, " ").trim())`, strconv.Quote(selector)))
}

// Text is the first of Texts, or empty.
func (t *Tab) Text(selector string) string { return append(t.Texts(selector), "")[0] }

// Focused is the id of the element that has the keyboard's focus.
func (t *Tab) Focused() string { return Evaluate[string](t, "document.activeElement.id") }

// aim gives the middle of an element. It swallows the next click unless that hits the element, and notes which it was.
const aim = `(selector => {
	const element = document.querySelector(selector);
	window.clickHasHit = false;
	if (!element?.checkVisibility()) return [];
	addEventListener("click", event => {
		window.clickHasHit = event.target.closest(selector) !== null;
		if (!window.clickHasHit) {
			event.preventDefault();
			event.stopImmediatePropagation();
		}
	}, {capture: true, once: true});
	element.scrollIntoView({block: "nearest"});
	const box = element.getBoundingClientRect();
	return [box.x + box.width / 2, box.y + box.height / 2];
})(%s)`

// Click waits for an element, and clicks the middle of it with the mouse. If a live page has moved it meanwhile, it aims again.
func (t *Tab) Click(selector string) {
	t.g.Eventually(func() bool {
		if at := Evaluate[[]float64](t, fmt.Sprintf(aim, strconv.Quote(selector))); len(at) > 0 {
			t.do(chromedp.MouseClickXY(at[0], at[1]))
		}
		return Evaluate[bool](t, "window.clickHasHit")
	}).WithOffset(1).Should(gomega.BeTrue(), "%s cannot be clicked", selector)
}

// Type presses keys, among them those of package kb.
func (t *Tab) Type(keys string) {
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := *events[0], *events[len(events)-1]
		// A character that is sent as an event of its own is typed even if the page has taken the key for a shortcut.
		down.Text = events[1].Text
		for _, event := range []input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(t.ctx, input.DispatchKeyEvent, event)
			t.g.Expect(err).WithOffset(1).NotTo(gomega.HaveOccurred())
		}
	}
}

// Resize sets the size of the page, in CSS pixels.
func (t *Tab) Resize(width, height int64) { t.do(chromedp.EmulateViewport(width, height)) }

// Prefer sets the system's colour scheme: light or dark.
func (t *Tab) Prefer(scheme string) {
	_, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	t.g.Expect(err).WithOffset(1).NotTo(gomega.HaveOccurred())
}

// Screenshot saves the whole page as a PNG file.
func (t *Tab) Screenshot(path string) {
	image, err := chromedp.Run(t.ctx, chromedp.FullScreenshot(100))
	t.g.Expect(err).WithOffset(1).NotTo(gomega.HaveOccurred())
	t.g.Expect(os.WriteFile(path, image, 0o600)).WithOffset(1).To(gomega.Succeed())
}
