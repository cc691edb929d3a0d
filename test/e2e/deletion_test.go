package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

// awaitReleaseEvent waits until a release, which may be gone, has had an event with a reason and some text.
func awaitReleaseEvent(r *Release, reason api.Result, text string) {
	GinkgoHelper()
	c := r.Cluster
	Eventually(func() ([]corev1.Event, error) {
		list, err := c.Sandbox.Client.CoreV1().Events(c.Namespace).List(c.Ctx, metav1.ListOptions{FieldSelector: "involvedObject.name=" + r.Name})
		return list.Items, err
	}, Patience, 100*time.Millisecond).Should(ContainElement(And(HaveField("Reason", string(reason)), HaveField("Message", ContainSubstring(text)))))
}

func awaitNoPods(w *Workload) {
	GinkgoHelper()
	w.AwaitPods("no pods", func(pods []*corev1.Pod) bool { return len(pods) == 0 })
}

var _ = Describe("Deleting", func() {
	for _, kind := range Kinds {
		It("a "+kind.Title+"'s release at a gate follows its deletionPolicy, and a finished one moves no pod", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(3))
			r := web.Release(V2, oneThenGate)
			r.AwaitGate(1, api.GateFinish)
			r.Delete()
			r.AwaitGone()
			Expect(web.ReadyImages()).To(Equal(Counts{V1: 3}))
			web.ExpectHandedBack()
			awaitReleaseEvent(r, api.ResultRolledBack, "the release was deleted")

			r = web.Release(V2, `{deletionPolicy: Stop, `+oneThenGate+`}`)
			r.AwaitGate(1, api.GateFinish)
			r.Delete()
			r.AwaitGone()
			awaitReleaseEvent(r, api.ResultCanceled, "stays held")
			web.Apply(Image(V2))
			web.AwaitReady(Counts{V1: 2, V2: 1})
			Expect(web.Get().Hold()).To(Equal(api.HoldHeld))

			r = Here().Release(``, web.Target())
			r.AwaitResult(api.ResultSucceeded)
			released := web.PodUIDs()
			r.Delete()
			r.AwaitGone()
			web.AwaitReady(Counts{V2: 3})
			Expect(web.PodUIDs()).To(Equal(released))
			web.ExpectHandedBack()
		})

		It("a "+kind.Title+" fails its release, and its namesake is neither touched nor taken for it", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(2))
			r := web.Release(V2, oneThenGate)
			r.AwaitGate(1, api.GateFinish)
			web.Delete()
			web.Apply(Image(V3))
			status := r.AwaitResult(api.ResultFailed)
			GinkgoWriter.Println("status:", status.Message)
			Expect(status.Ending.Reason).To(Equal(api.ReasonTargetLost))
			web.AwaitReady(Counts{V3: 2})
			web.ExpectHandedBack()

			r = web.Release(CrashImage, `strategy: {batches: [{replicas: 1}], onFailure: Rollback}`)
			r.AwaitResult(api.ResultRolledBack)
			Expect(web.ReadyImages()).To(Equal(Counts{V3: 2}))

			By("deleting both, which leaves nothing")
			r = web.Release(V2, oneThenGate)
			r.AwaitGate(1, api.GateFinish)
			r.Delete()
			web.Delete()
			r.AwaitGone()
			awaitNoPods(web)
			Eventually(func() (*appsv1.ControllerRevisionList, error) {
				return Here().Sandbox.Client.AppsV1().ControllerRevisions(Here().Namespace).List(Here().Ctx, metav1.ListOptions{})
			}, Patience, 100*time.Millisecond).Should(HaveField("Items", BeEmpty()))
		})
	}

	It("a Deployment alone, in mid-release, leaves no pin to freeze the one that adopts its pods", func() {
		web := Deployment.Create("web")
		r := web.Release(V2, oneThenGate)
		r.AwaitGate(1, api.GateFinish)
		Here().Kubectl("delete", "deployment/web", "--cascade=orphan")
		r.AwaitResult(api.ResultFailed)
		web.Apply()
		web.AwaitReady(Counts{V1: 4})
		web.ExpectHandedBack()
	})

	It("one of two targets under onFailure Rollback takes the other back", func() {
		lost, web := CloneSet.Create("lost", Size(2)), Deployment.Create("web", Size(2))
		r := Here().Release(`strategy: {batches: [{replicas: 1, gates: [Finish]}], onFailure: Rollback}`, lost.To(V2), web.To(V2))
		r.AwaitGate(1, api.GateFinish)
		lost.Delete()
		r.AwaitResult(api.ResultFailed)
		Expect(web.ReadyImages()).To(Equal(Counts{V1: 2}))
		web.ExpectHandedBack()
	})

	It("a release is left to its time to live, counted from its end", func() {
		web := Deployment.Create("web", Size(2))
		r := web.Release(V2, `{ttlSecondsAfterFinished: 0, `+oneThenGate+`}`)
		r.AwaitGate(1, api.GateFinish)
		r.Approve(1)
		r.AwaitGone()
		Expect(web.ReadyImages()).To(Equal(Counts{V2: 2}))
		web.ExpectHandedBack()

		r = web.Release(V3, `ttlSecondsAfterFinished: 3600`)
		ended := r.AwaitResult(api.ResultSucceeded).CompletionTime
		r.Steer(`ttlSecondsAfterFinished: 2`)
		r.AwaitGone()
		Expect(time.Since(ended.Time)).To(BeNumerically(">=", 2*time.Second))
	})
})
