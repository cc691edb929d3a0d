package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

var _ = Describe("The action Rollback", func() {
	for _, kind := range Kinds {
		It("takes a "+kind.Title+" to the previous template in batches, and then to a named revision", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(2))
			Expect(Here().Release(`action: Rollback`, web.Target()).AwaitResult(api.ResultFailed).Message).To(ContainSubstring("no earlier template"))
			web.Release(V2, ``).AwaitResult(api.ResultSucceeded)
			web.Release(V3, ``).AwaitResult(api.ResultSucceeded)
			expectBackOn := func(image string, r *Release) {
				GinkgoHelper()
				r.AwaitResult(api.ResultSucceeded)
				Expect(web.ReadyImages()).To(Equal(Counts{image: 2}))
				web.ExpectHandedBack()
			}

			By("passing over a version that was never fully released")
			web.Release(CrashImage, `strategy: {batches: [{replicas: 1}], onFailure: Rollback}`).AwaitResult(api.ResultRolledBack)
			r := Here().Release(`{action: Rollback, `+oneThenGate+`}`, web.Target())
			r.AwaitGate(1, api.GateFinish)
			Expect(web.Images()).To(Equal(Counts{V2: 1, V3: 1}))
			r.Approve(1)
			expectBackOn(V2, r)

			target := web.Target()
			target.Revision = new(int64(99))
			Expect(Here().Release(`action: Rollback`, target).AwaitResult(api.ResultFailed).Message).To(ContainSubstring("no revision 99"))
			target.Revision = new(int64(1))
			expectBackOn(V1, Here().Release(`action: Rollback`, target))
		})

		It("supersedes a running release of a "+kind.Title+", and leaves alone the pods that it had not reached", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(5))
			running := web.Release(V2, `strategy: {batches: [{replicas: 2, bake: 1h}]}`)
			running.AwaitMessage("is baking")
			untouched := web.PodsOn(V1)
			r := Here().Release(`{action: Rollback, strategy: {batches: [{replicas: 50%, gates: [Finish]}]}}`, web.Target())
			running.AwaitResult(api.ResultSuperseded)
			r.AwaitGate(1, api.GateFinish)
			Expect(web.Images()).To(Equal(Counts{V1: 4, V2: 1}))
			r.Approve(1)
			GinkgoWriter.Println("status:", r.AwaitResult(api.ResultSucceeded).Message)
			Expect(web.ReadyImages()).To(Equal(Counts{V1: 5}))
			for _, pod := range untouched {
				Expect(web.PodUIDs()).To(ContainElement(pod.UID))
			}
			web.ExpectHandedBack()
		})

		It("returns a "+kind.Title+" with no history, and can itself be rolled back", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(2), Tweak(`spec: {revisionHistoryLimit: 0}`))
			released := web.Release(V2, ``)
			released.AwaitResult(api.ResultSucceeded)
			released.Delete()
			r := Here().Release(`{action: Rollback, `+oneThenGate+`}`, web.Target())
			r.AwaitGate(1, api.GateFinish)
			Expect(web.Images()).To(Equal(Counts{V1: 1, V2: 1}))
			r.Cancel(api.CancelRollback)
			r.AwaitResult(api.ResultRolledBack)
			Expect(web.ReadyImages()).To(Equal(Counts{V2: 2}))
			web.ExpectHandedBack()
		})
	}
})
