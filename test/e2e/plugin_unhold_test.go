package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli"
	. "github.com/kiln-operator/kiln/test/harness"
)

// pluginUnholdsAll stops the operator with every kind and style at a gate, and frees them from the client.
func pluginUnholdsAll(c *Cluster) {
	type held struct {
		workload *Workload
		release  *Release
		gate     api.Gate
	}
	var all []held
	add := func(kind Kind, style api.Style) {
		h := held{workload: kind.Create(fmt.Sprint("web", len(all)), Size(2), In(c)), gate: api.GateTraffic}
		if kind.InPlace {
			h.gate = api.GateFinish
		}
		h.release = c.Release(fmt.Sprintf(`strategy: {style: %s, batches: [{replicas: 1, gates: [%s]}]}`, style, h.gate), h.workload.To(V2))
		all = append(all, h)
	}
	for _, kind := range Kinds {
		add(kind, api.StyleRolling)
	}
	add(Deployment, api.StyleSurge)
	add(Deployment, api.StyleCanary)
	add(CloneSet, api.StyleSurge)
	for _, h := range all {
		h.release.AwaitGate(1, h.gate)
	}

	c.Operator().Kill()
	templates := make([]string, len(all))
	for i, h := range all {
		// A canary has the new template, and its Deployment still the old one.
		if templates[i] = V2; h.release.Get().Spec.Strategy.Style == api.StyleCanary {
			templates[i] = V1
		}
		Expect(pluginExits(0, pluginLaunch(pluginCommand(c, "unhold %s", h.workload.Ref())))).To(
			ContainSubstring("takes every pod to its template: app=" + templates[i]))
	}
	for i, h := range all {
		h.workload.AwaitReady(Counts{templates[i]: 2})
		h.workload.ExpectHandedBack("kiln.dev/hold=off")
	}
	c.Operator().Start()
	for _, h := range all {
		Expect(h.release.AwaitResult(api.ResultCanceled).Ending.Reason).To(Equal(api.ReasonTakenOver))
		h.workload.ExpectHandedBack("kiln.dev/hold=off")
	}
}

var _ = Describe("The plugin", Label("plugin"), func() {
	It("unholds every kind in mid-release with the operator down", OwnOperator, Slow, func() { pluginUnholdsAll(Here()) })

	It("unholds every kind on Kubernetes 1.34 with the webhook down, and outlasts the API server", Slow, func() {
		c := NewCluster(Options{Emulate: "1.34"})
		pluginUnholdsAll(c)

		r := c.Release(oneThenGate, CloneSet.Create("web", Size(2), In(c)).To(V2))
		session := pluginLaunch(pluginCommand(c, "wait %s --to-end %s", r.Name, pluginUser(c, "view")))
		Eventually(session, Patience).Should(gbytes.Say("Awaiting approval"))
		// A starting API server would refuse the operator too, which the harness takes for a missing right.
		c.Operator().Stop()
		start, err := c.Sandbox.StopAPIServer()
		Expect(err).NotTo(HaveOccurred())
		Eventually(session, Patience).Should(gbytes.Say("does not answer"))
		Expect(start(c.Ctx)).To(Succeed())
		c.Operator().Start()
		r.Cancel(api.CancelStop)
		pluginExits(cli.ExitFailed, session)
	})

	It("unholds a DaemonSet for a user who may not watch the nodes", Slow, func() {
		agent := DaemonSet.Create("agent", Size(2))
		r := agent.Release(V2, oneThenGate)
		r.AwaitGate(1, api.GateFinish)
		session := pluginStart("unhold daemonset/agent %s", pluginUser(Here(), "edit"))
		pluginExits(0, session)
		Expect(session.Err).To(gbytes.Say("left for the operator"))
		r.AwaitResult(api.ResultCanceled)
		agent.AwaitReady(Counts{V2: 2})
		agent.ExpectHandedBack("kiln.dev/hold=off")
	})

	It("asks on a terminal before it unholds, with the operator running", func() {
		web := Deployment.Create("web")
		Expect(pluginRun(0, "unhold deploy/web")).To(ContainSubstring("is not held; nothing was changed"))
		web.ExpectHandedBack()
		r := web.Release(V2, oneThenGate)
		r.AwaitGate(1, api.GateFinish)

		declined := pluginOnTerminal(pluginCommand(Here(), "unhold %s", r.Name))
		declined.answer(`(?s)app=app:2.*3 of its 4 pods.*\[y/N\]`, "\n")
		declined.exits(1)
		Expect(web.Get().Labels).To(HaveKeyWithValue(api.LabelHold, string(api.HoldHeld)))

		pluginOnTerminal(pluginCommand(Here(), "unhold %s --yes", r.Name)).exits(0)
		r.AwaitResult(api.ResultCanceled)
		web.AwaitReady(Counts{V2: 4})
		web.ExpectHandedBack("kiln.dev/hold=off")
		Expect(pluginRun(0, "unhold deploy/web -o json")).To(ContainSubstring(`"app": "app:2"`))
		Expect(pluginRun(1, "start deploy/web --image app=%s", V3)).To(ContainSubstring("taken over by hand"))
	})
})
