package dashboard_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kiln-operator/kiln/test/harness/fakefleet"
)

func TestOnlyTheOwnPageWithTheTokenIsServed(t *testing.T) {
	br := fakefleet.AtGate("shop", "web")
	v := visit(t, fakefleet.Of(br))
	approval := v.open("/releases/shop/web").first("#approve-button").attribute("data-order")
	other := visit(t, fakefleet.Of()).token
	for _, c := range []struct {
		header, value string
		read, write   int
	}{
		{"Authorization", "", 401, 401},
		{"Authorization", "Bearer ", 401, 401},
		{"Authorization", "Bearer " + other, 401, 401},
		{"Authorization", "Bearer " + v.token[:len(v.token)-1], 401, 401},
		{"Authorization", v.token, 401, 401},
		{"Host", "shop.example:8090", 403, 403},
		{"Host", "localhost.example:8090", 403, 403},
		{"Host", "127.0.0.1.example", 403, 403},
		{"Origin", "http://shop.example", 403, 403},
		{"Origin", "http://127.0.0.1:8091", 403, 403},
		{"Origin", "null", 403, 403},
		{"Origin", "", 200, 403},
	} {
		for _, path := range []string{"/", "/releases/shop/web", "/policies", "/freezes"} {
			v.Expect(v.send(http.MethodGet, "/view"+path, "", c.header, c.value)).To(HaveHTTPStatus(c.read), "%v", c)
		}
		v.Expect(v.send(http.MethodPost, "/steer", approval, c.header, c.value)).To(HaveHTTPStatus(c.write), "%v", c)
		v.Expect(v.send(http.MethodPost, "/session", "", c.header, c.value)).To(HaveHTTPStatus(c.write), "%v", c)
	}
	v.Expect(v.send(http.MethodGet, "/steer", approval)).To(HaveHTTPStatus(http.StatusMethodNotAllowed))
	v.Expect(br.Spec.Approved).To(BeNil())

	v.Expect(v.send(http.MethodPost, "/steer", approval, "Host", "localhost:9000", "Origin", "http://localhost:9000")).To(HaveHTTPStatus(http.StatusOK))
	v.Expect(br.Spec.Approved).NotTo(BeNil())
}

func TestWithoutTheTokenThereIsOnlyAnEmptyShell(t *testing.T) {
	v := visit(t, fakefleet.Of(fakefleet.AtGate("shop", "secret-name")))
	for _, path := range []string{"/", "/releases/shop/secret-name", "/static/app.js", "/static/base.css", "/nothing"} {
		reply := v.send(http.MethodGet, path, "", "Authorization", "")
		v.Expect(reply.Body.String()).NotTo(Or(ContainSubstring("secret-name"), ContainSubstring(v.token)))
		v.Expect(reply.Header().Get("Content-Security-Policy")).To(And(
			HavePrefix("default-src 'none'"), ContainSubstring("frame-ancestors 'none'"), Not(ContainSubstring("unsafe"))), path)
	}
}

func TestTheURLForABrowserWorksOnceAndNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := visit(t, fakefleet.Of())
		ticket := "Bearer " + tokenOf(v.server.SingleUseURL(address))
		v.Expect(ticket).NotTo(ContainSubstring(v.token))
		v.Expect(v.send(http.MethodGet, "/view/", "", "Authorization", ticket)).To(HaveHTTPStatus(http.StatusUnauthorized))
		v.Expect(v.send(http.MethodPost, "/session", "", "Authorization", ticket)).To(HaveHTTPBody(v.token))
		v.Expect(v.send(http.MethodPost, "/session", "", "Authorization", ticket)).To(HaveHTTPStatus(http.StatusUnauthorized))

		ticket = "Bearer " + tokenOf(v.server.SingleUseURL(address))
		time.Sleep(3 * time.Minute)
		v.Expect(v.send(http.MethodPost, "/session", "", "Authorization", ticket)).To(HaveHTTPStatus(http.StatusUnauthorized))
	})
}
