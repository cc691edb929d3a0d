package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// budget gives a workload a disruption budget, and waits until its controller has looked at it.
func budget(w *Workload, name, spec string) {
	GinkgoHelper()
	Here().Apply(fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %s}}, %s}}`, name, w.Name, spec))
	Eventually(Here().Kubectl).WithArguments("get", "pdb", name, "-o", "jsonpath={.status.conditions}").ShouldNot(BeEmpty())
}

var _ = Describe("A disruption budget", func() {
	onDelete := Tweak(`spec: {updateStrategy: {type: OnDelete}}`)
	for _, c := range []struct {
		kind    Kind
		options []Option
	}{{StatefulSet, nil}, {AdvancedStatefulSet, nil}, {DaemonSet, nil}, {CloneSet, []Option{onDelete}}} {
		It("does not keep the only pod of a "+c.kind.Title+" from going back, or from being fixed", mainFor(c.kind == StatefulSet), func() {
			db := c.kind.Create("db", append(c.options, Size(1))...)
			budget(db, "one", `maxUnavailable: 1`)
			db.Release(CrashImage, `strategy: {onFailure: Rollback}`).AwaitResult(api.ResultRolledBack)
			Expect(db.ReadyImages()).To(Equal(Counts{V1: 1}))

			db.Release(CrashImage, ``).AwaitWaiting(api.ReasonFailure)
			db.Release(V3, ``).AwaitResult(api.ResultSucceeded)
			db.ExpectHandedBack()
		})
	}

	It("that allows fewer pods to wait for traffic than maxUnavailable does makes the sample smaller", func() {
		agent := DaemonSet.Create("agent", Size(4), MaxUnavailable(3))
		budget(agent, "few", `minAvailable: 3`)
		r := agent.Release(V2, `strategy: {batches: [{replicas: 3, gates: [Traffic]}]}`)
		r.AwaitGate(1, api.GateTraffic)
		agent.AwaitImages(Counts{V1: 3, V2: 1})
		r.Steer(`approved: {batch: 1}`)
		r.AwaitResult(api.ResultSucceeded)
	})

	It("or two of them, do not keep a crashing pod", Slow, func() {
		db := StatefulSet.Create("db", Size(2))
		budget(db, "one", `minAvailable: 2`)
		budget(db, "two", `minAvailable: 2`)
		db.Release(CrashImage, policyReverted).AwaitResult(api.ResultRolledBack)
		Expect(db.ReadyImages()).To(Equal(Counts{V1: 2}))
	})

	It("that Kubernetes cannot work out for a DaemonSet is worked out by Kiln", Label("main"), func() {
		agent := DaemonSet.Create("agent", Size(4), MaxUnavailable(3))
		budget(agent, "few", `maxUnavailable: 0`)
		r := agent.Release(UnreadyImage, ``)
		r.AwaitMessage("few needs 4 healthy pods and has 4")
		budget(agent, "few", `minAvailable: 75%`)
		r.AwaitMessage("few needs 3 healthy pods and has 3")
		agent.AwaitImages(Counts{V1: 3, UnreadyImage: 1})
		r.Cancel(api.CancelRollback)
		r.AwaitResult(api.ResultRolledBack)

		budget(agent, "few", `maxUnavailable: 1`)
		agent.Release(V2, ``).AwaitResult(api.ResultSucceeded)
	})
})

var _ = Describe("A Parallel StatefulSet whose broken pod is slow to end", func() {
	It("makes the pods that it loses meanwhile on the stable template", Slow, Label("older"), func() {
		db := StatefulSet.Create("db", Size(4), MaxUnavailable(1))
		pods := db.Pods()
		takePodDown(db, pods[0])
		Here().Kubectl("patch", "pod", pods[0].Name, "-p", `{"metadata": {"finalizers": ["example.com/slow"]}}`)
		stable := db.Get().Status.CurrentRevision
		r := db.Release(V2, oneThenGate)
		db.Await("the repair", func(w *record.Workload) bool { return w.Status.CurrentRevision != stable })
		db.Await("the repair to be suspended", func(w *record.Workload) bool { return w.Status.CurrentRevision == stable })

		Here().Excuse(pods[1], pods[2])
		Here().Kubectl("delete", "pod", pods[1].Name, pods[2].Name, "--force")
		db.AwaitImages(Counts{V1: 3})
		Here().Kubectl("patch", "pod", pods[0].Name, "-p", `{"metadata": {"finalizers": null}}`)
		r.AwaitGate(1, api.GateFinish)
		Expect(db.Images()).To(Equal(Counts{V1: 3, V2: 1}))
	})
})
