package e2e_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
	. "github.com/kiln-operator/kiln/test/harness"
)

var _ = Describe("A batch with bad pods", func() {
	for _, kind := range Kinds {
		It("of a "+kind.Title+" is retried with fresh pods, and skipped when it fails again", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", MaxUnavailable(2))
			r := web.Release(V2, oneThenGate)
			r.AwaitGate(1, api.GateFinish)
			first := web.PodsOn(V2)[0]
			Here().SetBehavior(first, simulator.Crash)
			awaitFailedBatch(r, 1, api.ReasonBadPods)

			r.Steer(`retries: 1`)
			r.AwaitGate(1, api.GateFinish)
			web.AwaitReady(Counts{V1: 3, V2: 1})
			Expect(web.PodUIDs()).NotTo(ContainElement(first.UID))
			Here().SetBehavior(web.PodsOn(V2)[0], simulator.Crash)
			awaitFailedBatch(r, 1, api.ReasonBadPods)

			r.Steer(`skip: [1]`)
			status := r.AwaitResult(api.ResultSucceeded)
			Expect(status.Message).To(And(ContainSubstring("batch 1 was skipped"), ContainSubstring("1 pod is not available")))
			Expect(web.Images()).To(Equal(Counts{V2: 4}))
			web.ExpectHandedBack()
		})

		It("of a "+kind.Title+" passes with as many as are tolerated, and fails with one more", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(5), MaxUnavailable(3))
			r := web.Release(V2, `strategy: {batches: [{replicas: 2, gates: [Finish]}, {replicas: 4, gates: [Finish]}], tolerate: {pods: 1}}`)
			r.AwaitGate(1, api.GateFinish)
			pods := web.PodsOn(V2)
			Here().SetBehavior(pods[0], simulator.Crash)
			r.Await("a bad pod", func(s api.BatchReleaseStatus) bool { return len(s.Batch().BadPods) == 1 })
			r.Approve(1)
			r.AwaitGate(2, api.GateFinish)
			Expect(web.Images()).To(Equal(Counts{V1: 1, V2: 4}))
			Here().SetBehavior(pods[1], simulator.Crash)
			Expect(awaitFailedBatch(r, 2, api.ReasonBadPods).Batches[1].BadPods).To(HaveLen(2))
		})

		It("of a "+kind.Title+" does not count evictions as crashes", Slow, func() {
			const perBatch = 3
			web := kind.Create("web", Size(20), MaxUnavailable(5))
			r := web.Release(V2, `strategy: {batches: [{replicas: 25%, bake: 1s, gates: [Finish]}, {replicas: 50%, bake: 1s, gates: [Finish]}],
				tolerate: {pods: 10%}}`)
			if kind.PerNode() {
				web.AllowExcess(2)
			}
			for batch := 1; batch <= 2; batch++ {
				web.AwaitPods("the batch's pods", func(pods []*corev1.Pod) bool {
					return len(slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image != V2 })) >= 5*batch
				})
				// That is more new pods than the batch would tolerate bad ones, and an old one.
				for _, pod := range append(web.PodsOn(V2)[:perBatch], web.PodsOn(V1)[0]) {
					Expect(client.IgnoreNotFound(Here().EvictPod(pod))).To(Or(Succeed(), Satisfy(apierrors.IsConflict)))
				}
				r.AwaitGate(batch, api.GateFinish)
				r.Approve(batch)
			}
			Expect(r.AwaitResult(api.ResultSucceeded).Batches).To(HaveEach(And(HaveField("Result", api.BatchPassed), HaveField("BadPods", BeEmpty()))))
			web.AwaitReady(Counts{V2: 20})
			web.ExpectHandedBack()
		})
	}
})
