package e2e_test

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

// healer applies one manifest again and again, by force and on the server, as a self-healing GitOps tool does.
type healer struct {
	manifest atomic.Pointer[string]
	applied  atomic.Int64
	stop     func()
}

func startHealer(w *Workload, every time.Duration, options ...Option) *healer {
	h := &healer{}
	h.want(w.Manifest(options...))
	ctx, cancel := context.WithCancel(w.Cluster.Ctx)
	var running sync.WaitGroup
	running.Go(func() {
		defer GinkgoRecover()
		for ticks := time.Tick(every); ctx.Err() == nil; <-ticks {
			manifest, object := []byte(*h.manifest.Load()), &unstructured.Unstructured{}
			Expect(yaml.Unmarshal(manifest, object)).To(Succeed())
			object.SetNamespace(w.Cluster.Namespace)
			err := w.Cluster.Client.Patch(ctx, object, client.RawPatch(types.ApplyYAMLPatchType, manifest), client.FieldOwner("kubectl"), client.ForceOwnership)
			if ctx.Err() == nil {
				Expect(err).NotTo(HaveOccurred())
				h.applied.Add(1)
			}
		}
	})
	h.stop = func() { cancel(); running.Wait() }
	DeferCleanup(h.stop)
	return h
}

func (h *healer) want(manifest string) { h.manifest.Store(&manifest) }

func (h *healer) awaitRounds(n int64) {
	GinkgoHelper()
	Eventually(h.applied.Load, Patience).Should(BeNumerically(">", h.applied.Load()+n))
}

// unheldByManifest spells out, as many charts do, the value of the field that the hold borrows.
func unheldByManifest(kind Kind) Option {
	switch kind {
	case Deployment:
		return Tweak(`spec: {paused: false}`)
	case DaemonSet:
		return Tweak(`spec: {updateStrategy: {type: RollingUpdate}}`)
	}
	return Tweak(`spec: {updateStrategy: {rollingUpdate: {partition: 0}}}`)
}

var _ = Describe("A GitOps tool", Label("policy"), func() {
	for _, kind := range Kinds {
		It("that re-applies a "+kind.Title+" every 200 ms sees it released and handed back, with an empty diff", Label("main"), kind.Labels(), func() {
			web := kind.Create("web", Size(3), unheldByManifest(kind))
			p := guardedBy(oneThenGate, web)
			expectNoDiff := func() {
				GinkgoHelper()
				// kubectl reads twice, so it also shows a status that the controller writes in between.
				Eventually(Here().TryKubectl, Patience).WithArguments(web.Manifest(Image(V2)), "diff", "--server-side", "-f", "-").Should(BeEmpty())
			}
			tool := startHealer(web, 200*time.Millisecond, Image(V2))
			r := p.release(1)
			r.AwaitGate(1, api.GateFinish)
			tool.awaitRounds(2)
			expectNoDiff()
			passPolicyGate(r, web, V1, V2)
			tool.awaitRounds(2)
			web.AwaitReady(Counts{V2: 3})
			Expect(p.awaitReady().ReleasesMade).To(BeEquivalentTo(1))
			p.expectWatched(web)
			expectNoDiff()
		})

		It("that re-applies a bad "+kind.Title+" every second gets one attempt, and then releases the next template", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(3))
			p := guardedBy(policyReverted, web)
			tool := startHealer(web, time.Second, Image(CrashImage))
			p.release(1).AwaitResult(api.ResultRolledBack)
			Expect(p.awaitStalled(api.WorkloadRejected)).To(And(ContainSubstring("was rolled back before"), ContainSubstring("CrashLoopBackOff")))
			tool.awaitRounds(2)
			web.AwaitReady(Counts{V1: 3})
			Expect(releasesEverMade()).To(HaveLen(1))

			tool.want(web.Manifest(Image(V3)))
			p.release(2).AwaitResult(api.ResultSucceeded)
			p.awaitReady()
			Expect(web.Images()).To(Equal(Counts{V3: 3}))
			p.expectWatched(web)
		})
	}

	It("that applies the stable template again under Surge removes only the new pods", func() {
		web, clones := Deployment.Create("web", Size(3)), CloneSet.Create("clones", Size(3))
		for _, w := range []*Workload{web, clones} {
			p, stable := guardedBy(`strategy: {style: Surge, batches: [{replicas: 100%, gates: [Finish]}]}`, w), w.PodUIDs()
			w.Apply(Image(V2))
			p.release(1).AwaitGate(1, api.GateFinish)
			w.Apply(Image(V1))
			p.release(1).AwaitResult(api.ResultSuperseded)
			p.awaitReady()
			w.AwaitReady(Counts{V1: 3})
			Expect(w.PodUIDs()).To(Equal(stable))
			p.expectWatched(w)
		}
	})

	It("or a person who runs kubectl rollout resume at a gate moves no pod", func() {
		web := Deployment.Create("web", Size(3))
		p := guardedBy(oneThenGate, web)
		web.Apply(Image(V2))
		r := p.release(1)
		r.AwaitGate(1, api.GateFinish)
		pods := web.PodUIDs()
		Here().Kubectl("rollout", "resume", "deployment/web")
		Expect(web.Get().Spec.Paused).To(BeTrue())
		web.AwaitReady(Counts{V1: 2, V2: 1})
		Expect(web.PodUIDs()).To(Equal(pods))
		passPolicyGate(r, web, V1, V2)
	})
})
