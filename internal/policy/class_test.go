package policy_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/policy"
)

func standard(strategy string) class.Class {
	return class.Class{Name: "standard", Strategy: parse[api.Strategy](strategy)}
}

func TestAReleaseGetsTheNameOfTheClassAndNoCopy(t *testing.T) {
	g, w := NewWithT(t), newWorld(`className: standard, revert: Fast, strategy: {deadline: 1m}`, "web")
	w.seen.Class = standard(`batches: [{replicas: 1}], notify: [{name: chat, secretName: hook}]`)
	r := w.release("v2", "web")
	g.Expect(r.Spec).To(And(HaveField("ClassName", "standard"), HaveField("Revert", api.RevertFast), HaveField("Strategy", api.Strategy{Deadline: "1m"})))
	g.Expect(w.policy.Status.Class).To(Equal(&api.PolicyClass{Name: "standard", Strategy: w.seen.Class.Strategy}))
}

func TestAClassThatCannotBeUsedHoldsEveryChangeButTheWayBack(t *testing.T) {
	for want, c := range map[string]class.Class{
		"Stalled/MissingDependency":     {Name: "standard", Missing: true},
		"Stalled/InvalidStrategy":       {Name: "standard", Invalid: "a bad URL"},
		"Misconfigured/InvalidStrategy": standard(`checks: [{name: a}]`),
	} {
		g, w := NewWithT(t), newWorld(`className: standard, strategy: {checks: [{name: a}]}`, "web")
		w.seen.Class, w.seen.Since = c, w.now
		w.apply("web", "v2")
		g.Expect(w.settle()).To(BeEmpty())
		g.Expect(w.conditions()).To(ContainElement(want))
		g.Expect(w.policy.Status.Message).To(And(HavePrefix("Changes are held and not released"), ContainSubstring("ReleaseClass standard")))
		w.apply("web", "v1")
		g.Expect(w.settle()).To(HaveLen(1))
	}
}

func TestARefusedReleaseIsTriedAgainWhenTheClassChanges(t *testing.T) {
	g, w := NewWithT(t), newWorld(`className: standard`, "web")
	w.seen.Class = standard(`style: Canary`)
	w.finish(w.release("v2", "web"), api.ResultFailed, api.ReasonRefused)
	g.Expect(w.settle()).To(BeEmpty())
	w.seen.Class = standard(`style: Surge`)
	g.Expect(w.settle()).To(HaveLen(1))
}

func TestASuspendedPolicyStartsNothing(t *testing.T) {
	g, w := NewWithT(t), newWorld(`suspend: true`, "web")
	w.settle()
	g.Expect(w.conditions()).To(ConsistOf("Ready/Watching"))
	g.Expect(w.policy.Status.Summary.State).To(Equal("Suspended"))
	w.apply("web", "v2")
	g.Expect(w.settle()).To(BeEmpty())
	g.Expect(w.conditions()).To(ConsistOf("Waiting/Suspended"))
	g.Expect(w.policy.Status.Message).To(ContainSubstring(`kubectl patch releasepolicy shop --type=merge -p '{"spec":{"suspend":null}}'`))
	w.policy.Spec.Suspend = false
	g.Expect(w.settle()).To(HaveLen(1))
}

func managed(required bool, age time.Duration) *api.ReleasePolicy {
	rp := &api.ReleasePolicy{Spec: api.ReleasePolicySpec{Selector: &api.Selector{}}, ObjectMeta: metav1.ObjectMeta{
		Name: api.ManagedPolicyPrefix + "prod", Labels: map[string]string{api.LabelClusterPolicy: "prod"}, CreationTimestamp: metav1.NewTime(start.Add(-age)),
	}}
	if required {
		rp.Labels[api.LabelRequired] = "true"
	}
	return rp
}

func TestATeamsPolicyWinsUnlessTheClusterPolicyIsRequired(t *testing.T) {
	g, w := NewWithT(t), newWorld(``, "web")
	w.rivals = []*api.ReleasePolicy{managed(false, time.Hour)}
	w.get("web").Labels[api.LabelPolicy] = "cluster-prod"
	g.Expect(w.decide().Goals).To(ConsistOf(policy.Goal{Ref: ref("web"), Policy: "shop"}))
	w.watch("web")
	g.Expect(w.decide().Status.Message).To(Equal("Watching deployment/web"))

	// The same, as the other sees it.
	w.policy, w.rivals[0] = w.rivals[0], w.policy
	g.Expect(w.decide()).To(And(HaveField("Goals", BeEmpty()), HaveField("Status.Workloads", BeEmpty()), HaveField("Status.Watched", BeZero())))
	w.policy = managed(true, 0)
	g.Expect(w.decide().Goals).To(ConsistOf(policy.Goal{Ref: ref("web"), Policy: "cluster-prod"}))

	w.policy, w.rivals[0] = w.rivals[0], w.policy
	g.Expect(w.decide().Status.Message).To(ContainSubstring("belongs to ClusterReleasePolicy prod, which is required"))
	g.Expect(w.conditions()).To(ConsistOf("Stalled/Conflict"))
}

func TestACopyOfAManagedPolicyIsATeamsOwn(t *testing.T) {
	original, copied := managed(false, time.Hour), managed(true, 0)
	copied.Name = "mine"
	NewWithT(t).Expect(policy.OwnerAmong([]*api.ReleasePolicy{original, copied}, ref("web"), nil)).To(And(Equal(copied), HaveField("Required()", false)))
}

func TestASelectorLeavesKruiseOutIfItsAuthorHasNoRightsOnThat(t *testing.T) {
	g, w := NewWithT(t), newWorld(`selector: {}`, "web")
	g.Expect(w.decide().Status.OnlyBuiltInKinds).To(BeTrue())
	w.workloads = append(w.workloads, &policy.Workload{Ref: api.TargetRef{Kind: "CloneSet", Name: "api"}, UID: "api"})
	g.Expect(w.decide()).To(And(HaveField("Goals", HaveLen(1)), HaveField("Status.OnlyBuiltInKinds", false)))
	w.policy.Annotations = map[string]string{api.AnnotationWithoutKruise: "true"}
	g.Expect(w.decide()).To(And(HaveField("Goals", BeEmpty()), HaveField("Status.Message", HavePrefix("cloneset/api is not watched"))))
	g.Expect(w.conditions()).To(ConsistOf("Stalled/Unprotected"))
}

func TestAReturnDoesNotJoinAFrozenRelease(t *testing.T) {
	w := newWorld(``, "web", "db")
	w.release("v2", "web").Status.Freeze = &api.ActiveFreeze{Name: "holiday"}
	w.apply("db", "v0")
	w.get("db").Template.Previous = true
	NewWithT(t).Expect(w.settle()).To(ConsistOf(HaveField("Spec.Targets", ConsistOf(HaveField("Name", "db")))))
}

func TestAWorkloadWithoutAServiceTakesNoRoutingFromTheClass(t *testing.T) {
	g, w := NewWithT(t), newWorld(`className: standard, strategy: {routing: {}}`, "web", "worker")
	w.policy.Spec.Targets[0].Service, w.seen.Class = "web", standard(`routing: {}, batches: [{weight: 10}]`)
	seen := class.Seen{Classes: map[string]class.Class{"standard": w.seen.Class}}
	request := class.RequestOf(w.release("v2", "worker"), class.Forward, false)
	g.Expect(class.Resolve(request, seen)).To(HaveField("Strategy.Routing", BeNil()))
	seen.Required = []class.Requirement{{Policy: "prod", ClassName: "standard"}}
	g.Expect(class.Resolve(request, seen)).To(HaveField("Strategy.Routing", Not(BeNil())))
}
