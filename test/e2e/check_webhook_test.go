package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	hook "github.com/kiln-operator/kiln/api/webhook/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/receiver"
)

// awaitEndChecks waits until a finished release's End checks have settled, and returns them.
func awaitEndChecks(r *Release) (checks []api.CheckStatus) {
	GinkgoHelper()
	Eventually(func() []api.CheckStatus {
		checks = r.Status().EndChecks
		return checks
	}, Patience, "100ms").Should(HaveEach(HaveField("Result", Not(Equal(api.CheckRunning)))))
	return checks
}

var _ = Describe("A webhook check", func() {
	var server *checkServer
	var web *Workload
	BeforeEach(func() { server, web = startCheckServer(), Deployment.Create("web", oneAtATime(Deployment)...) })

	It("is asked once at each point, in order, and told of the batch", Label("main"), func() {
		service := exposeWorkload(web)
		server.answer("smoke", receiver.Hang)
		r := web.Release(V2, fmt.Sprintf(`strategy: {batches: [{replicas: 1}], checks: [%s, %s, %s, %s, %s]}`,
			server.check("end", "End", ""), server.check("finish", "Finish", "batches: [2],"), server.check("bake", "Bake", ""),
			server.check("smoke", "Smoke", "batches: [1], failureLimit: 1, interval: 10ms,"), server.check("start", "Start", "")))
		server.awaitRequests("smoke", 1)
		service.await(Counts{V1: 2}, Counts{V2: 1})
		pod := web.PodsOn(V2)[0]
		server.answer("smoke", nil)
		server.CloseClientConnections()
		status := r.AwaitResult(api.ResultSucceeded)
		Expect(awaitEndChecks(r)).To(ConsistOf(HaveField("Result", api.CheckPassed)))

		var story []string
		for _, request := range server.requests("") {
			line := fmt.Sprintf("%s %s, %d pods", request.Check.At, request.Release.Result, len(request.Targets[0].Pods))
			if request.Batch != nil {
				line = fmt.Sprintf("%s %d/%d, %d pods of %d", request.Check.At, request.Batch.Number, request.Batch.Total, len(request.Targets[0].Pods), request.Targets[0].Due)
			}
			story = append(story, line)
		}
		Expect(story).To(Equal([]string{
			"Start 1/2, 0 pods of 1", "Smoke 1/2, 1 pods of 1", "Smoke 1/2, 1 pods of 1", "Bake 1/2, 1 pods of 1",
			"Start 2/2, 0 pods of 3", "Bake 2/2, 2 pods of 3", "Finish 2/2, 2 pods of 3", "End Succeeded, 0 pods",
		}))
		Expect(server.keys("")).To(HaveLen(7), "only the repeat shares a key")
		Expect(server.requests("smoke")[0].Targets).To(Equal([]hook.Target{{
			Group: "apps", Kind: "Deployment", Name: "web", Size: 3, Due: 1,
			StableRevision: status.Targets[0].StableRevision, NewRevision: status.Targets[0].NewRevision,
			PodRevision: pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], Pods: []hook.Pod{{Name: pod.Name, IP: pod.Status.PodIP, Node: pod.Spec.NodeName}},
		}}))
	})

	DescribeTable("fails the batch and says why, and a retry asks afresh",
		func(at string, pods Counts) {
			server.answer("verify", checkReply(hook.StatusError, "the ledger is off"))
			r := web.Release(V2, fmt.Sprintf(`strategy: {batches: [{replicas: 1}], checks: [%s]}`, server.check("verify", at, "batches: [1],")))
			status := r.AwaitWaiting(api.ReasonFailure)
			Expect(status.Message).To(And(ContainSubstring("check verify"), ContainSubstring("the ledger is off")))
			Expect(status.Batch().Reason).To(Equal(api.ReasonCheckFailed))
			web.AwaitImages(pods)
			if at == "Smoke" {
				Expect(podsHeldFromTraffic(web)).To(HaveLen(1))
			}
			server.answer("verify", nil)
			r.Steer(`retries: 1`)
			r.AwaitResult(api.ResultSucceeded)
			Expect(server.keys("verify")).To(HaveLen(2))
		},
		Entry("at Start", "Start", Counts{V1: 3}),
		Entry("at Smoke", "Smoke", Counts{V1: 2, V2: 1}),
		Entry("at Bake", "Bake", Counts{V1: 2, V2: 1}),
		Entry("at Finish", "Finish", Counts{V1: 2, V2: 1}),
	)

	It("is asked throughout a bake, whose end needs a pass", func() {
		r := web.Release(V2, fmt.Sprintf(`strategy: {rest: {bake: 1h}, checks: [%s]}`, server.check("watch", "Bake", "interval: 50ms, failureLimit: 2,")))
		server.awaitRequests("watch", 3)
		server.answer("watch", checkReplyCode(http.StatusConflict))
		status := r.AwaitWaiting(api.ReasonFailure)
		Expect(status.Batch().Checks).To(ConsistOf(And(HaveField("Failures", int32(3)), HaveField("Passes", BeNumerically(">=", 2)))))
	})

	DescribeTable("that is broken",
		func(answer http.HandlerFunc, more, why string, ignored bool) {
			server.answer("verify", answer)
			r := web.Release(V2, fmt.Sprintf(`strategy: {checks: [%s]}`, server.check("verify", "Start", "interval: 50ms, "+more)))
			if ignored {
				Expect(r.AwaitResult(api.ResultSucceeded).Batches[0].Checks).
					To(ConsistOf(And(HaveField("Result", api.CheckIgnored), HaveField("Message", ContainSubstring(why)))))
				return
			}
			Expect(r.AwaitWaiting(api.ReasonFailure).Message).To(ContainSubstring(why))
			Expect(podsEverOn(web, V2)).To(BeEmpty())
		},
		Entry("fails the batch", checkReplyCode(http.StatusBadGateway), "", "502", false),
		Entry("fails it by its timeout", http.HandlerFunc(receiver.Hang), "timeout: 1s,", "within 1s", false),
		Entry("fails it rather than follow a redirect", http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP, "", "307", false),
		Entry("can be ignored", checkReplyCode(http.StatusBadGateway), "onError: Ignore,", "502", true),
		Entry("is not the same as a refusal, which cannot be ignored", checkReplyCode(http.StatusConflict), "onError: Ignore,", "409", false),
	)

	It("puts up with a few broken answers in a row, however often", func() {
		var asked atomic.Int32
		server.answer("watch", func(http.ResponseWriter, *http.Request) {
			if asked.Add(1)%4 != 0 {
				panic(http.ErrAbortHandler)
			}
		})
		r := web.Release(V2, fmt.Sprintf(`strategy: {rest: {bake: 1h}, checks: [%s]}`, server.check("watch", "Bake", "interval: 20ms,")))
		server.awaitRequests("watch", 12)
		Expect(r.Status().Batches[0].Result).To(BeEmpty())
		server.answer("watch", checkReplyCode(http.StatusBadGateway))
		status := awaitFailedBatch(r, 1, api.ReasonCheckFailed)
		Expect(status.Batch().Checks).To(ConsistOf(HaveField("ConsecutiveErrors", int32(4))))
	})

	It("makes a bake longer by the time for which no operator could ask it", OwnOperator, func() {
		operator := Here().Operator()
		r := web.Release(V2, fmt.Sprintf(`strategy: {rest: {bake: 1h}, checks: [%s]}`, server.check("watch", "Bake", "interval: 100ms,")))
		server.awaitRequests("watch", 2)
		operator.Kill()
		Consistently(r.Status, 2*time.Second).Should(HaveField("Phase", api.PhaseBaking))
		operator.Start()
		status := r.Await("unwatched time", func(s api.BatchReleaseStatus) bool { return s.Batch().Checks[0].UnwatchedSeconds > 0 })
		end := status.Batch().BakeStartTime.Add(time.Hour + time.Duration(status.Batch().Checks[0].UnwatchedSeconds)*time.Second)
		Expect(status.Message).To(ContainSubstring("is baking until " + end.UTC().Format(time.TimeOnly)))
	})

	It("does not use up its timeout while the release is paused", func() {
		server.answer("board", checkReply(hook.StatusProcessing, "in review"))
		r := web.Release(V2, fmt.Sprintf(`strategy: {checks: [%s]}`, server.check("board", "Start", "interval: 100ms,")))
		r.AwaitMessage("in review")
		r.Steer(`paused: true`)
		r.AwaitWaiting(api.ReasonPaused)
		resumed := time.Now()
		r.Steer(`paused: false`)
		status := r.Await("the check to be asked again", func(s api.BatchReleaseStatus) bool { return s.Batch().Checks[0].OpenSince != nil })
		Expect(status.Batch().Checks[0].OpenSince.Time).To(BeTemporally(">=", resumed))
	})

	DescribeTable("does not hold up a cancel",
		func(answer http.HandlerFunc, mode api.CancelMode, result api.Result) {
			server.answer("verify", answer)
			server.answer("end", answer)
			r := web.Release(V2, fmt.Sprintf(`strategy: {batches: [{replicas: 1}], checks: [%s, %s]}`,
				server.check("verify", "Smoke", "failureLimit: 10000, interval: 100ms,"), server.check("end", "End", "")))
			server.awaitRequests("verify", 1)
			r.Cancel(mode)
			Expect(r.AwaitResult(result).Batches[0].Checks).To(ConsistOf(HaveField("Passes", BeZero())))
			web.AwaitReady(Counts{V1: 3})
			server.awaitRequests("end", 1)
			Expect(server.requests("end")[0].Release.Result).To(BeEquivalentTo(result))
			Expect(r.Status().Result).To(Equal(result))
		},
		Entry("while its server hangs", http.HandlerFunc(receiver.Hang), api.CancelRollback, api.ResultRolledBack),
		Entry("while its server fails", checkReplyCode(http.StatusInternalServerError), api.CancelStop, api.ResultCanceled),
	)

	It("delays no other release while it hangs", func() {
		other, checks := Deployment.Create("other", Size(1)), ""
		for i := range 16 {
			server.answer(fmt.Sprint("hang-", i), receiver.Hang)
			checks += server.check(fmt.Sprint("hang-", i), "Start", "") + ","
		}
		hanging := web.Release(V2, `strategy: {checks: [`+checks+`]}`)
		server.awaitRequests("", 16)
		r := other.Release(V2, fmt.Sprintf(`strategy: {checks: [%s]}`, server.check("quick", "Start", "")))
		r.Await("its check to pass", func(s api.BatchReleaseStatus) bool { return s.BegunBatches == 1 })
		Expect(hanging.Status().Batches[0].Checks).To(And(HaveLen(16), HaveEach(HaveField("Asked", BeZero()))))
		r.AwaitResult(api.ResultSucceeded)
	})

	It("is one logical call through restarts, and keeps its counts", OwnOperator, func() {
		operator := Here().Operator()
		server.answer("board", receiver.Hang)
		r := web.Release(V2, fmt.Sprintf(`strategy: {batches: [{replicas: 1, gates: [Traffic], bake: 1h}], checks: [%s, %s]}`,
			server.check("board", "Start", ""), server.check("watch", "Bake", "interval: 50ms, failureLimit: 10000,")))
		server.awaitRequests("board", 1)
		operator.Kill()
		server.answer("board", nil)
		operator.Start()
		r.AwaitGate(1, api.GateTraffic)
		Expect(server.requests("board")).To(HaveLen(2))

		operator.Restart()
		server.answer("watch", checkReplyCode(http.StatusConflict))
		r.Approve(1)
		watch := func(s api.BatchReleaseStatus) api.CheckStatus {
			if i := slices.IndexFunc(s.Batch().Checks, func(c api.CheckStatus) bool { return c.Name == "watch" }); i >= 0 {
				return s.Batch().Checks[i]
			}
			return api.CheckStatus{}
		}
		r.Await("two failures", func(s api.BatchReleaseStatus) bool { return watch(s).Failures >= 2 })
		operator.Kill()
		before := r.Status()
		server.answer("watch", nil)
		operator.Start()
		after := r.Await("a pass", func(s api.BatchReleaseStatus) bool { return watch(s).Passes > 0 })
		Expect(watch(after).Failures).To(BeNumerically("~", watch(before).Failures, 1), "a write may have been under way")
		Expect(after.Batch().BakeStartTime).To(Equal(before.Batch().BakeStartTime))
		Expect(server.requests("board")).To(HaveLen(2))
		Expect(server.keys("board")).To(HaveLen(1))

		By("an operator with a list of destinations asks no other")
		operator.Restart("--check-allowed-destinations=hooks.example.com")
		r.Await("an error", func(s api.BatchReleaseStatus) bool { return watch(s).Errors > 0 })
		asked := len(server.requests("watch"))
		last := r.Await("more errors", func(s api.BatchReleaseStatus) bool { return watch(s).Errors > 3 })
		Expect(watch(last).Message).To(ContainSubstring("--check-allowed-destinations"))
		Expect(server.requests("watch")).To(HaveLen(asked))
	})
})
