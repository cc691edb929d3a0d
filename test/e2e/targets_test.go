package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// oneOfEachKind creates six workloads, and the targets that give them an image.
func oneOfEachKind(image string, options ...Option) (all []*Workload, targets []api.Target) {
	GinkgoHelper()
	for _, kind := range sixKinds {
		w := kind.Create(nameAfterKind(kind), options...)
		all, targets = append(all, w), append(targets, w.To(image))
	}
	return all, targets
}

// mostStartingAtOnce is the most pods of an image that a workload has had not yet ready.
func mostStartingAtOnce(w *Workload, image string) (most int) {
	GinkgoHelper()
	starting := map[types.UID]bool{}
	for _, event := range w.Cluster.History() {
		if pod, ok := event.Object.(*corev1.Pod); ok && pod.Labels["app"] == w.Name && pod.Spec.Containers[0].Image == image {
			if starting[pod.UID] = true; event.Deleted || !record.Live(pod) || record.Serving(pod) {
				delete(starting, pod.UID)
			}
			most = max(most, len(starting))
		}
	}
	return most
}

// templateChanges lists the changes of the namespace's workloads' images, in order, as "name image".
func templateChanges() (changes []string) {
	GinkgoHelper()
	images := map[types.UID]string{}
	for _, event := range Here().History() {
		if w, ok := event.Object.(*record.Workload); ok {
			image := w.Spec.Template.Spec.Containers[0].Image
			if before, seen := images[w.UID]; seen && before != image {
				changes = append(changes, w.Name+" "+image)
			}
			images[w.UID] = image
		}
	}
	return changes
}

var _ = Describe("Several targets", func() {
	It("of all six kinds go together", Label("main"), func() {
		all, targets := oneOfEachKind(V2, Size(2))
		r := Here().Release(`strategy: {batches: [{replicas: 50%, gates: [Finish]}]}`, targets...)
		Expect(r.AwaitGate(1, api.GateFinish).Summary.Updated).To(Equal("6/12"))
		for _, w := range all {
			Expect(w.ReadyImages()).To(Equal(Counts{V1: 1, V2: 1}), w.Name)
		}
		r.Approve(1)
		Expect(r.AwaitResult(api.ResultSucceeded).Message).To(Equal("Released 12 pods in 2 batches"))
		for _, w := range all {
			Expect(w.ReadyImages()).To(Equal(Counts{V2: 2}), w.Name)
			w.ExpectHandedBack()
		}
	})

	It("go in order, each with its own count and window", Slow, func() {
		db, backend, web := StatefulSet.Create("db", Size(2)), CloneSet.Create("api", MaxUnavailable(4)), Deployment.Create("web", MaxSurge(4))
		r := Here().Release(`strategy: {batches: [
			{targets: [{name: db}], gates: [Finish]},
			{replicas: 3, targets: [{name: api, replicas: 2, maxInFlight: 1}, {name: web}], gates: [Finish]}]}`,
			web.To(SlowImage), backend.To(SlowImage), db.To(V2))
		r.AwaitGate(1, api.GateFinish)
		Expect([]Counts{db.Images(), backend.Images(), web.Images()}).To(Equal([]Counts{{V2: 2}, {V1: 4}, {V1: 4}}))
		r.Approve(1)
		r.AwaitGate(2, api.GateFinish)
		Expect([]Counts{backend.Images(), web.Images()}).To(Equal([]Counts{{V1: 2, SlowImage: 2}, {V1: 1, SlowImage: 3}}))
		Expect(mostStartingAtOnce(backend, SlowImage)).To(Equal(1))
		Expect(mostStartingAtOnce(web, SlowImage)).To(BeNumerically(">", 1))
		r.Approve(2)
		Expect(r.AwaitResult(api.ResultSucceeded).TotalBatches).To(BeEquivalentTo(3))
	})

	It("that come later get no new pod before their batch, even one that they add or replace", Slow, func() {
		first := Deployment.Create("first", Size(1))
		later, targets := oneOfEachKind(V2, Size(1))
		r := Here().Release(`strategy: {batches: [{targets: [{name: first}], gates: [Finish]}]}`, append(targets, first.To(V2))...)
		r.AwaitGate(1, api.GateFinish)
		for _, w := range later {
			Here().DeletePod(w.Pods()[0])
			w.Resize(2)
		}
		for _, w := range later {
			w.AwaitReady(Counts{V1: 2})
		}
		r.Approve(1)
		r.AwaitResult(api.ResultSucceeded)
		for _, w := range later {
			Expect(w.ReadyImages()).To(Equal(Counts{V2: 2}), w.Name)
		}
	})

	It("stop at api when it fails, and web never moves", Label("main"), func() {
		backend, web := Deployment.Create("api", Size(2)), Deployment.Create("web", Size(2))
		before := web.PodUIDs()
		r := Here().Release(`strategy: {batches: [{targets: [{name: api}]}, {targets: [{name: web}]}]}`, backend.To(CrashImage), web.To(V2))
		Expect(r.AwaitWaiting(api.ReasonFailure).Message).To(ContainSubstring("pod api-"))
		r.Cancel(api.CancelRollback)
		r.AwaitResult(api.ResultRolledBack)
		Expect(templateChanges()).To(Equal([]string{"api " + CrashImage, "api " + V1}))
		Expect(web.PodUIDs()).To(Equal(before))
		Expect(podsEverMade(web)).To(Equal(2))
		backend.ExpectHandedBack()
		web.ExpectHandedBack()
	})

	It("all go back when the last fails, the last first", func() {
		db, agent, web := StatefulSet.Create("db", Size(2)), DaemonSet.Create("agent", Size(2)), CloneSet.Create("web", Size(2))
		Here().Release(`strategy: {onFailure: Rollback, batches: [{targets: [{name: db}]}, {targets: [{name: agent}]}]}`,
			agent.To(V2), web.To(CrashImage), db.To(V2)).AwaitResult(api.ResultRolledBack)
		Expect(templateChanges()).To(Equal([]string{"db " + V2, "agent " + V2, "web " + CrashImage, "web " + V1, "agent " + V1, "db " + V1}))
		for _, w := range []*Workload{db, agent, web} {
			Expect(w.ReadyImages()).To(Equal(Counts{V1: 2}), w.Name)
			w.ExpectHandedBack()
		}
	})

	It("go back when one of them is deleted", func() {
		backend, web := CloneSet.Create("api", Size(2)), Deployment.Create("web", Size(2))
		r := Here().Release(`strategy: {onFailure: Rollback, batches: [{replicas: 1, gates: [Finish]}]}`, backend.To(V2), web.To(V2))
		r.AwaitGate(1, api.GateFinish)
		web.Delete()
		Expect(r.AwaitResult(api.ResultFailed).Message).To(ContainSubstring("deployment/web was deleted"))
		Expect(backend.ReadyImages()).To(Equal(Counts{V1: 2}))
		backend.ExpectHandedBack()
	})

	It("are all checked before any is touched", func() {
		web, db := Deployment.Create("web", Size(1)), StatefulSet.Create("db", Size(1))
		untouched := watchUntouched(web, db)
		missing, misnamed := db.To(V2), db.Target()
		missing.Name, misnamed.Images = "bd", map[string]api.Image{"sidecar": V2}
		Expect(refusalOf(Here().Release(``, web.To(V2), missing))).To(ContainSubstring("statefulset/bd: it does not exist"))
		Expect(refusalOf(Here().Release(``, web.To(V2), misnamed))).To(And(ContainSubstring("statefulset/db"), ContainSubstring("sidecar")))
		Expect(refusalOf(Here().Release(`strategy: {style: Surge}`, web.To(V2), db.To(V2)))).To(ContainSubstring("cannot do style Surge"))
		Expect(refusalOf(Here().Release(`strategy: {batches: [{replicas: 1}, {targets: [{name: cache}]}]}`, web.To(V2), db.To(V2)))).
			To(ContainSubstring(`batches[1].targets[0]: "cache" is not one of the targets`))
		untouched()
	})

	It("of one name are told apart by kind", func() {
		apart := func(app string) []Option {
			return []Option{Size(1), Tweak(`spec: {selector: {matchLabels: {app: ` + app + `}}, template: {metadata: {labels: {app: ` + app + `}}}}`)}
		}
		web, set := Deployment.Create("web", Size(1)), StatefulSet.Define("web", apart("set")...)
		set.Apply()
		Expect(refusalOf(Here().Release(`strategy: {batches: [{targets: [{name: web}]}]}`, web.To(V2), set.To(V3)))).To(ContainSubstring("add kind or cluster"))
		r := Here().Release(`strategy: {batches: [{targets: [{name: web, kind: StatefulSet}]}]}`, web.To(V2), set.To(V3))
		status := r.AwaitResult(api.ResultSucceeded)
		Expect(status.Batches).To(HaveExactElements(HaveField("Due", int32(1)), HaveField("Due", int32(2))))
		Expect(templateChanges()[0]).To(Equal("web " + V3))
	})
})

var _ = Describe("Releases with overlapping targets", func() {
	It("that want each other's targets run one after another", func() {
		a, b, c := Deployment.Create("a", Size(1)), StatefulSet.Create("b", Size(1)), CloneSet.Create("c", Size(1))
		releases := []*Release{
			Here().Release(``, a.To("app:11"), b.To("app:11")),
			Here().Release(``, b.To("app:12"), a.To("app:12")),
			Here().Release(``, b.To("app:13"), c.To("app:13")),
			Here().Release(``, c.To("app:14"), a.To("app:14")),
		}
		for _, r := range releases {
			r.AwaitResult(api.ResultSucceeded)
		}
		Expect([]Counts{a.ReadyImages(), b.ReadyImages(), c.ReadyImages()}).To(Equal([]Counts{{"app:14": 1}, {"app:13": 1}, {"app:14": 1}}))
		for _, w := range []*Workload{a, b, c} {
			w.ExpectHandedBack()
		}
	})

	It("hold nothing while they wait, and keep their place", func() {
		a, b := Deployment.Create("a", Size(2)), Deployment.Create("b", Size(2))
		untouched := watchUntouched(b)
		first := a.Release(V2, `strategy: {batches: [{replicas: 1, gates: [Finish]}]}`)
		first.AwaitGate(1, api.GateFinish)
		second := Here().Release(`action: Restart`, b.Target(), a.Target())
		second.AwaitMessage("Queued behind release " + first.Name)
		third := Here().Release(`action: Scale`, scalingOf(b, 3))
		third.AwaitMessage("Queued behind release " + second.Name)
		untouched()

		first.Approve(1)
		Expect(second.AwaitResult(api.ResultSucceeded).Message).To(Equal("Restarted 4 pods in 1 batch"))
		third.AwaitResult(api.ResultSucceeded)
		Expect([]Counts{a.ReadyImages(), b.ReadyImages()}).To(Equal([]Counts{{V2: 2}, {V1: 3}}))
	})

	It("say what a takeover of one target leaves of the other", func() {
		a, b := Deployment.Create("a", Size(2)), Deployment.Create("b", Size(2))
		first := Here().Release(`strategy: {batches: [{replicas: 1, gates: [Finish]}]}`, a.To(V2), b.To(V2))
		first.AwaitGate(1, api.GateFinish)
		a.Release(V3, ``).AwaitResult(api.ResultSucceeded)
		Expect(first.AwaitResult(api.ResultSuperseded).Message).To(ContainSubstring("deployment/b stays held"))
		Expect(b.ReadyImages()).To(Equal(Counts{V1: 1, V2: 1}))
		Here().Release(``, b.Target()).AwaitResult(api.ResultSucceeded)
		b.ExpectHandedBack()
	})
})
