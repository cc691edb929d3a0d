package e2e_test

import (
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/argocd"

	. "github.com/kiln-operator/kiln/test/harness"
)

// argoObject is a live object as Argo CD treats it.
type argoObject struct {
	scripts    *argocd.Kind
	kind, name string
}

func inArgo(kind, name string) argoObject {
	GinkgoHelper()
	scripts, err := argocd.Load(kind)
	Expect(err).NotTo(HaveOccurred())
	return argoObject{scripts, kind + "." + api.GroupVersion.Group, name}
}

func (o argoObject) live() []byte { return []byte(Here().Kubectl("get", o.kind, o.name, "-o", "json")) }

func (o argoObject) expectHealth(status string) {
	GinkgoHelper()
	Expect(o.scripts.Health(o.live())).To(HaveField("Status", status))
}

// click runs an action that is on offer, and sends the difference as a merge patch.
func (o argoObject) click(action string) {
	GinkgoHelper()
	before := o.live()
	Expect(o.scripts.Offered(before)).To(ContainElement(action))
	after, err := argocd.Act[json.RawMessage](o.scripts, action, before)
	Expect(err).NotTo(HaveOccurred())
	patch, err := jsonpatch.CreateMergePatch(before, after)
	Expect(err).NotTo(HaveOccurred())
	Here().Kubectl("patch", o.kind, o.name, "--type=merge", "-p", string(patch))
}

var _ = It("Argo CD's scripts judge and steer a live policy and its releases", Label("policy"), Slow, func() {
	web := Deployment.Create("web", Size(4))
	p := guardedBy(`strategy: {batches: [{replicas: 1, gates: [Start]}, {replicas: 2, gates: [Start]}]}`, web)
	policy, r := inArgo("ReleasePolicy", p.name), p.release(1)
	release := inArgo("BatchRelease", r.Name)
	policy.expectHealth("Healthy")

	web.Apply(Image(CrashImage))
	p.await(api.ConditionWaiting, api.ReasonApproval)
	policy.expectHealth("Suspended")
	release.click("approve")
	p.await(api.ConditionStalled, api.ReasonBadPods)
	policy.expectHealth("Degraded")
	release.click("retry")
	r.AwaitWaiting(api.ReasonFailure)
	release.click("skip")
	r.AwaitGate(2, api.GateStart)
	release.click("pause")
	r.AwaitWaiting(api.ReasonPaused)
	release.click("resume")
	release.click("cancel")
	r.AwaitResult(api.ResultRolledBack)
	release.expectHealth("Degraded")

	web.Apply(Image(V2))
	p.release(2).AwaitGate(1, api.GateStart)
	inArgo("BatchRelease", p.release(2).Name).click("stop")
	p.awaitStalled(api.WorkloadStopped)
	created, err := argocd.Act[[]argocd.Creation](policy.scripts, "retry", policy.live())
	Expect(err).NotTo(HaveOccurred())
	Expect(Here().Client.Create(Here().Ctx, &created[0].Resource)).To(Succeed())
	again := Here().ReleaseNamed(created[0].Resource.Name)
	again.AwaitGate(1, api.GateStart)
	inArgo("BatchRelease", again.Name).click("promote")
	p.awaitReady()
	inArgo("BatchRelease", again.Name).expectHealth("Healthy")
	Expect(web.Images()).To(Equal(Counts{V2: 4}))
})
