package e2e_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/record"
)

var _ = Describe("maxInFlight", func() {
	// The new pods stay unready until the spec mends them.
	inFlight := func(pod *corev1.Pod) bool {
		return pod.Spec.Containers[0].Image == UnreadyImage && pod.Annotations[simulator.BehaviorAnnotation] == ""
	}

	DescribeTable("starts the next pod as each turns ready, and no sooner",
		func(kind Kind, strategy string, pods int, options ...Option) {
			web := kind.Create("web", append(options, Size(4))...)
			r := web.Release(UnreadyImage, strategy)
			var straggler *corev1.Pod
			for mended := range pods - 1 {
				var flying []*corev1.Pod
				web.AwaitPods("a full window", func(all []*corev1.Pod) bool {
					flying = slices.DeleteFunc(all, func(pod *corev1.Pod) bool { return !inFlight(pod) })
					return len(flying) >= 2
				})
				if mended == 0 {
					straggler = flying[0]
				}
				Here().SetBehavior(flying[slices.IndexFunc(flying, func(pod *corev1.Pod) bool { return pod.UID != straggler.UID })], simulator.Healthy)
			}
			Here().SetBehavior(straggler, simulator.Healthy)
			r.AwaitGate(1, api.GateFinish)
			Expect(podRangeSince(r, web, inFlight).Most).To(Equal(2))
			Expect(web.ReadyImages()).To(HaveKeyWithValue(UnreadyImage, pods))
		},
		Entry("on a Deployment", Deployment, `strategy: {maxInFlight: 2, rest: {gates: [Finish]}}`, 4, MaxSurge(4), MaxUnavailable(4)),
		Entry("on a CloneSet", CloneSet, `strategy: {maxInFlight: 50%, rest: {gates: [Finish]}}`, 4, MaxUnavailable(4)),
		Entry("on a CloneSet in place", CloneSetInPlace, `strategy: {maxInFlight: 2, rest: {gates: [Finish]}}`, 4, MaxUnavailable(4)),
		Entry("on an Advanced DaemonSet", AdvancedDaemonSet, `strategy: {maxInFlight: 2, rest: {gates: [Finish]}}`, 4, MaxUnavailable(4)),
		Entry("on a DaemonSet", DaemonSet, `strategy: {maxInFlight: 2, rest: {gates: [Finish]}}`, 4, MaxUnavailable(4)),
		Entry("on an Advanced StatefulSet", AdvancedStatefulSet, `strategy: {maxInFlight: 2, rest: {gates: [Finish]}}`, 4, MaxUnavailable(4)),
		Entry("under Surge, where a pod that waits for traffic counts as ready", Deployment,
			`strategy: {style: Surge, deferTraffic: true, maxInFlight: 2, rest: {gates: [Finish]}}`, 4),
		Entry("in a canary", Deployment, `strategy: {style: Canary, maxInFlight: 2, batches: [{replicas: 3, gates: [Finish]}]}`, 3),
		Entry("with a batch's own window", Deployment,
			`strategy: {maxInFlight: 1, batches: [{gates: [Finish], targets: [{name: web, maxInFlight: 2}]}]}`, 4, MaxSurge(4), MaxUnavailable(4)),
	)

	It("spares the old pods while the window is stuck", func() {
		web := Deployment.Create("web", Size(4), MaxSurge(0), MaxUnavailable(4))
		r := web.Release(UnreadyImage, `strategy: {maxInFlight: 1}`)
		r.Await("a new pod", func(s api.BatchReleaseStatus) bool { return s.Phase == api.PhaseSmoking && s.Targets[0].Updated > 0 })
		r.Steer(`strategy: {deadline: 2s}`)
		Expect(r.AwaitWaiting(api.ReasonFailure).Batches[0].Reason).To(Equal(api.ReasonDeadlineExceeded))
		Expect(podRangeSince(r, web, record.Serving).Least).To(BeNumerically(">=", 3))
	})
})
