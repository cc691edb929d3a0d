package e2e_test

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/record"
)

const (
	oneThenGate = `strategy: {batches: [{replicas: 1, gates: [Finish]}]}`
	oneThenRest = `strategy: {batches: [{replicas: 1}]}`
)

// awaitFailedBatch waits until a batch has failed for a reason, and expects the conditions to say so.
func awaitFailedBatch(r *Release, batch int, reason string) api.BatchReleaseStatus {
	GinkgoHelper()
	status := r.AwaitWaiting(api.ReasonFailure)
	GinkgoWriter.Println("status:", status.Message)
	Expect(status.Batch()).To(And(HaveField("Number", BeEquivalentTo(batch)), HaveField("Result", api.BatchFailed), HaveField("Reason", reason)), status.Message)
	Expect(meta.FindStatusCondition(status.Conditions, api.ConditionStalled)).To(And(HaveField("Status", BeEquivalentTo("True")), HaveField("Reason", reason)))
	Expect(meta.IsStatusConditionFalse(status.Conditions, api.ConditionReconciling)).To(BeTrue())
	return status
}

// expectBackOnV1 expects that a release has taken a workload back and let it go.
func expectBackOnV1(r *Release, w *Workload, size int) api.BatchReleaseStatus {
	GinkgoHelper()
	status := r.AwaitResult(api.ResultRolledBack)
	GinkgoWriter.Println("status:", status.Message)
	Expect(w.ReadyImages()).To(Equal(Counts{V1: size}))
	Expect(w.Images()).To(Equal(Counts{V1: size}))
	Expect(w.Get().Spec.Template.Spec.Containers[0].Image).To(Equal(V1))
	w.ExpectHandedBack()
	return status
}

// fewestServing is the least number of Ready pods that a workload has had since it first had size of them.
func fewestServing(w *Workload, size int) int {
	serving, fewest := map[types.UID]bool{}, -1
	for _, event := range w.Cluster.History() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok || pod.Labels["app"] != w.Name {
			continue
		}
		if delete(serving, pod.UID); !event.Deleted && record.Serving(pod) {
			serving[pod.UID] = true
		}
		if fewest < 0 && len(serving) == size || len(serving) < fewest {
			fewest = len(serving)
		}
	}
	return fewest
}

// askingForCPU is a target whose pods get V2 and ask for some CPU, which those of V1 do not.
func askingForCPU(w *Workload, cpu string) api.Target {
	target := w.To(V2)
	target.Patch = fmt.Sprintf(`spec: {containers: [{name: app, resources: {requests: {cpu: %q}}}]}`, cpu)
	return target
}

// forbidPods sets a quota of no pods in a scope, and returns what lifts it.
func forbidPods(scope corev1.ResourceQuotaScope) (lift func()) {
	GinkgoHelper()
	c := Here()
	c.ExpectRefusals() // The operator's log quotes what the quota tells the workload's controller.
	quota := &corev1.ResourceQuota{Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: {}}, Scopes: []corev1.ResourceQuotaScope{scope}}}
	quota.Namespace, quota.Name = c.Namespace, "no-pods"
	Expect(c.Client.Create(c.Ctx, quota)).To(Succeed())
	probe := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: Container, Image: V1}}, AutomountServiceAccountToken: new(false)}}
	probe.Namespace, probe.Name = c.Namespace, "probe"
	if scope == corev1.ResourceQuotaScopeNotBestEffort {
		probe.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1m")}
	}
	Eventually(func() error { return c.Client.Create(c.Ctx, probe.DeepCopy(), client.DryRunAll) }, Patience, 50*time.Millisecond).
		Should(MatchError(ContainSubstring("exceeded quota")))
	return func() { Expect(c.Client.Delete(c.Ctx, quota)).To(Succeed()) }
}

var _ = Describe("A bad version", func() {
	for _, kind := range Kinds {
		It("of a "+kind.Title+" stalls its first batch, naming pod and reason", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web")
			for _, bad := range [][2]string{
				{CrashImage, "CrashLoopBackOff"}, {UnpullableImage, "ErrImagePull|ImagePullBackOff"}, {BadConfigImage, "CreateContainerConfigError"},
			} {
				r := web.Release(bad[0], `strategy: {batches: [{replicas: 1}], tolerate: {errorsFor: 100ms}}`)
				status := awaitFailedBatch(r, 1, api.ReasonBadPods)
				pods := web.PodsOn(bad[0])
				Expect(pods).To(HaveLen(1))
				Expect(status.Batch().BadPods).To(ConsistOf(And(HaveField("Name", BeEquivalentTo(pods[0].Name)), HaveField("Reason", MatchRegexp(bad[1])))))
				Expect(status.Message).To(And(ContainSubstring(pods[0].Name), MatchRegexp(bad[1])))
				r.Cancel(api.CancelRollback)
				Expect(expectBackOnV1(r, web, 4).BegunBatches).To(BeEquivalentTo(1))
			}
			Expect(fewestServing(web, 4)).To(BeNumerically(">=", 3))
		})

		It("of a "+kind.Title+" is taken back, bad pod first, when a pod of an earlier batch crashes in a bake", Label("main"), kind.Labels(), func() {
			web := kind.Create("web")
			r := web.Release(V2, `strategy: {batches: [{replicas: 2}, {replicas: 3, bake: 1h}], onFailure: Rollback}`)
			r.Await("the second bake", func(s api.BatchReleaseStatus) bool { return s.CurrentBatch == 2 && s.Batch().BakeStartTime != nil })
			var victim *corev1.Pod
			for _, pod := range web.PodsOn(V2) {
				if victim == nil && pod.Labels[api.LabelBatch] == "1" {
					victim = pod
				}
			}
			Here().SetBehavior(victim, simulator.Crash)
			if kind.InPlace {
				// The annotation would outlast the image, so it goes when the image does.
				web.AwaitPods("the bad pod's return", func([]*corev1.Pod) bool {
					return !slices.ContainsFunc(web.PodsOn(V2), func(pod *corev1.Pod) bool { return pod.UID == victim.UID })
				})
				Here().SetBehavior(victim, simulator.AsImage)
			}
			Expect(r.AwaitResult(api.ResultRolledBack).Message).To(And(ContainSubstring("batch 2 failed"), ContainSubstring(victim.Name)))
			web.AwaitReady(Counts{V1: 4})
			web.ExpectHandedBack()
			Expect(fewestServing(web, 4)).To(Equal(3), "no good pod goes while the bad one uses up the budget")
		})

		It("of a "+kind.Title+" with no history goes back exactly from its last batch", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(2), Tweak(`spec: {revisionHistoryLimit: 0}`), Template(func(t *corev1.PodTemplateSpec) {
				t.Annotations = map[string]string{"mode": "old"}
			}))
			before := web.Get().Spec.Template
			target := web.To(V2)
			target.Patch = `metadata: {annotations: {mode: null, added: "yes"}}`
			r := Here().Release(`strategy: {batches: [{replicas: 1}], rest: {gates: [Finish]}, onFailure: Rollback}`, target)
			r.AwaitGate(2, api.GateFinish)
			Expect(web.Images()).To(Equal(Counts{V2: 2}))
			victim := web.Pods()[0]
			Here().SetBehavior(victim, simulator.Crash)
			r.Await("the failure", func(s api.BatchReleaseStatus) bool { return s.Ending != nil })
			if kind.InPlace {
				Here().DeletePod(victim)
			}
			r.AwaitResult(api.ResultRolledBack)
			web.AwaitReady(Counts{V1: 2})
			Expect(web.Get().Spec.Template).To(Equal(before))
			web.ExpectHandedBack()
		})

		It("of a "+kind.Title+" whose pods cannot be created says so, and goes on when mended and retried", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(2))
			lift := forbidPods(corev1.ResourceQuotaScopeNotBestEffort)
			r := Here().Release(oneThenRest, askingForCPU(web, "1m"))
			r.AwaitMessage("exceeded quota")
			r.Steer(`strategy: {deadline: 1s}`)
			failed := awaitFailedBatch(r, 1, api.ReasonDeadlineExceeded)
			Expect(failed.Message).To(ContainSubstring("exceeded quota"))
			lift()
			r.Steer(`{retries: 1, strategy: {deadline: 10m}}`)
			status := r.AwaitResult(api.ResultSucceeded)
			Expect(status.Targets[0].NewRevision).To(Equal(failed.Targets[0].NewRevision))
			Expect(status.Batches[0].Retries).To(BeEquivalentTo(1))
			Expect(web.ReadyImages()).To(Equal(Counts{V2: 2}))
			web.ExpectHandedBack()
		})

		It("of a "+kind.Title+" that cannot be scheduled fails at the deadline, and only the pending pod goes", SlowUnless(kind == Deployment), func() {
			size, options := 2, []Option{}
			surges := kind.Kind != "StatefulSet" && kind != DaemonSet
			if surges {
				size, options = 1, []Option{MaxSurge(1), MaxUnavailable(0)}
			}
			web := kind.Create("web", append(options, Size(size))...)
			before := web.PodUIDs()
			r := Here().Release(oneThenRest, askingForCPU(web, "1000000"))
			r.AwaitMessage("Unschedulable")
			r.Steer(`strategy: {deadline: 1s}`)
			status := awaitFailedBatch(r, 1, api.ReasonDeadlineExceeded)
			Expect(status.Batch().BadPods).To(ConsistOf(And(HaveField("Name", BeEquivalentTo(web.PodsOn(V2)[0].Name)), HaveField("Reason", "Unschedulable"))))
			r.Steer(`{cancel: Rollback, strategy: {deadline: 10m}}`)
			expectBackOnV1(r, web, size)
			Expect(web.PodUIDs()).To(ContainElement(BeElementOf(before)))
			Expect(fewestServing(web, size)).To(Equal(1))
		})

		It("of a "+kind.Title+" that is running, with no pod ready, is mended by a release", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(3), Image(UnreadyImage))
			if kind.Kind == "StatefulSet" {
				// The pods that it never made come new if they are made while the broken one is being replaced.
				web.AllowExcess(3 - len(web.Pods()))
			}
			web.Release(V2, `strategy: {rest: {batchSize: 1}}`).AwaitResult(api.ResultSucceeded)
			Expect(web.ReadyImages()).To(Equal(Counts{V2: 3}))
			web.ExpectHandedBack()
		})

		It("of a "+kind.Title+" that is running has its broken pod replaced first", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(3))
			broken := web.Pods()[0]
			Here().SetBehavior(broken, simulator.Unready)
			web.AwaitPods("an unready pod", func(pods []*corev1.Pod) bool { return !record.Serving(pods[0]) })
			r := web.Release(V2, oneThenGate)
			if kind.InPlace {
				web.AwaitImages(Counts{V1: 2, V2: 1})
				Here().SetBehavior(broken, simulator.AsImage)
			}
			r.AwaitGate(1, api.GateFinish)
			web.AwaitReady(Counts{V1: 2, V2: 1})
			r.Approve(1)
			r.AwaitResult(api.ResultSucceeded)
			Expect(web.ReadyImages()).To(Equal(Counts{V2: 3}))
			Expect(fewestServing(web, 3)).To(Equal(2))
		})
	}

	It("that flaps never passes its bake, and does not put off the deadline", Slow, func() {
		var workloads []*Workload
		var releases []*Release
		for i, kind := range Kinds {
			web := kind.Create(fmt.Sprint("web", i), Size(2))
			r := web.Release(FlapImage, `strategy: {batches: [{replicas: 1, bake: 30s}]}`)
			workloads, releases = append(workloads, web), append(releases, r)
		}
		for _, r := range releases {
			r.Await("a broken bake", func(s api.BatchReleaseStatus) bool { return s.Batch() != nil && s.Batch().UnsteadySince != nil })
			r.Steer(`strategy: {deadline: 4s}`)
		}
		for i, r := range releases {
			status := awaitFailedBatch(r, 1, api.ReasonDeadlineExceeded)
			Expect(status.Batch().BakeEndTime).To(BeNil())
			Expect(status.Batch().BadPods).To(ConsistOf(HaveField("Name", BeEquivalentTo(workloads[i].PodsOn(FlapImage)[0].Name))))
		}
	})
})
