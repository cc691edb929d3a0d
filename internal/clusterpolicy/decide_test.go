package clusterpolicy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/clusterpolicy"
)

// world has the cluster policy prod, the namespaces a and b that it selects, and test, which it does not.
type world struct {
	Gomega
	crp  *api.ClusterReleasePolicy
	seen clusterpolicy.Observation
	now  time.Time
}

func newWorld(t *testing.T) *world {
	prod, now := map[string]string{"env": "prod"}, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	return &world{Gomega: NewWithT(t), now: now,
		crp: &api.ClusterReleasePolicy{
			ObjectMeta: metav1.ObjectMeta{Name: "prod", UID: "u", Generation: 1},
			Spec:       api.ClusterReleasePolicySpec{ClassName: "standard", NamespaceSelector: api.Selector{MatchLabels: map[string]api.LabelValue{"env": "prod"}}},
		},
		seen: clusterpolicy.Observation{
			Class: class.Class{Name: "standard"}, Since: now, Policies: map[string]*api.ReleasePolicy{},
			Namespaces: map[string]map[string]string{"a": prod, "b": prod, "test": nil},
		},
	}
}

func (w *world) decide() clusterpolicy.Decision {
	d := clusterpolicy.Decide(w.crp, w.seen, w.now)
	w.crp.Status = d.Status
	return d
}

// settle creates the policies, each with one idle workload.
func (w *world) settle() *world {
	for _, rp := range w.decide().Create {
		w.seen.Policies[rp.Namespace] = rp
		w.report(rp.Namespace, `conditions: [{type: Ready, status: "True"}]`)
	}
	return w
}

func (w *world) report(namespace, status string) {
	w.seen.Policies[namespace].Status = api.ReleasePolicyStatus{Watched: 1, Class: &api.PolicyClass{Name: "standard"}}
	w.Expect(yaml.UnmarshalStrict([]byte("{"+status+"}"), &w.seen.Policies[namespace].Status)).To(Succeed())
}

// conditions lists those that are true after a pass, as TYPE/REASON.
func (w *world) conditions() (found []string) {
	for _, c := range w.decide().Status.Conditions {
		if c.Status == metav1.ConditionTrue {
			found = append(found, c.Type+"/"+c.Reason)
		}
	}
	return found
}

func TestItKeepsAPolicyInEachMatchingNamespace(t *testing.T) {
	w := newWorld(t)
	w.Expect(w.conditions()).To(ConsistOf("Reconciling/Arming"))
	w.Expect(w.settle().conditions()).To(ConsistOf("Ready/Watching"))
	w.Expect(w.seen.Policies).To(And(HaveLen(2), HaveEach(And(HaveField("Name", "cluster-prod"), HaveField("ManagedBy()", "prod"), HaveField("Required()", false)))))
	w.Expect(w.decide()).To(And(HaveField("Create", BeEmpty()), HaveField("Update", BeEmpty()), HaveField("Status.Message", "Watching 2 workloads in 2 namespaces")))

	w.seen.Namespaces["b"], w.seen.Namespaces["test"] = nil, w.seen.Namespaces["a"]
	w.Expect(w.decide()).To(And(HaveField("Create", ConsistOf(HaveField("Namespace", "test"))), HaveField("Delete", ConsistOf(HaveField("Namespace", "b")))))
}

func TestItUndoesAllEditsButThoseThatAreTheNamespaces(t *testing.T) {
	w := newWorld(t).settle()
	rp := w.seen.Policies["a"]
	rp.Spec.Suspend, rp.Spec.SyncToken = true, "2"
	w.Expect(w.decide().Update).To(BeEmpty())

	want := rp.DeepCopy()
	rp.Spec.ClassName, rp.Spec.Revert, rp.Spec.Strategy.Deadline, rp.Labels = "lax", api.RevertFast, "1s", nil
	rp.Annotations = map[string]string{api.AnnotationWithoutKruise: "true"}
	want.Annotations = map[string]string{}
	w.Expect(w.decide().Update).To(ConsistOf(want))

	// A restore drops the owner.
	*rp = *want.DeepCopy()
	rp.OwnerReferences = nil
	w.Expect(w.decide().Update).To(ConsistOf(want))
}

func TestItCopiesTheLabelsOfItsShardButNoneThatAToolPrunesBy(t *testing.T) {
	w := newWorld(t)
	w.crp.Spec.Required = true
	w.crp.Labels = map[string]string{"team": "platform", "app.kubernetes.io/instance": "blue", "app.kubernetes.io/managed-by": "Helm"}
	w.seen.Shard, _ = labels.SelectorFromSet(labels.Set{"app.kubernetes.io/instance": "blue"}).Requirements()
	w.Expect(w.decide().Create[0].Labels).To(Equal(map[string]string{
		"team": "platform", "app.kubernetes.io/instance": "blue", api.LabelClusterPolicy: "prod", api.LabelRequired: "true",
	}))
}

func TestItLeavesSomeoneElsesPolicyOfThatNameAlone(t *testing.T) {
	w := newWorld(t).settle()
	for _, namespace := range []string{"a", "test"} {
		w.seen.Policies[namespace] = &api.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "cluster-prod"}}
	}
	w.Expect(w.conditions()).To(ConsistOf("Stalled/Conflict"))
	w.Expect(w.decide()).To(And(HaveField("Update", BeEmpty()), HaveField("Delete", BeEmpty()), HaveField("Status.Message", HavePrefix("In namespace a:"))))
}

func TestItIsReadyUnlessAWorkloadIsLeftUnprotected(t *testing.T) {
	const stalled = `conditions: [{type: Stalled, status: "True"}], `
	for _, c := range []struct {
		status     string
		required   bool
		counts     [3]int32
		conditions []string
	}{
		{`workloads: [{state: Releasing}]`, false, [3]int32{1, 0, 0}, []string{"Ready/Watching"}},
		{`conditions: [{type: Waiting, status: "True"}]`, false, [3]int32{0, 1, 0}, []string{"Ready/Watching"}},
		{stalled + `workloads: [{state: Rejected}]`, true, [3]int32{0, 0, 1}, []string{"Ready/Watching"}},
		{stalled + `workloads: [{state: TakenOver}]`, false, [3]int32{0, 0, 1}, []string{"Ready/Watching"}},
		{stalled + `workloads: [{state: TakenOver}]`, true, [3]int32{0, 0, 1}, []string{"Stalled/TakenOver"}},
		{stalled + `workloads: [{state: Rejected}, {state: Unprotected}]`, false, [3]int32{0, 0, 1}, []string{"Stalled/Unprotected"}},
		{`workloads: [{state: Arming}]`, false, [3]int32{}, []string{"Reconciling/Arming"}},
		{`conditions: [{type: Misconfigured, status: "True", reason: InvalidStrategy}]`, false, [3]int32{}, []string{"Ready/Watching", "Misconfigured/InvalidStrategy"}},
	} {
		w := newWorld(t)
		w.crp.Spec.Required = c.required
		w.settle().report("b", c.status)
		w.Expect(w.conditions()).To(ConsistOf(c.conditions), c.status)
		s := w.crp.Status
		w.Expect([3]int32{s.Releasing, s.Waiting, s.Stalled}).To(Equal(c.counts), c.status)
	}
}

func TestWhatMayOnlyBeLateStallsItAfterAMinute(t *testing.T) {
	for reason, spoil := range map[string]func(*world){
		"MissingDependency":          func(w *world) { w.seen.Class.Missing = true },
		"Unprotected by a finalizer": func(w *world) { w.seen.Policies["b"].DeletionTimestamp = &metav1.Time{Time: w.now} },
		"Unprotected by a quota": func(w *world) {
			delete(w.seen.Policies, "b")
			w.seen.Failures = map[string]clusterpolicy.Failure{"b": {Cause: "exceeded quota", Since: w.now}}
		},
	} {
		w := newWorld(t).settle()
		spoil(w)
		reason, _, _ = strings.Cut(reason, " ")
		w.Expect(w.conditions()).To(ConsistOf("Reconciling/" + reason))
		w.now = w.decide().Wake
		w.Expect(w.now.Sub(w.seen.Since)).To(Equal(time.Minute))
		w.Expect(w.conditions()).To(ConsistOf("Stalled/" + reason))
	}
}

func TestItListsTheMostSeriousNamespacesFirst(t *testing.T) {
	w := newWorld(t)
	for i := range 60 {
		w.seen.Namespaces[fmt.Sprint("team-", i)] = w.seen.Namespaces["a"]
	}
	for namespace := range w.settle().seen.Policies {
		w.report(namespace, `workloads: [{state: Releasing}]`)
	}
	w.report("team-9", `conditions: [{type: Stalled, status: "True"}], summary: {state: Rejected}, message: why`)
	s := w.decide().Status
	w.Expect(s.Policies).To(HaveLen(api.MaxListedNamespaces))
	w.Expect(s.Policies[0]).To(Equal(api.ManagedPolicyStatus{Namespace: "team-9", State: "Rejected", Message: "why"}))
	w.Expect(s.Releasing).To(BeEquivalentTo(61))
}
