package dashboard_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli"
	. "github.com/kiln-operator/kiln/test/harness"
)

// send makes a request as the page does, and gives the status and the body of the reply.
func (p *plugin) send(method, path, body string) string {
	GinkgoHelper()
	request := Must(http.NewRequestWithContext(Here().Ctx, method, p.origin+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+p.token)
	request.Header.Set("Origin", p.origin)
	response, err := http.DefaultClient.Do(request)
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	return fmt.Sprintf("%d %s", response.StatusCode, Must(io.ReadAll(response.Body)))
}

var _ = It("leaves it to the API server who may decide, whatever a page offers", func() {
	c, web := Here(), Deployment.Create("web", Size(2))
	author := as("ana", "edit")
	c.Apply(`{apiVersion: release.kiln.dev/v1alpha1, kind: BatchRelease, metadata: {name: web-v2}, spec: {
  targets: [{kind: Deployment, name: web, images: {app: "`+V2+`"}}], strategy: {approval: {byOthers: true}, batches: [{replicas: 1, gates: [Finish]}]}}}`, author)
	release := c.ReleaseNamed("web-v2")
	release.AwaitGate(1, api.GateFinish)
	order := func(uid, rest string) string {
		return fmt.Sprintf(`{"namespace": %q, "name": "web-v2", "uid": %q, %s}`, c.Namespace, uid, rest)
	}
	uid := string(release.Get().UID)
	const approve = `"verb": "Approve", "batch": 1, "gate": "Finish", "reason": "CHG-1042"`

	By("refusing someone who may only look, and who gets only their own namespace")
	viewer := start("--no-browser", as("vic", "view"))
	Expect(string(viewer.Out.Contents())).To(ContainSubstring("for namespace " + c.Namespace))
	Eventually(viewer.send).WithArguments("GET", "/view/", "").Should(And(ContainSubstring(`id="others"`), Not(ContainSubstring(`id="mine"`))))
	Expect(viewer.send("POST", "/steer", order(uid, approve))).To(MatchRegexp(`^409 .*"vic" cannot patch`))
	Expect(viewer.send("POST", "/steer", strings.Replace(order(uid, approve), c.Namespace, "other", 1))).To(HavePrefix("400 This dashboard is only for"))
	everything := launch("-A", "--as=vic")
	Eventually(everything).Should(gexec.Exit(cli.ExitError))
	Expect(everything.Err).To(gbytes.Say("at the cluster scope"))

	By("refusing the author")
	own := start("--no-browser", author)
	Eventually(own.send).WithArguments("GET", "/view"+pathOf(release), "").Should(ContainSubstring("you are an author of this release"))
	Expect(own.send("POST", "/steer", order(uid, approve))).To(MatchRegexp(`^409 .*ana, who is an author`))
	Expect(release.Get().Spec.Approved).To(BeNil())

	By("letting an approver approve, and do no more")
	approver := start("--no-browser", as("ben", "kiln-approve"))
	Expect(approver.send("GET", "/view/", "")).To(ContainSubstring(`id="mine"`))
	Expect(approver.send("POST", "/steer", order(uid, `"verb": "Cancel"`))).To(MatchRegexp(`^409 .*patch.* deployments`))
	Expect(approver.send("POST", "/steer", order("of-an-earlier-one", approve))).To(ContainSubstring("deleted and created again"))
	Expect(approver.send("POST", "/steer", order(uid, approve))).To(Equal("200 Release web-v2: approved the Finish gate of batch 1"))
	Expect(release.AwaitResult(api.ResultSucceeded).Decisions).To(ConsistOf(And(
		HaveField("Verb", api.VerbApprove), HaveField("User", "ben"), HaveField("Reason", "CHG-1042"))))
	Expect(web.Images()).To(Equal(Counts{V2: 2}))

	By("showing all namespaces to an administrator, and naming a port that is taken")
	admin := start()
	Expect(string(admin.Out.Contents())).To(ContainSubstring("for all namespaces"))
	Eventually(func() ([]byte, error) { return os.ReadFile(admin.opened) }).Should(And(HavePrefix(admin.origin+"/#token="), Not(ContainSubstring(admin.token))))
	Expect(viewer.opened).NotTo(BeAnExistingFile())
	second := launch("--port", admin.origin[strings.LastIndex(admin.origin, ":")+1:])
	Eventually(second).Should(gexec.Exit(cli.ExitError))
	Expect(second.Err).To(gbytes.Say("address already in use; choose another --port"))
	Eventually(admin.Interrupt()).Should(gexec.Exit(cli.ExitInterrupted))
})
