package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
	. "github.com/kiln-operator/kiln/test/harness"
)

// stuckInFinalizing skips a last batch whose bad pods leave no room to replace the others.
func stuckInFinalizing(web *Workload) *Release {
	GinkgoHelper()
	r := web.Release(CrashImage, ``)
	r.AwaitWaiting(api.ReasonFailure)
	r.Steer(`skip: [1]`)
	Expect(r.AwaitMessage("still to replace").Phase).To(Equal(api.PhaseFinalizing))
	return r
}

var _ = Describe("A release that has pods to move in Finalizing", func() {
	for _, kind := range Kinds {
		It("takes a "+kind.Title+" back when canceled", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(4), MaxUnavailable(1))
			r := stuckInFinalizing(web)
			r.Cancel(api.CancelRollback)
			expectBackOnV1(r, web, 4)
		})
	}

	DescribeTable("keeps the stable template that was last fully released",
		func(interrupt func(*Release, *Workload), result api.Result) {
			web := Deployment.Create("web", Size(4), MaxUnavailable(1))
			r := stuckInFinalizing(web)
			interrupt(r, web)
			Expect(r.AwaitResult(result).Message).To(ContainSubstring("stays held"))
			Here().Release(`action: Rollback`, web.Target()).AwaitResult(api.ResultSucceeded)
			web.AwaitReady(Counts{V1: 4})
			web.ExpectHandedBack()
		},
		Entry("when stopped", func(r *Release, _ *Workload) { r.Cancel(api.CancelStop) }, api.ResultCanceled),
		Entry("when the template is edited", func(_ *Release, web *Workload) { web.Apply(Image(V3)) }, api.ResultSuperseded),
	)

	for _, kind := range []Kind{Deployment, CloneSet} {
		It("keeps the old pods of a "+kind.Title+" beside a skipped surge until the schedule opens", func() {
			web := kind.Create("web", Size(4), MaxUnavailable(1))
			r := web.Release(UnreadyImage, `strategy: {style: Surge}`)
			r.Await("the surge", func(s api.BatchReleaseStatus) bool { return s.Phase == api.PhaseSmoking && s.Targets[0].Updated == 4 })
			r.Steer(`strategy: {deadline: 1s}`)
			r.AwaitWaiting(api.ReasonFailure)
			r.Steer(`{skip: [1], strategy: {deadline: 10m, schedule: [{cron: "0 0 29 2 *", duration: 1s}]}}`)
			Expect(r.AwaitMessage("waits for the schedule").Phase).To(Equal(api.PhaseFinalizing))
			for _, pod := range web.PodsOn(UnreadyImage) {
				Here().SetBehavior(pod, simulator.Healthy)
			}
			r.Await("the mended pods", func(s api.BatchReleaseStatus) bool { return s.Targets[0].Ready == 4 })
			Expect(web.ReadyImages()).To(Equal(Counts{V1: 4, UnreadyImage: 4}))
			r.Steer(`promote: true`)
			r.AwaitResult(api.ResultSucceeded)
			web.AwaitReady(Counts{UnreadyImage: 4})
			web.ExpectHandedBack()
		})
	}

	It("moves none while paused", func() {
		web := Deployment.Create("web", Size(4), MaxUnavailable(1))
		r := stuckInFinalizing(web)
		pluginRun(0, "pause %s", r.Name)
		Expect(r.AwaitWaiting(api.ReasonPaused).Phase).To(Equal(api.PhaseFinalizing))
		before := web.PodUIDs()
		mended := web.PodsOn(CrashImage)
		for _, pod := range mended {
			Here().SetBehavior(pod, simulator.Healthy)
		}
		r.Await("the mended pods", func(s api.BatchReleaseStatus) bool { return int(s.Targets[0].Ready) == len(mended) })
		Expect(web.PodUIDs()).To(Equal(before))
		pluginRun(0, "resume %s", r.Name)
		Eventually(web.PodUIDs).ShouldNot(Equal(before))
		pluginRun(0, "cancel %s", r.Name)
		expectBackOnV1(r, web, 4)
	})
})
