package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

// capPodsAt sets a quota of pods on the namespace, and waits until it is in force.
func capPodsAt(pods int) {
	GinkgoHelper()
	Here().ExpectRefusals()
	Here().Apply(fmt.Sprintf(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: cap}, spec: {hard: {pods: "%d"}}}`, pods))
	Eventually(func() string {
		return Here().Kubectl("get", "resourcequota", "cap", "-o", "jsonpath={.status.hard.pods}")
	}).Should(Equal(fmt.Sprint(pods)))
}

var _ = Describe("A Scale", func() {
	It("takes every kind up, down, to zero and up again, and then enforces nothing", Slow, func() {
		var all []*Workload
		var targets []api.Target
		for _, kind := range sizedKinds {
			w := kind.Create(nameAfterKind(kind), Size(2))
			all, targets = append(all, w), append(targets, w.Target())
		}
		r := Here().Release(`{action: Scale, strategy: {batches: [
			{replicas: 4, gates: [Finish]}, {replicas: 1, gates: [Finish]}, {replicas: 0, gates: [Finish]}, {replicas: 2}]}}`, targets...)
		for n, size := range []int{4, 1, 0} {
			r.AwaitGate(n+1, api.GateFinish)
			for _, w := range all {
				Expect([]int{len(w.Pods()), w.ReadyImages()[V1]}).To(HaveEach(size), "pods and ready pods of %s", w.Ref())
			}
			r.Approve(n + 1)
		}
		Expect(r.AwaitResult(api.ResultSucceeded).Message).To(Equal("Scaled to 8 pods in 4 batches"))
		for _, w := range all {
			Expect(w.ReadyImages()).To(Equal(Counts{V1: 2}))
			w.ExpectHandedBack()
			w.Resize(3)
		}
		for _, w := range all {
			w.AwaitReady(Counts{V1: 3})
			Expect(sizesGoneThrough(w)).To(Equal([]int{2, 4, 1, 0, 2, 3}))
		}
	})

	It("takes a percentage as a share of the way, and can end at zero", func() {
		web := Deployment.Create("web", Size(8))
		r := Here().Release(`{action: Scale, strategy: {batches: [{replicas: 25%}], rest: {batchSize: 4}}}`, scalingOf(web, 0))
		Expect(r.AwaitResult(api.ResultSucceeded).Message).To(Equal("Scaled to 0 pods in 3 batches"))
		Expect(sizesGoneThrough(web)).To(Equal([]int{8, 6, 2, 0}))
		Expect(web.Pods()).To(BeEmpty())
		web.ExpectHandedBack()
	})

	It("grows no faster than maxInFlight", func() {
		web := Deployment.Create("web", Size(1))
		Here().Release(`{action: Scale, strategy: {maxInFlight: 1}}`, scalingOf(web, 4)).AwaitResult(api.ResultSucceeded)
		Expect(sizesGoneThrough(web)).To(Equal([]int{1, 2, 3, 4}))
	})

	for _, kind := range []Kind{Deployment, CloneSet} {
		It("removes the named pods of a "+kind.Title+" first", aloneIfByCost(kind), func() {
			web := kind.Create("web", Size(6))
			pods := web.Pods()
			target := targetWithPods(web, pods[1], pods[4])
			r := Here().Release(`{action: Scale, strategy: {batches: [{replicas: 5}, {replicas: 4, gates: [Finish]}, {replicas: 3}]}}`, target)
			r.AwaitGate(2, api.GateFinish)
			Expect(web.PodUIDs()).To(ConsistOf(pods[0].UID, pods[2].UID, pods[3].UID, pods[5].UID))
			r.Approve(2)
			r.AwaitResult(api.ResultSucceeded)

			By("shrinking by just the named pod when no size is given")
			pods = web.Pods()
			Here().Release(`action: Scale`, targetWithPods(web, pods[1])).AwaitResult(api.ResultSucceeded)
			Expect(web.PodUIDs()).To(ConsistOf(pods[0].UID, pods[2].UID))
			Expect(podsEverMade(web)).To(Equal(6))
			web.ExpectHandedBack()
		})

		It("removes the named pod of a "+kind.Title+" although another is unready", func() {
			web := kind.Create("web", Size(3))
			pods := web.Pods()
			takePodDown(web, pods[0])
			Here().Release(`action: Scale`, targetWithPods(web, pods[1])).AwaitResult(api.ResultSucceeded)
			Expect(web.PodUIDs()).To(And(HaveLen(2), Not(ContainElement(pods[1].UID))))
		})
	}

	for _, kind := range []Kind{StatefulSet, AdvancedStatefulSet} {
		It("removes a named pod of a "+kind.Title+" only from the top", kind.Labels(), func() {
			web := kind.Create("web", Size(3), Tweak(`spec: {ordinals: {start: 5}}`))
			pods, untouched := web.Pods(), watchUntouched(web)
			Expect(refusalOf(Here().Release(`action: Scale`, targetWithPods(web, pods[1])))).To(HaveSuffix("%s cannot be removed", pods[1].Name))
			untouched()
			Here().Release(`action: Scale`, targetWithPods(web, pods[2])).AwaitResult(api.ResultSucceeded)
			Expect(web.PodUIDs()).To(ConsistOf(pods[0].UID, pods[1].UID))
		})
	}

	It("does not take a StatefulSet's later pod for the named one", func() {
		web := StatefulSet.Create("web", Size(2))
		r := Here().Release(`{action: Scale, strategy: {batches: [{replicas: 1}, {replicas: 3}, {replicas: 2}]}}`, targetWithPods(web, web.Pods()[1]))
		r.AwaitResult(api.ResultSucceeded)
		Expect(web.ReadyImages()).To(Equal(Counts{V1: 2}))
		Expect(podsEverMade(web)).To(Equal(4))
	})

	for _, kind := range sizedKinds {
		It("fails a step of a "+kind.Title+" that does not fill in time, says why, and restores the size", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(2))
			capPodsAt(2)
			r := Here().Release(`{action: Scale, strategy: {batches: [{replicas: 3}]}}`, scalingOf(web, 6))
			r.AwaitMessage("exceeded quota")
			r.Steer(`strategy: {deadline: 1s}`)
			status := r.AwaitWaiting(api.ReasonFailure)
			Expect(status.Batch().Reason).To(Equal(api.ReasonDeadlineExceeded))
			Expect(status.Message).To(ContainSubstring("exceeded quota"))
			r.Steer(`{cancel: Rollback, strategy: {deadline: 5m}}`)
			r.AwaitResult(api.ResultRolledBack)
			Expect(sizesGoneThrough(web)).To(Equal([]int{2, 3, 2}))
			web.ExpectHandedBack()
		})
	}

	It("settles for a step that nearly fills, once tolerate.after has passed", func() {
		web := Deployment.Create("web", Size(2))
		capPodsAt(5)
		status := Here().Release(`{action: Scale, strategy: {tolerate: {pods: 1, after: 1s}}}`, scalingOf(web, 6)).AwaitResult(api.ResultSucceeded)
		Expect(status.Message).To(Equal("Scaled to 6 pods in 1 batch; 1 pod is not available"))
		Expect(status.Batch().EndTime.Sub(status.Batch().StartTime.Time).Seconds()).To(BeNumerically(">=", 1))
		Expect(web.ReadyImages()).To(Equal(Counts{V1: 5}))
		web.ExpectHandedBack()
	})

	It("stalls when someone else changes the size, and does not fight them", func() {
		web := Deployment.Create("web", Size(2))
		r := Here().Release(`{action: Scale, strategy: {onFailure: Rollback, batches: [{replicas: 3, gates: [Finish]}]}}`, scalingOf(web, 4))
		r.AwaitGate(1, api.GateFinish)
		web.Resize(6)
		Expect(r.AwaitWaiting(api.ReasonFailure).Message).To(ContainSubstring("someone else changed the size of deployment/web from 3 to 6"))
		web.AwaitReady(Counts{V1: 6})
		r.Steer(`{retries: 1, approved: {batch: 1}}`)
		r.AwaitResult(api.ResultSucceeded)
		Expect(sizesGoneThrough(web)).To(Equal([]int{2, 3, 6, 3, 4}))
	})

	It("stops where it is when it is deleted", func() {
		web := Deployment.Create("web", Size(4))
		r := Here().Release(`{action: Scale, strategy: {batches: [{replicas: 3, gates: [Finish]}]}}`, scalingOf(web, 1))
		r.AwaitGate(1, api.GateFinish)
		r.Delete()
		r.AwaitGone()
		Expect(sizesGoneThrough(web)).To(Equal([]int{4, 3}))
		web.ExpectHandedBack()
	})

	It("is refused without a size, with too many named pods, and with an autoscaler", func() {
		web := Deployment.Create("web", Size(3))
		untouched := watchUntouched(web)
		Expect(refusalOf(Here().Release(`{action: Scale, strategy: {batches: [{replicas: 50%}]}}`, web.Target()))).To(ContainSubstring("no size to end at"))
		target := targetWithPods(web, web.Pods()[:2]...)
		target.Replicas = new(int32(2))
		Expect(refusalOf(Here().Release(`action: Scale`, target))).To(ContainSubstring("2 pods are named for removal, but its size falls by 1"))
		Here().Kubectl("autoscale", "deployment/web", "--name=elastic", "--max=5")
		Expect(refusalOf(Here().Release(`action: Scale`, scalingOf(web, 4)))).To(ContainSubstring("autoscaler elastic"))
		untouched()
	})
})
