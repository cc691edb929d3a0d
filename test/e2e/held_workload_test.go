package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/record"

	. "github.com/kiln-operator/kiln/test/harness"
)

var _ = Describe("A workload that is held with no release", Label("policy"), func() {
	stopAfterOne := func(web *Workload) {
		GinkgoHelper()
		r := web.Release(V2, oneThenGate)
		r.AwaitGate(1, api.GateFinish)
		r.Cancel(api.CancelStop)
		r.AwaitResult(api.ResultCanceled)
	}

	// Until the operator has seen the new pods go, the hold keeps their places open.
	shrinkToZero := func(web *Workload) {
		GinkgoHelper()
		web.Resize(0)
		web.AwaitImages(Counts{})
		Eventually(web.Traces, Patience, policyPoll).ShouldNot(ContainElement(MatchRegexp(api.LabelPin + "=[1-9]|" + api.AnnotationPartition + "=")))
	}

	for title, create := range map[string]func() *Workload{
		"Deployment": func() *Workload { return Deployment.Create("web", Size(3)) },
		"Recreate Deployment": func() *Workload {
			return Deployment.Create("web", Size(3), Tweak(`spec: {strategy: {type: Recreate}}`))
		},
		"CloneSet": func() *Workload { return CloneSet.Create("web", Size(3)) },
	} {
		It("gets stable pods when it grows, from zero too: "+title, func() {
			web := create()
			stopAfterOne(web)
			web.Resize(5)
			web.AwaitReady(Counts{V1: 4, V2: 1})
			shrinkToZero(web)
			web.Resize(2)
			web.AwaitReady(Counts{V1: 2})
			Expect(web.Get().Hold()).To(Equal(api.HoldHeld))
		})
	}

	for _, kind := range []Kind{StatefulSet, AdvancedStatefulSet} {
		It("comes back from zero with stable pods: "+kind.Title, kind.Labels(), func() {
			web := kind.Create("web", Size(3))
			stopAfterOne(web)
			shrinkToZero(web)
			web.Resize(4)
			web.AwaitReady(Counts{V1: 4})
		})
	}

	It("is cleaned up after a release that was forced away, unless another cluster's has it", OwnOperator, func() {
		const atTraffic = `batches: [{replicas: 1, gates: [Traffic]}]`
		left := []*Workload{Deployment.Create("web", Size(3)), CloneSet.Create("api", Size(3)), StatefulSet.Create("db", Size(3))}
		taken, remote := Deployment.Create("taken", Size(3)), Deployment.Create("remote", Size(3))
		releases := []*Release{taken.Release(V2, `strategy: {style: Canary, `+atTraffic+`}`)}
		for _, w := range append(left, remote) {
			releases = append(releases, w.Release(V2, `strategy: {`+atTraffic+`}`))
		}
		for _, r := range releases {
			r.AwaitGate(1, api.GateTraffic)
		}
		operator := Here().Operator()
		operator.Restart("--selector=nobody=true")
		remote.PatchAs(api.FieldManager, `metadata: {labels: {kiln.dev/remote: "true"}}`)
		taken.SetHold(api.HoldOff)
		for _, r := range releases {
			Here().Kubectl("patch", "br", r.Name, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
			r.Delete()
		}

		for _, w := range left {
			awaitHoldState(w, api.HoldHeld)
			w.AwaitReady(Counts{V1: 3})
			Expect(w.Traces()).NotTo(ContainElement(ContainSubstring("gate object")))
		}
		taken.AwaitImages(Counts{V1: 3})
		Eventually(taken.Traces, Patience, policyPoll).ShouldNot(ContainElement(MatchRegexp("gate object|canary|" + api.LabelPin)))
		Expect(taken.Get().Hold()).To(Equal(api.HoldOff))
		Expect(remote.Get().Labels).To(HaveKey(api.LabelRelease))
		Expect(remote.Pods()).To(ContainElement(Satisfy(WaitsForTraffic)))
	})

	It("stays held if a person holds it while it is idle", func() {
		web := Deployment.Create("web", Size(1))
		web.SetHold(api.HoldHeld)
		Eventually(savedTemplatesOf, Patience, policyPoll).WithArguments(web).Should(HaveLen(1))
		web.Apply(Image(V2))
		web.Resize(2)
		web.AwaitReady(Counts{V1: 2})
	})

	It("can go back to the template that it had when a person labelled it watching, with no pod or history left", func() {
		web := Deployment.Create("web", Size(1), Tweak(`spec: {revisionHistoryLimit: 0}`))
		web.SetHold(api.HoldWatching)
		Eventually(savedTemplatesOf, Patience, policyPoll).WithArguments(web).Should(HaveLen(1))
		web.Resize(0)
		web.AwaitImages(Counts{})
		web.Apply(Image(V2))
		Eventually(Here().Kubectl, Patience, policyPoll).WithArguments("get", "replicasets", "-o", "name").Should(BeEmpty())
		web.Resize(2)
		web.AwaitReady(Counts{V1: 2})

		web.Apply(Image(V1))
		web.Await("the hold to end", func(now *record.Workload) bool { return now.Hold() == api.HoldWatching })
		web.ExpectHandedBack(api.LabelHold + "=watching")
	})
})
