package e2e_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/proxy"
)

// A backup is objects as Velero restores them: with no status, UID or owner.
type backup []unstructured.Unstructured

// backUp takes resources by comma, in the order in which they are to be restored.
func backUp(resources string) backup {
	GinkgoHelper()
	var list unstructured.UnstructuredList
	Expect(list.UnmarshalJSON([]byte(Here().Kubectl("get", resources, "-o", "json")))).To(Succeed())
	for i := range list.Items {
		object := &list.Items[i]
		delete(object.Object, "status")
		for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "ownerReferences"} {
			unstructured.RemoveNestedField(object.Object, "metadata", field)
		}
	}
	return list.Items
}

func (b backup) restore() {
	GinkgoHelper()
	for _, object := range b {
		Expect(Here().Client.Create(Here().Ctx, object.DeepCopy())).To(Succeed())
	}
}

// lose deletes a workload, and waits until its pods and saved templates have gone.
func lose(w *Workload) {
	GinkgoHelper()
	Here().Excuse(w.Pods()...)
	w.Delete()
	Eventually(Here().Kubectl).WithArguments("get", "pods,replicasets,controllerrevisions", "-o", "name").Should(BeEmpty())
}

func orphan(w *Workload) {
	GinkgoHelper()
	Here().Kubectl("delete", w.Ref().String(), "--cascade=orphan")
}

var _ = Describe("A restore", func() {
	It("of finished releases moves nothing, and a copy under another name runs", Label("older"), func() {
		web := Deployment.Create("web", Size(2))
		idle := web.Release(V1, ``)
		idle.AwaitResult(api.ResultSucceeded)
		first := web.Release(V2, ``)
		first.AwaitResult(api.ResultSucceeded)
		second := web.Release(V3, ``)
		second.AwaitResult(api.ResultSucceeded)
		releases, pods := []*Release{idle, first, second}, web.PodUIDs()
		for _, r := range releases {
			Eventually(r.Get).Should(HaveField("Annotations", HaveKey(api.AnnotationResult)))
		}
		saved := backUp("batchreleases")
		Here().Kubectl("delete", "batchreleases", "--all")
		saved.restore()
		for _, r := range releases {
			Expect(r.AwaitResult(api.ResultSucceeded).Message).To(Equal("Restored from a backup: it had finished as Succeeded, and does not run again"))
		}
		Expect(web.PodUIDs()).To(Equal(pods))
		web.ExpectHandedBack()

		saved[1].SetName("copy")
		saved[1:2].restore()
		Here().ReleaseNamed("copy").AwaitResult(api.ResultSucceeded)
		Expect(web.Images()).To(Equal(Counts{V2: 2}))
	})

	It("is prepared for in the requests that add and remove a release's finalizer", OwnOperator, func() {
		web, patches := Deployment.Create("web", Size(1)), atomic.Int32{}
		Here().Operator().Proxy().SetRule(func(request *http.Request) proxy.Fault {
			if request.Method == http.MethodPatch && strings.Contains(request.URL.Path, "/batchreleases/") {
				patches.Add(1)
			}
			return proxy.Fault{}
		})
		r := web.Release(V2, ``)
		Eventually(r.Get).Should(HaveField("Annotations", HaveKeyWithValue(api.AnnotationResult, "Succeeded")))
		Expect(r.Get().Finalizers).To(BeEmpty())
		Expect(patches.Load()).To(BeEquivalentTo(2))
	})

	It("of a release in mid-release does not use its approvals again", Label("older"), func() {
		web := Deployment.Create("web", Size(3))
		r := web.Release(V2, `{approved: {batch: 1}, strategy: {batches: [{replicas: 1, gates: [Finish]}, {replicas: 2, gates: [Finish]}]}}`)
		r.AwaitGate(2, api.GateFinish)
		saved := backUp("batchreleases")
		r.Delete()
		r.AwaitGone()
		pods := web.PodUIDs()
		saved.restore()
		Expect(r.AwaitResult(api.ResultFailed).Message).To(ContainSubstring("it had not finished, and does not go on"))
		Expect(web.PodUIDs()).To(Equal(pods))
	})

	It("of an idle workload gives it its saved templates, with what was rejected", Slow, Label("policy"), func() {
		web := Deployment.Create("web", Size(1))
		p := guardedBy(policyReverted, web)
		web.Apply(Image(CrashImage))
		p.release(1).AwaitResult(api.ResultRolledBack)
		saved := backUp("controllerrevisions,deployments")
		lose(web)
		saved.restore()
		Eventually(savedTemplatesOf).WithArguments(web).Should(ConsistOf(HaveField("OwnerReferences", HaveLen(1))))
		web.Apply(Image(CrashImage))
		p.awaitStalled(api.WorkloadRejected)
	})

	// atGate backs up a policy's Deployment at its gate, and then loses it, the policy and the release.
	atGate := func(resources string) (*Workload, testPolicy, backup) {
		web := Deployment.Create("web", Size(3))
		p := guardedBy(oneThenGate, web)
		web.Apply(Image(V2))
		p.release(1).AwaitGate(1, api.GateFinish)
		saved := backUp(resources)
		lose(web)
		p.remove()
		Eventually(Here().Releases).Should(BeEmpty())
		return web, p, saved
	}
	for name, resources := range map[string]string{"with its sets": "replicasets,", "without its sets": ""} {
		It("of a namespace at a policy's gate, "+name+", comes back to that gate", Slow, Label("policy"), func() {
			web, p, saved := atGate(resources + "batchreleases,controllerrevisions,releasepolicies,deployments")
			saved.restore()
			p.release(1).AwaitGate(1, api.GateFinish)
			web.AwaitReady(Counts{V1: 2, V2: 1})
			p.release(1).Cancel(api.CancelRollback)
			p.release(1).AwaitResult(api.ResultRolledBack)
			Expect(web.ReadyImages()).To(Equal(Counts{V1: 3}))
			Expect(savedTemplatesOf(web)).To(HaveLen(1))
		})
	}

	It("of a held Deployment alone is reported by its policy until a person accepts it", Label("policy"), func() {
		web, p, saved := atGate("releasepolicies,deployments")
		Here().ExpectBreaches()
		saved.restore()
		Expect(p.awaitStalled(api.WorkloadBypassed)).To(ContainSubstring("no batch or gate"))
		web.AwaitReady(Counts{V2: 3})
		Expect(pluginRun(3, "wait deployment/web")).To(ContainSubstring("no batch or gate"))
		p.remove()
		p = createPolicy("web", oneThenGate, web)
		p.awaitStalled(api.WorkloadBypassed)
		pluginRun(0, "start deployment/web")
		p.awaitReady()
		p.expectWatched(web)
	})
})

var _ = Describe("A workload that is deleted and made again", func() {
	It("with --cascade=orphan is reported for a CloneSet, which adopts no pod", Slow, Label("policy"), func() {
		Here().ExpectBreaches()
		web := CloneSet.Create("web", Size(3))
		p := guardedBy(oneThenGate, web)
		web.Apply(Image(V2))
		p.release(1).AwaitGate(1, api.GateFinish)
		orphan(web)
		web.Apply()
		p.release(2).AwaitGate(1, api.GateFinish)
		Eventually(func() string { return p.get().Status.Message }).Should(ContainSubstring("got the new template with no batch or gate: 3 of 3"))
	})

	for _, kind := range slices.DeleteFunc(slices.Clone(sixKinds), func(kind Kind) bool { return kind == CloneSet }) {
		It("with --cascade=orphan is back at its policy's gate: "+kind.Title, mainFor(kind == StatefulSet), Label("policy"), func() {
			web := kind.Create("web", Size(3))
			p := guardedBy(oneThenGate, web)
			web.Apply(Image(V2))
			p.release(1).AwaitGate(1, api.GateFinish)
			pods := web.PodUIDs()
			orphan(web)
			p.release(1).AwaitResult(api.ResultFailed)
			web.Apply()
			p.release(2).AwaitGate(1, api.GateFinish)
			Expect(web.PodUIDs()).To(Equal(pods))
			passPolicyGate(p.release(2), web, V1, V2)
			p.awaitReady()
			p.expectWatched(web)
		})
	}

	It("keeps its pins under a policy, although the release ends before the ReplicaSets are orphaned", Label("policy", "main"), func() {
		web := Deployment.Create("web", Size(4))
		p := guardedBy(oneThenGate, web)
		web.Apply(Image(V2))
		p.release(1).AwaitGate(1, api.GateFinish)
		pods := web.PodUIDs()
		web.Patch(`metadata: {finalizers: [example.com/slow]}`)
		Here().Kubectl("delete", "deployment/web", "--wait=false")
		p.release(1).AwaitResult(api.ResultFailed)
		Expect(strings.Fields(Here().Kubectl("get", "replicasets", "--selector="+api.LabelPin, "-o=name"))).To(HaveLen(2))

		Here().Kubectl("delete", "deployment/web", "--wait=false", "--cascade=orphan")
		Eventually(web.Get).Should(HaveField("Finalizers", ConsistOf("example.com/slow")))
		web.Patch(`metadata: {finalizers: null}`)
		web.Apply()
		p.release(2).AwaitGate(1, api.GateFinish)
		Expect(web.PodUIDs()).To(Equal(pods))
	})

	for _, kind := range []Kind{StatefulSet, AdvancedStatefulSet} {
		It("with --cascade=orphan gets stable pods again, although its controller's revisions are lost: "+kind.Title, mainFor(kind == StatefulSet), Label("policy"), func() {
			web := kind.Create("web", Size(3))
			p := guardedBy(oneThenGate, web)
			web.Apply(Image(V2))
			p.release(1).AwaitGate(1, api.GateFinish)
			orphan(web)
			// Kruise does this by itself, most times.
			Here().Kubectl("delete", "controllerrevisions", "--selector=!"+api.LabelWorkload)
			p.release(1).AwaitResult(api.ResultFailed)
			web.Apply()
			r := p.release(2)
			r.AwaitGate(1, api.GateFinish)
			Eventually(web.Get).Should(HaveField("Status.CurrentRevision", "web-"+r.Get().Status.Targets[0].StableRevision))

			before := web.PodUIDs()
			Here().Excuse(web.Pods()...)
			Here().Kubectl("delete", "pod/web-0")
			Eventually(web.PodUIDs).Should(And(HaveLen(3), Not(Equal(before))))
			web.AwaitReady(Counts{V1: 2, V2: 1})

			r.Steer(`cancel: Rollback`)
			r.AwaitResult(api.ResultRolledBack)
			web.AwaitReady(Counts{V1: 3})
		})
	}

	It("with --cascade=orphan and no change is only watched again, and is not held once its policy has gone", Slow, Label("policy"), func() {
		web := StatefulSet.Create("web", Size(2))
		p, pods := guardedBy(oneThenGate, web), web.PodUIDs()
		orphan(web)
		web.Apply()
		awaitHoldState(web, api.HoldWatching)
		p.awaitReady()
		Expect(web.PodUIDs()).To(Equal(pods))

		orphan(web)
		p.remove()
		Eventually(func() (string, error) {
			return Here().TryKubectl(web.Manifest(), "create", "-f", "-", "--dry-run=server", "-o", "jsonpath={.metadata.labels}")
		}).Should(BeEmpty())
	})

	It("with --cascade=orphan goes back to its own stable template, and not to that of an earlier one", Slow, Label("policy"), func() {
		web := StatefulSet.Create("web", Size(2))
		web.Release(V2, ``).AwaitResult(api.ResultSucceeded)
		orphan(web)
		web.Apply(Image(V3))
		web.AwaitReady(Counts{V3: 2})
		p := guardedBy(policyReverted, web)
		orphan(web)
		web.Apply(Image(CrashImage))
		p.release(1).AwaitResult(api.ResultRolledBack)
		Expect(web.ReadyImages()).To(Equal(Counts{V3: 2}))
		Expect(Here().Kubectl("get", "controllerrevisions", "--selector", api.LabelWorkload+","+api.LabelWorkload+"!="+string(web.Get().UID), "-o", "name")).To(BeEmpty())
	})

	It("with --cascade=orphan at a Traffic gate, while the operator is down, keeps no pod out of traffic", OwnOperator, Slow, func() {
		web, operator := Deployment.Create("web", Size(2)), Here().Operator()
		web.Release(V2, `strategy: {batches: [{replicas: 1, gates: [Traffic]}]}`).AwaitGate(1, api.GateTraffic)
		operator.Kill()
		orphan(web)
		web.Apply(Image(V2))
		Here().ExpectBreaches()
		operator.Start()
		web.AwaitReady(Counts{V2: 2})
		Eventually(web.Traces).Should(BeEmpty())
	})

	It("with its pods, at a gate, is reported by its policy", Label("policy"), func() {
		web := StatefulSet.Create("web", Size(2), Tweak(`metadata: {labels: {team: shop}}`))
		p := createPolicy("shop", `selector: {matchLabels: {team: shop}}, `+oneThenGate)
		awaitHoldState(web, api.HoldWatching)
		web.Apply(Image(V2))
		p.release(1).AwaitGate(1, api.GateFinish)
		p.await(api.ConditionWaiting, api.ReasonApproval)
		lose(web)
		p.awaitReady()
		web.Apply()
		p.awaitStalled(api.WorkloadBypassed)
		web.AwaitReady(Counts{V2: 2})
		pluginRun(3, "wait statefulset/web")

		web.Apply(Image(V3))
		p.release(2).AwaitGate(1, api.GateFinish)
		p.release(2).Approve(1)
		p.release(2).AwaitResult(api.ResultSucceeded)
		Expect(p.awaitReady().DeletedWhileHeld).To(BeEmpty())
	})

	It("with --cascade=orphan after a stop rolls out by itself, with no pin left", Label("main"), func() {
		web := Deployment.Create("web", Size(3))
		r := web.Release(V2, oneThenGate)
		r.AwaitGate(1, api.GateFinish)
		r.Cancel(api.CancelStop)
		r.AwaitResult(api.ResultCanceled)
		orphan(web)
		web.Apply(Image(V3))
		web.AwaitReady(Counts{V3: 3})
		Eventually(web.Traces).Should(BeEmpty())
	})
})
