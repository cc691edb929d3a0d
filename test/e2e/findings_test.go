package e2e_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/operator"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/proxy"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// failEvictions keeps a restart that goes by an extra pod from getting past that pod.
func failEvictions(request *http.Request) proxy.Fault {
	if strings.HasSuffix(request.URL.Path, "/eviction") {
		return proxy.Fault{Status: http.StatusInternalServerError}
	}
	return proxy.Fault{}
}

// Each of these is something that make soak came upon, with the chance taken out.
var _ = Describe("As the soak found", func() {
	It("a gate that opens while its target cannot be seen starts the deadline", OwnOperator, func() {
		web := Deployment.Create("web", Size(2))
		faults := Here().Operator().Proxy()
		r := web.Release(V2, `strategy: {batches: [{replicas: 1, gates: [Start]}]}`)
		r.AwaitGate(1, api.GateStart)
		faults.SetRule(func(request *http.Request) proxy.Fault {
			if strings.HasSuffix(request.URL.Path, "/pods") {
				return proxy.Fault{Status: http.StatusInternalServerError}
			}
			return proxy.Fault{}
		})
		faults.CutWatches()
		r.AwaitMessage("unreachable")
		r.Approve(1)
		r.Await("a deadline", func(s api.BatchReleaseStatus) bool { return s.Progress != nil })
		for _, event := range Here().History() {
			if seen, ok := event.Object.(*api.BatchRelease); ok && strings.Contains(seen.Status.Message, "unreachable") {
				Expect(seen.Status.Progress != nil || meta.IsStatusConditionTrue(seen.Status.Conditions, api.ConditionWaiting)).
					To(BeTrue(), "a deadline or a person for: %s", seen.Status.Message)
			}
		}
		faults.SetRule(nil)
		r.AwaitResult(api.ResultSucceeded)
	})

	It("a release that is stopped ends without a target that it cannot write, which is let go afterwards", OwnOperator, func() {
		web, shop := Deployment.Create("web", Size(2)), StatefulSet.Create("shop", Size(2))
		faults := Here().Operator().Proxy()
		r := Here().Release(oneThenGate, web.To(V2), shop.To(V2))
		r.AwaitGate(1, api.GateFinish)
		faults.SetRule(func(request *http.Request) proxy.Fault {
			if request.Method == http.MethodPatch && strings.HasSuffix(request.URL.Path, "/statefulsets/shop") {
				return proxy.Fault{Status: http.StatusInternalServerError}
			}
			return proxy.Fault{}
		})
		r.Steer(`{cancel: Stop, strategy: {deadline: 1s}}`)
		Expect(r.AwaitResult(api.ResultCanceled).Message).To(And(
			ContainSubstring("deployment/web stays held"), ContainSubstring("statefulset/shop stays held")))
		Expect(shop.Get().Labels).To(HaveKey(api.LabelRelease))
		faults.SetRule(nil)
		awaitHoldState(shop, api.HoldHeld)
	})

	It("no pod of a DaemonSet is evicted onto an edit that the operator's watch has not shown yet", OwnOperator, func() {
		agent := DaemonSet.Create("agent", Size(2))
		before := agent.PodUIDs()
		faults := Here().Operator().Proxy()
		r := Here().Release(`{action: Restart, strategy: {batches: [{replicas: 1, gates: [Start]}]}}`, agent.Target())
		freshFrom := r.AwaitGate(1, api.GateStart).Targets[0].FreshFrom.Time
		Eventually(time.Now, Patience).Should(BeTemporally(">", freshFrom), "a Restart waits for this before it begins")
		// The edit lands while the batch's start is being recorded, and so after the pass has looked.
		edit := sync.OnceFunc(func() {
			defer GinkgoRecover()
			agent.Apply(Image(V2))
		})
		faults.SetRule(func(request *http.Request) proxy.Fault {
			if request.Method == http.MethodPut && strings.HasSuffix(request.URL.Path, r.Name+"/status") {
				edit()
			}
			return proxy.Fault{}
		})
		r.Approve(1)
		Expect(r.AwaitResult(api.ResultSuperseded).Ending.Reason).To(Equal(api.ReasonTemplateEdited))
		Expect(agent.PodUIDs()).To(Equal(before))
	})

	It("a Deployment goes on after it is resized to just the size that its only set has", OwnOperator, func() {
		web, manager := Deployment.Create("web", Size(2), MaxSurge(1), MaxUnavailable(0)), Here().Operator()
		faults := manager.Proxy()
		faults.SetRule(failEvictions)
		r := Here().Release(`action: Restart`, web.Target())
		web.AwaitReady(Counts{V1: 3})
		manager.Kill()
		web.Resize(4)
		web.AwaitReady(Counts{V1: 5})
		web.Resize(5)
		faults.SetRule(nil)
		manager.Start()
		r.AwaitResult(api.ResultSucceeded)
		web.AwaitReady(Counts{V1: 5})
		web.ExpectHandedBack()
	})

	It("a Restart that is paused withdraws its extra pod, which restarts nothing", OwnOperator, func() {
		web := Deployment.Create("web", Size(2), MaxSurge(1), MaxUnavailable(0))
		faults, named := Here().Operator().Proxy(), web.Pods()[0]
		faults.SetRule(failEvictions)
		r := Here().Release(`{action: Restart, strategy: {rest: {gates: [Start]}}}`, targetWithPods(web, named))
		r.AwaitGate(1, api.GateStart)
		web.Resize(3)
		web.AwaitReady(Counts{V1: 3})
		r.Approve(1)
		web.AwaitReady(Counts{V1: 4})
		r.Steer(`paused: true`)
		web.AwaitReady(Counts{V1: 3})
		faults.SetRule(nil)
		r.Steer(`paused: false`)
		r.AwaitResult(api.ResultSucceeded)
		Expect(web.PodUIDs()).NotTo(ContainElement(named.UID))
	})

	It("a DaemonSet's release is not refused because a node leaves while it is vetted", OwnOperator, func() {
		agent := DaemonSet.Create("agent", Size(2))
		node := agent.AddNodes(1, nil)[0]
		agent.AwaitReady(Counts{V1: 3})
		// Only the node goes, which leaves the DaemonSet's spec and, for a while, its pod as they are.
		remove := sync.OnceFunc(func() {
			defer GinkgoRecover()
			Here().Kubectl("delete", "node", node)
		})
		Here().Operator().Proxy().SetRule(func(request *http.Request) proxy.Fault {
			if request.URL.Query().Has("dryRun") {
				remove()
			}
			return proxy.Fault{}
		})
		agent.Release(V2, `strategy: {batches: [{replicas: 1, gates: [Start]}]}`).AwaitGate(1, api.GateStart)
	})

	// An API server that has just started knows of no rights for a moment.
	It("a release waits out a right that is missing for a while", Serial, func() {
		c := Here()
		c.ExpectRefusals()
		web := Deployment.Create("web", Size(2))
		role := &rbacv1.ClusterRole{}
		Expect(c.Client.Get(c.Ctx, client.ObjectKey{Name: operator.ServiceAccount}, role)).To(Succeed())
		whole := role.DeepCopy().Rules
		setRules := func(rules []rbacv1.PolicyRule, mayPatch bool) {
			role.Rules = rules
			Expect(c.Client.Update(c.Ctx, role)).To(Succeed())
			Eventually(func() (bool, error) {
				review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
					User:               "system:serviceaccount:" + operator.Namespace + ":" + operator.ServiceAccount,
					ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "patch", Group: api.GroupApps, Resource: "deployments"},
				}}
				err := c.Client.Create(c.Ctx, review)
				return review.Status.Allowed, err
			}).Should(Equal(mayPatch))
		}
		DeferCleanup(setRules, whole, true)
		for i, rule := range role.Rules {
			if slices.Contains(rule.Resources, "deployments") {
				role.Rules[i].Verbs = slices.DeleteFunc(rule.Verbs, func(verb string) bool { return verb == "patch" })
			}
		}
		setRules(role.Rules, false)

		r := web.Release(V2, ``)
		Expect(r.AwaitMessage("cannot patch").Phase).To(Equal(api.PhasePending))
		setRules(whole, true)
		r.AwaitResult(api.ResultSucceeded)
	})

	It("an OnDelete StatefulSet that never got past its first pod is mended in batches", func() {
		web := StatefulSet.Create("web", Size(4), Image(CrashImage), Tweak(`spec: {updateStrategy: {type: OnDelete}}`))
		web.AllowExcess(2)
		web.Release(V2, `strategy: {batches: [{replicas: 50%}]}`).AwaitResult(api.ResultSucceeded)
		Expect(web.ReadyImages()).To(Equal(Counts{V2: 4}))
		web.ExpectHandedBack()
	})

	It("a Restart whose fresh pod is scaled away restarts another", func() {
		web := StatefulSet.Create("web", Size(2))
		first := web.PodUIDs()[0]
		r := Here().Release(`{action: Restart, strategy: {batches: [{replicas: 1, gates: [Finish]}]}}`, web.Target())
		r.AwaitGate(1, api.GateFinish)
		Expect(web.PodUIDs()).To(ContainElement(first))
		web.Resize(1)
		Eventually(web.PodUIDs).Should(And(HaveLen(1), Not(ContainElement(first))))
		r.Approve(1)
		r.AwaitResult(api.ResultSucceeded)
	})

	It("a Restart gets past a batch whose nodes have none of the named pods", func() {
		agent, staging, edge := pooledAgent(DaemonSet)
		podOn := func(node string) *corev1.Pod {
			pods := agent.Pods()
			return pods[slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node })]
		}
		named := podOn(edge[0])
		r := Here().Release(`{action: Restart, strategy: {batches: [
			{nodeSelector: {pool: staging}, gates: [Finish]}, {nodeSelector: {pool: staging}, gates: [Finish]}]}}`, targetWithPods(agent, named))
		Expect(r.AwaitGate(1, api.GateFinish).TotalBatches).To(BeEquivalentTo(3))
		// A pod that is fresh by chance does not stand in for the named one.
		Here().DeletePod(podOn(staging[0]))
		r.Approve(1)
		r.AwaitGate(2, api.GateFinish)
		Expect(agent.PodUIDs()).To(ContainElement(named.UID))
		r.Approve(2)
		r.AwaitResult(api.ResultSucceeded)
		Expect(agent.PodUIDs()).NotTo(ContainElement(named.UID))
	})

	for _, kind := range []Kind{StatefulSet, AdvancedDaemonSet} {
		It("going back takes a "+kind.Title+"'s new pod that the watch has not shown yet", OwnOperator, func() {
			web, faults := kind.Create("web", Size(3)), Here().Operator().Proxy()
			r := web.Release(V2, `strategy: {batches: [{replicas: 1, gates: [Start]}]}`)
			r.AwaitGate(1, api.GateStart)
			frozen, thaw := context.WithCancel(Here().Ctx)
			defer thaw()
			faults.SetRule(func(request *http.Request) proxy.Fault {
				if proxy.IsWatch(request) && strings.HasSuffix(request.URL.Path, "/pods") {
					<-frozen.Done()
				}
				return proxy.Fault{}
			})
			faults.CutWatches()
			r.Approve(1)
			web.AwaitReady(Counts{V1: 2, V2: 1})

			r.Cancel(api.CancelRollback)
			Expect(r.Await("the pod to be found", func(s api.BatchReleaseStatus) bool {
				return s.Phase == api.PhaseFinished || s.Phase == api.PhaseRollingBack && s.Targets[0].Updated > 0
			}).Phase).To(Equal(api.PhaseRollingBack))
			thaw()
			r.AwaitResult(api.ResultRolledBack)
			Expect(web.Images()).To(Equal(Counts{V1: 3}))
			web.ExpectHandedBack()
		})
	}

	It("a Deployment that grows with no old pod left comes back to its batch", func() {
		web := Deployment.Create("web", Size(2))
		r := web.Release(V2, `strategy: {rest: {batchSize: 2, gates: [Finish]}}`)
		r.AwaitGate(1, api.GateFinish)
		web.AllowExcess(2)
		web.Resize(4)
		web.AwaitReady(Counts{V1: 2, V2: 2})
		r.Approve(2)
		Expect(r.AwaitResult(api.ResultSucceeded).TotalBatches).To(BeEquivalentTo(2))
	})

	It("a release that does not defer traffic admits a pod that an earlier one left waiting", func() {
		agent, web := DaemonSet.Create("agent", Size(3)), Deployment.Create("web", Size(1))
		first := Here().Release(`strategy: {batches: [{replicas: 1, gates: [Traffic]}]}`, agent.To(V2), web.To(V2))
		first.AwaitGate(1, api.GateTraffic)
		web.Apply(Image(V3))
		first.AwaitResult(api.ResultSuperseded)
		Expect(agent.Pods()).To(ContainElement(Satisfy(WaitsForTraffic)))

		Here().Release(``, agent.Target()).AwaitResult(api.ResultSucceeded)
		Expect(agent.ReadyImages()).To(Equal(Counts{V2: 3}))
		agent.ExpectHandedBack()
	})

	It("a superseded release says that its target stays held, as its successor may never start", func() {
		web := Deployment.Create("web", Size(2))
		first := web.Release(V2, `strategy: {batches: [{replicas: 1, gates: [Finish]}]}`)
		first.AwaitGate(1, api.GateFinish)
		web.Release(V3, `strategy: {batches: [{replicas: 1, gates: [Start]}]}`)
		Expect(first.AwaitResult(api.ResultSuperseded).Message).To(ContainSubstring("deployment/web stays held"))
	})

	It("a release is not refused because its view of a pin is out of date", OwnOperator, func() {
		web := Deployment.Create("web", Size(2))
		faults := Here().Operator().Proxy()
		// The set is unpinned, which leaves its generation as it is, just before the release tries the pin rule on it.
		label := func(labels ...string) {
			Here().Kubectl(append([]string{"label", "replicasets", "--all"}, labels...)...)
		}
		label(api.LabelPin+"=2", api.LabelPinAt+"=2")
		unpin := sync.OnceFunc(func() {
			defer GinkgoRecover()
			label(api.LabelPin+"-", api.LabelPinAt+"-")
		})
		faults.SetRule(func(request *http.Request) proxy.Fault {
			if request.Method == http.MethodPatch && strings.Contains(request.URL.Path, Here().Namespace+"/replicasets/") {
				unpin()
			}
			return proxy.Fault{}
		})
		web.Release(V2, ``).AwaitResult(api.ResultSucceeded)
		web.ExpectHandedBack()
	})

	It("a Deployment that was stopped with every pod new grows on that template", func() {
		web := Deployment.Create("web", Size(2))
		r := web.Release(V2, `strategy: {rest: {gates: [Finish]}}`)
		r.AwaitGate(1, api.GateFinish)
		r.Cancel(api.CancelStop)
		r.AwaitResult(api.ResultCanceled)
		web.Resize(3)
		web.AwaitReady(Counts{V2: 3})
	})

	It("a CloneSet's surge goes on after a pod of an earlier batch is lost", func() {
		web := CloneSet.Create("web", Size(4), MaxSurge(1), MaxUnavailable("1%"))
		r := web.Release(V2, `strategy: {style: Surge, batches: [{replicas: 1}, {replicas: 2, gates: [Traffic]}]}`)
		r.AwaitGate(2, api.GateTraffic)
		for _, pod := range web.PodsOn(V2) {
			if !WaitsForTraffic(pod) {
				Here().DeletePod(pod)
			}
		}
		web.AwaitPods("one new pod serving and one waiting, beside three old ones", func(pods []*corev1.Pod) bool {
			counts := map[string]int{}
			for _, pod := range pods {
				counts[fmt.Sprint(pod.Spec.Containers[0].Image, " ", record.Serving(pod))]++
			}
			return maps.Equal(counts, map[string]int{V1 + " true": 3, V2 + " true": 1, V2 + " false": 1})
		})
		r.Approve(2)
		r.AwaitResult(api.ResultSucceeded)
		web.ExpectHandedBack()
	})

	It("a version that was rolled back gets no pod when all of a Deployment's sets are empty for a moment", OwnOperator, func() {
		web := Deployment.Create("web", Size(2), Image(CrashImage))
		first := web.Release(V2, `strategy: {batches: [{replicas: 1, gates: [Traffic]}]}`)
		first.AwaitGate(1, api.GateTraffic)
		first.Cancel(api.CancelRollback)
		first.AwaitResult(api.ResultRolledBack)
		rolledBack := len(Here().History())

		// The delay gives the native controller time to act between two of Kiln's writes.
		Here().Operator().Proxy().SetRule(func(request *http.Request) proxy.Fault {
			if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/replicasets") {
				return proxy.Fault{Delay: time.Second}
			}
			return proxy.Fault{}
		})
		web.Release(V3, ``).AwaitResult(api.ResultSucceeded)
		for _, event := range Here().History()[rolledBack:] {
			if set, ok := event.Object.(*appsv1.ReplicaSet); ok && set.Spec.Template.Spec.Containers[0].Image == V2 {
				Expect(*set.Spec.Replicas).To(BeZero())
			}
		}
	})

	It("a Create that is canceled while it makes its workload hands that back", OwnOperator, func() {
		web := Deployment.Define("web")
		var manifest struct{ Spec *runtime.RawExtension }
		Expect(yaml.Unmarshal([]byte(web.Manifest()), &manifest)).To(Succeed())
		faults := Here().Operator().Proxy()
		r := Here().Release(`{action: Create, paused: true}`, api.Target{TargetRef: web.Ref(), Spec: manifest.Spec})
		faults.SetRule(func(request *http.Request) proxy.Fault {
			defer GinkgoRecover()
			if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/deployments") && !request.URL.Query().Has("dryRun") {
				r.Cancel(api.CancelStop)
			}
			return proxy.Fault{}
		})
		r.Steer(`paused: false`)
		r.AwaitResult(api.ResultCanceled)
		web.ExpectHandedBack()
	})
})
