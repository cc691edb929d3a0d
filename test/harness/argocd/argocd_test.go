package argocd_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/test/harness/argocd"
)

func load(g Gomega, kind string) *argocd.Kind {
	scripts, err := argocd.Load(kind)
	g.Expect(err).NotTo(HaveOccurred())
	return scripts
}

// object is in its second generation.
func object(g Gomega, spec, status string) []byte {
	data, err := yaml.YAMLToJSON([]byte(`{apiVersion: release.kiln.dev/v1alpha1, kind: Any,
		metadata: {name: shop, uid: u, generation: 2, resourceVersion: "7"}, spec: {` + spec + `}, status: {` + status + `}}`))
	g.Expect(err).NotTo(HaveOccurred())
	return data
}

func TestHealth(t *testing.T) {
	const seen = `observedGeneration: 2, message: why, `
	for status, want := range map[string]string{
		``:                       "Progressing",
		`observedGeneration: -1`: "Progressing",
		`observedGeneration: 1, conditions: [{type: Ready, status: "True"}]`:                       "Progressing",
		`observedGeneration: 1, conditions: [{type: Stalled, status: "True"}]`:                     "Progressing",
		seen + `conditions: [{type: Ready, status: "True"}, {type: Stalled, status: "False"}]`:     "Healthy",
		seen + `conditions: [{type: Ready, status: "False"}, {type: Reconciling, status: "True"}]`: "Progressing",
		seen + `conditions: [{type: Waiting, status: "True"}]`:                                     "Suspended",
		seen + `conditions: [{type: Waiting, status: "True"}, {type: Stalled, status: "True"}]`:    "Degraded",
	} {
		for _, kind := range []string{"BatchRelease", "ReleasePolicy", "ReleaseClass", "ClusterReleasePolicy", "ReleaseFreeze"} {
			g := NewWithT(t)
			g.Expect(load(g, kind).Health(object(g, ``, status))).To(
				And(HaveField("Status", want), HaveField("Message", Not(BeEmpty()))), "%s: %s", kind, status)
		}
	}
}

func TestHealthGivesTheCommandThatAReleaseWaitsFor(t *testing.T) {
	g := NewWithT(t)
	status := `observedGeneration: 2, message: why, conditions: [{type: Waiting, status: "True"}], next: [{verb: Approve, command: this}]`
	g.Expect(load(g, "BatchRelease").Health(object(g, ``, status))).To(HaveField("Message", "why; run: this"))
}

const (
	atGate = `observedGeneration: 2, waitingFor: {batch: 2, gate: Traffic}`
	failed = `observedGeneration: 2, batches: [{number: 1, result: Skipped}, {number: 2, result: Failed}]`
	stale  = `observedGeneration: 1, waitingFor: {batch: 2, gate: Traffic}, batches: [{number: 2, result: Failed}]`
)

func TestOfferedActions(t *testing.T) {
	g := NewWithT(t)
	for _, c := range []struct {
		spec, status string
		want         []string
	}{
		{``, ``, []string{"promote", "pause", "cancel", "stop"}},
		{``, atGate, []string{"approve", "promote", "pause", "cancel", "stop"}},
		{``, failed, []string{"promote", "pause", "retry", "skip", "cancel", "stop"}},
		{``, stale, []string{"promote", "pause", "cancel", "stop"}},
		{`paused: true, promote: true`, ``, []string{"resume", "cancel", "stop"}},
		{`paused: true`, `phase: Finalizing, ending: {result: Succeeded, reason: Released}`, []string{"promote", "resume", "cancel", "stop"}},
		{`cancel: Rollback`, failed, []string{"stop"}},
		{``, `phase: Finished, ` + failed, nil},
	} {
		g.Expect(load(g, "BatchRelease").Offered(object(g, c.spec, c.status))).To(Equal(c.want), "%v", c)
	}
	g.Expect(load(g, "ReleasePolicy").Offered(object(g, ``, `workloads: [{state: Releasing}, {state: RolledBack}]`))).To(BeEmpty())
	g.Expect(load(g, "ReleasePolicy").Offered(object(g, ``, `workloads: [{state: Rejected}, {state: Missing}]`))).To(ConsistOf("retry"))
}

func TestActions(t *testing.T) {
	g := NewWithT(t)
	for _, c := range []struct{ action, spec, status, want string }{
		{"approve", `approved: {batch: 1}`, atGate, `approved: {batch: 2, gate: Traffic}`},
		{"approve", `approved: {batch: 3}`, stale, `approved: {batch: 3}`},
		{"approve", ``, failed, ``},
		{"promote", ``, ``, `promote: true`},
		{"pause", ``, ``, `paused: true`},
		{"resume", `paused: true`, ``, ``},
		{"retry", ``, failed, `retries: 1`},
		{"retry", `retries: 1`, stale, `retries: 1`},
		{"retry", ``, atGate, ``},
		{"skip", `skip: [1]`, failed, `skip: [1, 2]`},
		{"skip", `skip: [2]`, stale, `skip: [2]`},
		{"skip", ``, atGate, ``},
		{"cancel", ``, ``, `cancel: Rollback`},
		{"cancel", `cancel: Stop`, ``, `cancel: Stop`},
		{"stop", `cancel: Rollback`, ``, `cancel: Stop`},
	} {
		var want api.BatchRelease
		g.Expect(json.Unmarshal(object(g, "action: Update, "+c.want, ``), &want)).To(Succeed())
		g.Expect(argocd.Act[struct{ Spec api.BatchReleaseSpec }](load(g, "BatchRelease"), c.action, object(g, "action: Update, "+c.spec, c.status))).To(
			HaveField("Spec", want.Spec), "%v", c)
	}
}

func TestAPolicyRetriesWithTheOperatorsStrategy(t *testing.T) {
	g := NewWithT(t)
	const strategy = `, strategy: {rest: {gates: [Start]}, batches: [{targets: [{name: db}]}, {replicas: 1}, {targets: [{name: db}, {name: web, kind: Deployment}]}],
		checks: [{name: a, batches: [1]}, {name: b, batches: [1, 3, 4]}, {name: c}]}`
	for _, scope := range []string{`targets: [{kind: StatefulSet, name: db}, {kind: Deployment, name: web}]`, `selector: {matchLabels: {a: b}}`} {
		data := object(g, scope+strategy, `workloads: [{kind: StatefulSet, name: db, state: Missing}, {kind: Deployment, name: web, state: Rejected}]`)
		var rp api.ReleasePolicy
		g.Expect(json.Unmarshal(data, &rp)).To(Succeed())
		web := api.TargetRef{Kind: "Deployment", Name: "web"}
		g.Expect(argocd.Act[[]argocd.Creation](load(g, "ReleasePolicy"), "retry", data)).To(ConsistOf(And(
			HaveField("Operation", "create"),
			HaveField("Resource.Spec.Targets", []api.Target{{TargetRef: web}}),
			HaveField("Resource.Spec.Strategy", policy.StrategyFor(&rp, []api.TargetRef{web})),
		)), scope)
	}
	_, err := argocd.Act[[]argocd.Creation](load(g, "ReleasePolicy"), "retry", object(g, ``, ``))
	g.Expect(err).To(MatchError(ContainSubstring("no workload")))
}
