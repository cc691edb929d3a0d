package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	webhook "github.com/kiln-operator/kiln/api/webhook/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

// prepareEveryKind prepares an action on every kind that can do it, to go side by side in one release.
func prepareEveryKind(action api.Action) (ops []preparedOperation, targets []api.Target) {
	GinkgoHelper()
	able := sizedKinds
	if action == api.ActionRestart {
		able = sixKinds
	}
	for _, kind := range able {
		op := prepareOperation(kind, nameAfterKind(kind), action)
		ops, targets = append(ops, op), append(targets, op.target)
	}
	return ops, targets
}

// operationJudge is a webhook that fails its first call, passes the others, and keeps the latest.
type operationJudge struct {
	mu    sync.Mutex
	calls int
	last  webhook.Request
}

func (j *operationJudge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.last = webhook.Request{}
	if err := json.NewDecoder(r.Body).Decode(&j.last); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if j.calls++; j.calls == 1 {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"status": "Error", "message": "not this time"}`)
	}
}

func (j *operationJudge) latest() webhook.Request {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.last
}

var _ = Describe("Steering an operation on every kind:", func() {
	for _, action := range []api.Action{api.ActionRestart, api.ActionScale, api.ActionCreate} {
		It(fmt.Sprintf("a %s is smoked out of traffic, stops at a failed check, and is retried", action), Slow, func() {
			judge := &operationJudge{}
			server := httptest.NewServer(judge)
			DeferCleanup(server.Close)
			ops, targets := prepareEveryKind(action)
			r := Here().Release(fmt.Sprintf(`{action: %s, strategy: {batches: [{replicas: 25%%, gates: [Traffic]}],
				checks: [{name: judge, at: Smoke, batches: [1], webhook: {url: %q}}]}}`, action, server.URL), targets...)
			Expect(r.AwaitWaiting(api.ReasonFailure).Message).To(ContainSubstring("not this time"))
			request := judge.latest()
			Expect(request.Release.Action).To(BeEquivalentTo(action))
			for i, op := range ops {
				Expect(op.freshPods()).To(ConsistOf(Satisfy(WaitsForTraffic)), op.Name)
				Expect(request.Targets[i].Pods).To(ConsistOf(HaveField("Name", op.freshPods()[0].Name)))
			}

			r.Steer(`retries: 1`)
			r.AwaitGate(1, api.GateTraffic)
			for _, op := range ops {
				Expect(op.freshPods()).To(ConsistOf(Satisfy(WaitsForTraffic)), op.Name)
			}

			r.Approve(1)
			r.AwaitResult(api.ResultSucceeded)
			for _, op := range ops {
				op.expectPods(4, op.oldAfter(4))
				op.ExpectHandedBack()
			}
		})
	}

	DescribeTable("a cancel at a gate hands back, and Kiln then enforces nothing",
		func(action api.Action, mode api.CancelMode, gate api.Gate, result api.Result, fresh int) {
			ops, targets := prepareEveryKind(action)
			r := Here().Release(fmt.Sprintf(`{action: %s, strategy: {batches: [{replicas: 25%%, gates: [%s]}]}}`, action, gate), targets...)
			r.AwaitGate(1, gate)
			r.Cancel(mode)
			Expect(r.AwaitResult(result).Message).NotTo(ContainSubstring("held"))
			for _, op := range ops {
				op.ExpectHandedBack()
				size := fresh + op.oldAfter(fresh)
				op.AwaitReady(Counts{V1: size})
				if action != api.ActionScale {
					op.expectPods(fresh, op.oldAfter(fresh))
				}
				op.Resize(size + 1)
			}
			for _, op := range ops {
				op.AwaitReady(Counts{V1: fresh + op.oldAfter(fresh) + 1})
				Expect(op.Pods()).NotTo(ContainElement(Satisfy(WaitsForTraffic)))
			}
		},
		Entry("Restart just stops", api.ActionRestart, api.CancelRollback, api.GateFinish, api.ResultCanceled, 1),
		Entry("Restart lets a smoked pod into traffic", Slow, api.ActionRestart, api.CancelStop, api.GateTraffic, api.ResultCanceled, 1),
		Entry("Scale restores the size", api.ActionScale, api.CancelRollback, api.GateTraffic, api.ResultRolledBack, 0),
		Entry("Scale stops at its size", Slow, api.ActionScale, api.CancelStop, api.GateFinish, api.ResultCanceled, 1),
		Entry("Create keeps the workload", api.ActionCreate, api.CancelRollback, api.GateTraffic, api.ResultCanceled, 1),
	)
})
