package e2e_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	hook "github.com/kiln-operator/kiln/api/webhook/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

var _ = Describe("A check's credentials", func() {
	const secret = "q7Zr2-kV9xw4Lm8Tt0Pe"
	basic := base64.StdEncoding.EncodeToString([]byte("kiln:" + secret))

	DescribeTable("reach a verified server, and not the status, events, log or metrics, even if it echoes them",
		func(header string, keys ...string) {
			web, server := Deployment.Create("web", Size(1)), startCheckServerWith(httptest.NewTLSServer)
			Here().Kubectl(append([]string{"create", "secret", "generic", "login"}, keys...)...)
			echo := func(w http.ResponseWriter, r *http.Request) {
				verdict := "wrong login"
				if r.Header.Get("Authorization") == header {
					verdict = "known login"
				}
				checkReply(hook.StatusError, fmt.Sprintf("%s: %s is %s", verdict, r.Header.Get("Authorization"), secret))(w, r)
			}
			server.answer("verify", echo)
			server.answer("end", echo)
			endpoint := fmt.Sprintf(`{url: %q, secretName: login, ca: %q}`, server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
			r := web.Release(V2, fmt.Sprintf(`strategy: {onFailure: Rollback, checks: [{name: verify, at: Bake, webhook: %s}, {name: end, at: End, webhook: %[1]s}]}`, endpoint))
			Expect(r.AwaitResult(api.ResultRolledBack).Message).To(ContainSubstring("known login"))
			Expect(awaitEndChecks(r)).To(ConsistOf(HaveField("Result", api.CheckFailed)))
			Expect(r.Status().Result).To(Equal(api.ResultRolledBack))

			events := func() string { return Here().Kubectl("get", "events", "--output=yaml") }
			Eventually(events, Patience, "200ms").Should(ContainSubstring("End check end"))
			log := strings.Join(Here().OperatorLog(), "\n")
			Expect(log).To(ContainSubstring("known login"))
			shown := []string{events(), log, Here().Metrics(), fmt.Sprint(server.requests(""))}
			for _, event := range Here().History() {
				if release, ok := event.Object.(*api.BatchRelease); ok {
					shown = append(shown, fmt.Sprintf("%+v %+v", release.Status, release.Status.Ending))
				}
			}
			Expect(shown).NotTo(ContainElement(Or(ContainSubstring(secret), ContainSubstring(basic))))
		},
		Entry("a token", "Bearer "+secret, "--from-literal=token="+secret),
		Entry("a password", "Basic "+basic, "--from-literal=username=kiln", "--from-literal=password="+secret),
	)

	It("are not sent to a server that is not trusted, and are named if they are missing", func() {
		web, server := Deployment.Create("web", Size(1)), startCheckServerWith(httptest.NewTLSServer)
		r := web.Release(V2, fmt.Sprintf(`strategy: {checks: [{name: verify, at: Start, errorLimit: 0, webhook: {url: %q, secretName: login}}]}`, server.URL))
		Expect(r.AwaitWaiting(api.ReasonFailure).Message).To(And(ContainSubstring("login"), ContainSubstring("not found")))
		Here().Kubectl("create", "secret", "generic", "login", "--from-literal=token="+secret)
		r.Steer(`retries: 1`)
		Expect(r.AwaitWaiting(api.ReasonFailure).Message).To(ContainSubstring("certificate"))
		Expect(server.requests("")).To(BeEmpty())
	})
})
