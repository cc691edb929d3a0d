package e2e_test

import (
	"fmt"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

// everyKindAtAGate has a workload of each kind wait with one pod of three released.
func everyKindAtAGate(spec string) (workloads []*Workload, releases []*Release) {
	GinkgoHelper()
	for i, kind := range Kinds {
		web := kind.Create(fmt.Sprint("web", i), Size(3))
		workloads, releases = append(workloads, web), append(releases, web.Release(V2, spec))
	}
	for _, r := range releases {
		r.AwaitGate(1, api.GateFinish)
	}
	return workloads, releases
}

// openByHand lets a workload's own controller go on, as the page for the person on call says to.
func openByHand(w *Workload) {
	GinkgoHelper()
	row := "| CloneSet, both StatefulSets |"
	if w.Kind == Deployment || w.Kind.PerNode() {
		row = "| " + w.Kind.Title + " |"
	}
	typeOnCall(regexp.MustCompile(`\S+/web`).ReplaceAllString(onCallCommands(row)[0], w.Ref().String()))
}

var _ = Describe("With the operator", OwnOperator, func() {
	It("down, a person takes every kind over with a label, and the operator respects that", Slow, Label("older"), func() {
		workloads, releases := everyKindAtAGate(oneThenGate)
		Here().Operator().Kill()
		for _, web := range workloads {
			web.SetHold(api.HoldOff)
			web.AwaitReady(Counts{V1: 2, V2: 1})
			web.Apply(Image(V3))
			openByHand(web)
		}
		generations := make([]int64, len(workloads))
		for i, web := range workloads {
			web.AwaitReady(Counts{V3: 3})
			generations[i] = web.Get().Generation
		}
		Here().Operator().Start()
		for i, web := range workloads {
			status := releases[i].AwaitResult(api.ResultCanceled)
			GinkgoWriter.Println("status:", status.Message, web.Traces())
			Expect(status.Ending.Reason).To(Equal(api.ReasonTakenOver))
			Expect(web.Release(V2, ``).AwaitResult(api.ResultFailed).Message).To(ContainSubstring("remove its label " + api.LabelHold))
			Expect(web.Get().Generation).To(Equal(generations[i]))

			By("giving " + web.Ref().String() + " to Kiln again")
			web.Patch(`metadata: {labels: {kiln.dev/hold: null}}`)
			releases[i] = web.Release(CrashImage, `strategy: {batches: [{replicas: 1}], onFailure: Rollback}`)
		}
		for i, web := range workloads {
			releases[i].AwaitResult(api.ResultRolledBack)
			Expect(web.ReadyImages()).To(Equal(Counts{V3: 3}), web.Kind.Title)
			web.ExpectHandedBack()
		}
	})

	It("restarted at a gate that outlasts the deadline, nothing changes, and Kiln's copy still leads back", Slow, func() {
		workloads, releases := everyKindAtAGate(oneThenGate)
		before := make([]api.BatchReleaseStatus, len(releases))
		for i, r := range releases {
			r.Steer(`strategy: {deadline: 1s}`)
			before[i] = r.Await("the gate", func(s api.BatchReleaseStatus) bool { return s.WaitingFor != nil && s.Targets[0].Old == 2 })
		}
		statuses := func() (now []api.BatchReleaseStatus) {
			for _, r := range Here().Releases() {
				now = append(now, r.Status)
			}
			return now
		}
		Consistently(statuses, 1500*time.Millisecond, 500*time.Millisecond).Should(BeComparableTo(before))
		Here().Operator().Restart()
		Consistently(statuses, 3*time.Second, 500*time.Millisecond).Should(BeComparableTo(before))

		By("what is asked for while it is down is done when it returns")
		Here().Operator().Kill()
		for _, r := range releases {
			r.Steer(`strategy: {deadline: 10m}`)
			r.Delete()
		}
		if Here().HasPolicies() {
			for _, web := range workloads {
				want := Counts{V1: 3, V2: 1}
				if web.Kind.PerNode() || web.Kind.Kind == "StatefulSet" {
					web.AllowExcess(1)
					want = Counts{V1: 2, V2: 2}
				}
				web.Resize(4)
				web.AwaitReady(want)
				web.Resize(3)
			}
		}
		Here().Operator().Start()
		for i, web := range workloads {
			releases[i].AwaitGone()
			web.AwaitReady(Counts{V1: 3})
			web.ExpectHandedBack()
		}
	})

	It("seeing everything late, one approval opens exactly one gate", Slow, func() {
		workloads, releases := everyKindAtAGate(`strategy: {rest: {batchSize: 1, gates: [Finish]}}`)
		proxy := Here().Operator().Proxy()
		proxy.DelayWatches(2 * time.Second)
		for _, r := range releases {
			r.Approve(1)
		}
		for _, r := range releases {
			r.AwaitGate(2, api.GateFinish)
		}
		Consistently(Here().Releases, 3*time.Second, 500*time.Millisecond).Should(HaveEach(HaveField("Status.BegunBatches", BeEquivalentTo(2))))
		for _, web := range workloads {
			Expect(web.ReadyImages()).To(Equal(Counts{V1: 1, V2: 2}), web.Kind.Title)
		}
	})
})

var _ = Describe("Breaking the glass with the operator running", func() {
	for _, kind := range Kinds {
		It("ends a "+kind.Title+"'s release, and moves no pod", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(3))
			r := web.Release(V2, oneThenGate)
			r.AwaitGate(1, api.GateFinish)
			before := web.PodUIDs()
			web.SetHold(api.HoldOff)
			Expect(r.AwaitResult(api.ResultCanceled).Ending.Reason).To(Equal(api.ReasonTakenOver))
			Expect(web.PodUIDs()).To(ContainElements(before))
			openByHand(web)
			web.AwaitReady(Counts{V2: 3})
		})
	}
})
