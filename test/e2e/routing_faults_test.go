package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/gateway"
	"github.com/kiln-operator/kiln/test/harness/proxy"
	"github.com/kiln-operator/kiln/test/harness/record"
	"github.com/kiln-operator/kiln/test/harness/relay"
)

var _ = Describe("Routing", Label("routing"), func() {
	It("takes the weight from new pods that all die before it judges them, and gives it back when they recover", func() {
		web, route, g := behindGateway(Deployment, Size(2))
		r := web.Release(V2, routedBy(api.StyleSurge, `{replicas: 2, weight: 20, gates: [Finish]}`))
		r.AwaitGate(1, api.GateFinish)
		g.ExpectNoFailure()
		pods := web.PodsOn(V2)
		for _, pod := range pods {
			Here().SetBehavior(pod, simulator.Unready)
		}
		Eventually(g.Send).WithArguments("/").Should(Equal(onNew(0)))
		Expect(g.Failures()).NotTo(ContainElement(HaveField("What", Not(ContainSubstring("sends to web-kiln-new")))))
		g.Forgive()
		Expect(r.Status().Batches).NotTo(ContainElement(HaveField("Result", api.BatchFailed)))

		Here().SetBehavior(pods[0], simulator.AsImage)
		Eventually(g.Send).WithArguments("/").Should(Equal(onNew(20)))
		r.Cancel(api.CancelRollback)
		r.AwaitResult(api.ResultRolledBack)
		expectGivenBack(route)
	})

	It("returns requests no faster than stable pods, when it is canceled with most of them gone", Slow, func() {
		web, route, _ := behindGateway(Deployment, Size(5), Image(SlowImage), MaxUnavailable(0), MaxSurge(1))
		r := web.Release(V2, routedBy(api.StyleSurge, `{weight: 80}, {weight: 100, gates: [Start]}`))
		r.AwaitGate(2, api.GateStart)
		web.AwaitReady(Counts{SlowImage: 1, V2: 4})
		r.Cancel(api.CancelRollback)
		r.AwaitResult(api.ResultRolledBack)
		Expect(web.ReadyImages()).To(Equal(Counts{SlowImage: 5}))
		expectGivenBack(route)

		var network record.Network
		for _, event := range Here().History() {
			network.Apply(event)
			if changed, ok := event.Object.(*record.Route); ok {
				if weight, split := weightOf(changed); split {
					Expect(100-weight).To(BeNumerically("<=", 20*len(network.Selected("web-kiln-stable"))), "the stable pods' share at version %d", event.Version)
				}
			}
		}
		Expect(weightsSoFar()).To(And(ContainElement(80), WithTransform(func(all []int) int { return all[len(all)-1] }, BeZero())))
	})

	It("starts a third version at batch 1 under a policy, and sends nothing to the pods that it removes", Slow, func() {
		const v4 = "app:4"
		web, route, g := behindGateway(Deployment)
		guardedBy(routedBy(api.StyleSurge, `{weight: 1, gates: [Finish]}, `+halfThenGate), web)
		var names []string
		deploy := func(image string) *Release {
			GinkgoHelper()
			web.Apply(Image(image))
			r := Here().AwaitRelease("the release of "+image, func(r *api.BatchRelease) bool { return !slices.Contains(names, r.Name) })
			names = append(names, r.Name)
			r.AwaitGate(1, api.GateFinish)
			Expect(g.Send("/")).To(Equal(gateway.Shares{V1: 99, image: 1}))
			Expect(web.ReadyImages()).To(Equal(Counts{V1: 4, image: 1}))
			return r
		}
		deploy(V2)
		r := deploy(V3)
		history := Here().History()
		removal := slices.IndexFunc(history, func(e record.Event) bool {
			pod, ok := e.Object.(*corev1.Pod)
			return ok && pod.Spec.Containers[0].Image == V2 && pod.DeletionTimestamp != nil
		})
		answered, _ := gateway.Replay(history, usualLag, history[removal].Time).Send(httptest.NewRequest(http.MethodGet, "/", nil))
		Expect(answered).To(Equal(onNew(0)), "where requests went as the second version's pod was removed")

		By("superseding a version that has half of the requests")
		r.Approve(1)
		r.AwaitGate(2, api.GateFinish)
		r = deploy(v4)
		r.Approve(3)
		r.AwaitResult(api.ResultSucceeded)
		Expect(g.Send("/")).To(Equal(gateway.Shares{v4: 100}))
		expectGivenBack(route)
	})

	DescribeTable("keeps no stable pod out of traffic that is added while the routes are prepared", func(kind Kind) {
		web, _, g := behindGateway(kind, Size(2))
		g.Say(gateway.Silence)
		r := web.Release(V2, routedBy(api.StyleSurge, `{replicas: 1, gates: [Traffic]}`))
		r.AwaitMessage("Gateway " + GatewayName)
		web.Resize(4)
		web.AwaitReady(Counts{V1: 4})
		g.Say(gateway.Accept)
		r.AwaitGate(1, api.GateTraffic)
		Expect(web.ReadyImages()).To(Equal(Counts{V1: 4}))
		r.Approve(1)
		r.AwaitResult(api.ResultSucceeded)
	}, Entry("for a Deployment", Deployment), Entry("for a CloneSet", Slow, CloneSet))

	It("starts no pod until the gateway accepts the route, and names the gateway and its reason", Slow, func() {
		web, route, g := behindGateway(Deployment, Size(2))
		g.Say(gateway.Silence)
		r := web.Release(V2, routedBy(api.StyleSurge, `{weight: 10, gates: [Finish]}, `+halfThenGate))
		Expect(r.AwaitMessage("Gateway " + GatewayName).Message).To(ContainSubstring("HTTPRoute web"))
		g.Say("NotAllowedByListeners")
		Expect(r.AwaitMessage("NotAllowedByListeners").Message).To(ContainSubstring("Gateway " + GatewayName))
		Consistently(web.Images, 2*time.Second).Should(Equal(Counts{V1: 2}))
		g.Say(gateway.Accept)
		r.AwaitGate(1, api.GateFinish)

		By("falling silent in mid-release, when the status is of an earlier generation")
		g.Say(gateway.Silence)
		r.Approve(1)
		r.AwaitMessage("Gateway " + GatewayName)
		Consistently(r.Status, 2*time.Second).Should(HaveField("WaitingFor", BeNil()))
		r.Cancel(api.CancelRollback)
		Eventually(g.Send).WithArguments("/").Should(Equal(onNew(0)))
		g.Say(gateway.Accept)
		r.AwaitResult(api.ResultRolledBack)
		expectGivenBack(route)
	})

	It("outlasts the deletion of the route, of its own Services, of the user's, and of the release", Slow, func() {
		web, route, g := behindGateway(Deployment, Size(2))
		r := web.Release(V2, routedBy(api.StyleSurge, `{weight: 10, gates: [Finish]}`))
		r.AwaitGate(1, api.GateFinish)

		Expect(Here().Client.Delete(Here().Ctx, route.object())).To(Succeed())
		Eventually(g.Send).WithArguments("/").Should(HaveKey(gateway.NoBackend))
		route.apply()
		Eventually(g.Send).WithArguments("/").Should(Equal(onNew(10)))
		g.ExpectNoFailure()

		Here().DeleteService("web-kiln-stable")
		Here().DeleteService("web-kiln-new")
		Eventually(kilnServices).WithArguments(Here()).Should(HaveLen(2))
		Here().DeleteService("web")
		Eventually(g.Send).WithArguments("/").Should(Equal(onNew(10)))
		createService(Here(), "web", "selector: {app: web}")
		g.Forgive()

		r.Delete()
		r.AwaitGone()
		Expect(web.ReadyImages()).To(Equal(Counts{V1: 2}))
		expectGivenBack(route)
	})

	It("keeps the last stable pod when an autoscaler shrinks the size, and waits out a budget when it is stopped", Slow, func() {
		web, route, g := behindGateway(Deployment, Size(5))
		r := web.Release(V2, routedBy(api.StyleRolling, `{replicas: 2, gates: [Finish]}`))
		r.AwaitGate(1, api.GateFinish)
		web.Resize(2)
		web.AwaitReady(Counts{V1: 1, V2: 1})
		Expect(g.Send("/")).To(Equal(onNew(40)))
		r.Approve(1)
		r.AwaitResult(api.ResultSucceeded)
		Expect(web.ReadyImages()).To(Equal(Counts{V2: 2}))
		expectGivenBack(route)

		db := withService(StatefulSet, "db", Size(2))
		route = applyRoute(Here(), api.KindHTTPRoute, "db", `{matches: [{path: {value: /db}}], backendRefs: [{name: db, port: 80}]}`)
		r = db.Release(V2, routedBy(api.StyleRolling, `{weight: 1, gates: [Finish]}`))
		r.AwaitGate(1, api.GateFinish)
		budget(db, "none", `maxUnavailable: 0`)
		r.Cancel(api.CancelStop)
		r.AwaitMessage("budget")
		Expect(g.Send("/db")).To(Equal(onNew(0)))
		Here().Kubectl("delete", "pdb", "none")
		r.AwaitResult(api.ResultCanceled)
		db.AwaitReady(Counts{V1: 2})
		expectGivenBack(route)
	})

	It("clears, before the next release, the split that one left when it was stopped with its cluster out of reach", Slow, func() {
		web, route, g := behindGateway(Deployment, Size(2))
		way := selfAsEast()
		r := Here().Release(`strategy: {style: Surge, deadline: 5s, routing: {settle: 1s}, batches: [`+halfThenGate+`]}`, inCluster("east", web.To(V2)))
		r.AwaitGate(1, api.GateFinish)
		way.Set(relay.Dropping)
		r.AwaitMessage("@east is unreachable")
		r.Cancel(api.CancelStop)
		r.AwaitResult(api.ResultCanceled)
		Expect(g.Send("/")).To(Equal(onNew(50)))

		way.Set(relay.Open)
		Here().Release(``, inCluster("east", web.To(V3))).AwaitResult(api.ResultSucceeded)
		Eventually(g.Send).WithArguments("/").Should(Equal(gateway.Shares{V3: 100}))
		expectGivenBack(route)
	})

	It("goes back and forward with an operator that is killed after each write to a route or a Service", OwnOperator, Slow, func() {
		web, route, g := behindGateway(Deployment, Size(2))
		operator := Here().Operator()
		var dead atomic.Bool
		operator.Proxy().SetRule(func(request *http.Request) proxy.Fault {
			path := request.URL.Path
			if request.Method == http.MethodGet || proxy.IsDryRun(request) {
				return proxy.Fault{}
			}
			if (strings.Contains(path, "/services") || strings.Contains(path, "/httproutes")) && !dead.Swap(true) {
				return proxy.Fault{Status: http.StatusInternalServerError, Performed: true}
			}
			if dead.Load() {
				return proxy.Fault{Status: http.StatusInternalServerError}
			}
			return proxy.Fault{}
		})
		deaths := 0
		await := func(r *Release, done func(api.BatchReleaseStatus) bool) {
			GinkgoHelper()
			Eventually(func() bool {
				if dead.Load() {
					operator.Kill()
					deaths++
					dead.Store(false)
					operator.Start()
				}
				return done(r.Status())
			}).Should(BeTrue())
		}

		r := web.Release(V2, routedBy(api.StyleSurge, halfThenGate))
		await(r, func(s api.BatchReleaseStatus) bool { return s.WaitingFor != nil })
		Expect(g.Send("/")).To(Equal(onNew(50)))
		r.Cancel(api.CancelRollback)
		await(r, func(s api.BatchReleaseStatus) bool { return s.Result == api.ResultRolledBack })
		expectGivenBack(route)
		await(web.Release(V2, routedBy(api.StyleSurge, `{weight: 100}`)), func(s api.BatchReleaseStatus) bool { return s.Result == api.ResultSucceeded })
		expectGivenBack(route)
		Expect(deaths).To(BeNumerically(">=", 14), "each release creates and deletes two Services, and writes the route at least three times")
	})
})
