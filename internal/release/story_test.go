package release_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/attribution"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/question"
	"github.com/kiln-operator/kiln/internal/release"
	"github.com/kiln-operator/kiln/internal/target"
)

var epoch = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// story runs a release through Decide in memory, and writes down what a person would see each
// time that everything has come to rest. Passes and pods take turns at random.
type story struct {
	t       *testing.T
	random  *rand.Rand
	now     time.Time
	release *api.BatchRelease
	models  []*model
	// networks has one for each model, if the release has routing.
	networks []*network
	rivals   []*api.BatchRelease
	// refusal, if set, is what vetting has against a strategy.
	refusal func(*api.Strategy) string
	classes class.Seen
	freezes []*api.ReleaseFreeze
	// verdicts has what each check says. One that is not in it hangs.
	verdicts map[string]question.Verdict
	answers  map[string]question.Answer
	// traffic, if set, gives the requests of a compare check's new and stable pods.
	traffic func(question.Subject) (fresh, stable api.RequestCounts)
	// thrifty never stores a status whose write may be put off.
	thrifty bool
	// shrunk means that a target was scaled down, which may leave more new pods than are due.
	shrunk bool
	wake   time.Time
	// since is when the operator started.
	since time.Time
	// user is who edits the spec. If it is empty, the record rule does not run.
	user  string
	lines []string
}

// newStory takes a spec whose targets' images name the revisions to go to.
func newStory(t *testing.T, seed uint64, size int32, spec string) *story {
	s := &story{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), now: epoch, release: &api.BatchRelease{}, user: "ana",
		verdicts: map[string]question.Verdict{}, answers: map[string]question.Answer{},
	}
	s.release.Name, s.release.APIVersion, s.release.Kind = "r", api.GroupVersion.String(), "BatchRelease"
	s.release.Namespace = "shop"
	s.release.Spec = api.BatchReleaseSpec{Action: api.ActionUpdate, Strategy: api.Strategy{Style: api.StyleRolling}}
	s.edit(spec)
	for i, target := range s.release.Spec.Targets {
		s.release.Spec.Targets[i].Kind = "Deployment"
		s.models = append(s.models, newModel(target.Name, size, s.now))
		if s.release.Spec.Strategy.Routing != nil {
			s.networks = append(s.networks, newNetwork(s.models[i]))
		}
	}
	return s
}

func (s *story) edit(spec string) {
	before := s.release.Spec.DeepCopy()
	if err := yaml.UnmarshalStrict([]byte(spec), &s.release.Spec); err != nil {
		s.t.Fatal(err)
	}
	s.release.Generation++
	write := attribution.Write{Generation: s.release.Generation, Time: s.now, Decisions: attribution.Decisions(before, &s.release.Spec), User: s.user}
	if len(write.Decisions) > 0 && s.user != "" {
		metav1.SetMetaDataAnnotation(&s.release.ObjectMeta, api.AnnotationDecisions, attribution.WithWrite(s.release.Annotations[api.AnnotationDecisions], write))
	}
}

func (s *story) say(format string, args ...any) {
	s.lines = append(s.lines, s.now.Format("15:04:05 ")+fmt.Sprintf(format, args...))
}

// steer edits the spec and lets things settle.
func (s *story) steer(spec string) *story {
	return s.then("spec: "+spec, func() { s.edit(spec) })
}

func (s *story) then(what string, change func()) *story {
	s.say("> %s", what)
	change()
	return s.settle()
}

// wait lets time pass, with a pass whenever Decide asked for one.
func (s *story) wait(d time.Duration) *story {
	s.say("> %s pass", d)
	end := s.now.Add(d)
	for !s.wake.IsZero() && !s.wake.After(end) {
		s.now = s.wake
		s.rest()
	}
	s.now = end
	return s.settle()
}

// down lets time pass with no operator.
func (s *story) down(d time.Duration) *story {
	return s.then(fmt.Sprintf("the operator is down for %s", d), func() { s.now = s.now.Add(d); s.since = s.now })
}

func (s *story) settle() *story {
	s.rest()
	status := s.release.Status
	where := cmp.Or(string(status.Result), string(status.Phase))
	if state := string(status.Summary.State); state != where {
		where += " (" + state + ")"
	}
	s.say("%s: %s", where, status.Message)
	for _, step := range status.Next {
		s.say("  next: %s", step.Command)
	}
	for _, m := range s.models {
		s.say("  %s", m)
	}
	for _, n := range s.networks {
		s.say("  %s", n)
	}
	return s
}

func (s *story) rest() {
	for quiet, turns := 0, 0; quiet < 2; turns++ {
		if turns > 2000 {
			s.t.Fatalf("it never comes to rest:\n%s", strings.Join(s.lines, "\n"))
		}
		if quiet++; s.turn() {
			quiet = 0
		}
	}
}

// turn is one pass and a few moves of pods. It reports whether anything changed.
func (s *story) turn() bool {
	changed := s.pass()
	for _, i := range s.random.Perm(len(s.models)) {
		for range 1 + s.random.IntN(4) {
			changed = s.models[i].move(s.now) || changed
		}
	}
	return changed
}

func (s *story) pass() bool {
	seen := release.Observation{Rivals: s.rivals, Answers: s.answers, Since: s.since, InSightSince: s.since, Classes: s.classes, Freezes: s.freezes}
	for _, m := range s.models {
		target := m.Target
		target.Pods = slices.Clone(m.Pods)
		seen.Targets = append(seen.Targets, target)
	}
	for _, n := range s.networks {
		seen.Routing = append(seen.Routing, n.observe())
	}
	if s.release.Finished() {
		seen.Targets = nil
		for i, m := range s.models {
			if m.Hold != api.HoldHeld {
				seen.Freed = append(seen.Freed, s.release.Spec.Targets[i].TargetRef)
			}
		}
	}
	before := s.release.DeepCopy()
	decision := release.Decide(s.release, seen, s.now)
	if decision.Vet {
		seen.Vetting = &release.Vetting{}
		for i, wanted := range s.release.Spec.Targets {
			seen.Vetting.Targets = append(seen.Vetting.Targets, s.vet(wanted, s.models[i]))
		}
		if s.refusal != nil {
			seen.Vetting.Refusal = s.refusal(s.release.EffectiveStrategy())
		}
		decision = release.Decide(s.release, seen, s.now)
	}
	if !equality.Semantic.DeepEqual(before, s.release) {
		s.t.Fatal("Decide changed the release")
	}
	if !s.thrifty || len(decision.Events) > 0 || !release.Cosmetic(&before.Status, &decision.Status) {
		s.store(decision.Status)
	}
	s.wake = decision.Wake
	for _, event := range decision.Events {
		s.say("    event %s: %s", event.Reason, event.Message)
	}
	changed := !equality.Semantic.DeepEqual(before.Status, s.release.Status)
	for _, q := range decision.Questions {
		if q.Check.Compare != nil && s.traffic != nil {
			s.answers[q.ID], changed = s.count(q), true
		} else if verdict, ok := s.verdicts[q.Check.Name]; ok {
			s.say("    asked %s: %s", q.Check.Name, verdict)
			s.answers[q.ID], changed = question.Answer{Verdict: verdict, Message: "it said " + string(verdict)}, true
		}
	}
	for i, m := range s.models {
		was := fmt.Sprint(m.Pods, m.Revision, m.Hold, m.LockedBy, m.Size, m.CanaryUID)
		m.obey(decision.Goals[i], s.release.Name)
		changed = changed || was != fmt.Sprint(m.Pods, m.Revision, m.Hold, m.LockedBy, m.Size, m.CanaryUID)
	}
	for i, n := range s.networks {
		changed = n.obey(decision.Routing[i], s.now) || changed
	}
	// The write of a new strategy brings the next pass.
	s.checkPromises(!equality.Semantic.DeepEqual(before.Status.Strategy, s.release.Status.Strategy))
	return changed
}

// vet says where a target would go. Every target is stable at v1, and revision 1 in its history is v0, which was released before.
func (s *story) vet(wanted api.Target, m *model) target.Revisions {
	switch {
	case wanted.Spec != nil:
		var spec struct{ Replicas int32 }
		if err := json.Unmarshal(wanted.Spec.Raw, &spec); err != nil {
			s.t.Fatal(err)
		}
		return target.Revisions{Size: spec.Replicas}
	case wanted.Revision != nil:
		return target.Revisions{Stable: "v1", New: "v0", Recent: true, Change: imageChange("v1", "v0")}
	}
	from, to := "v1", cmp.Or(string(wanted.Images["app"]), "v1")
	for _, pod := range m.Pods {
		if to == "v1" && pod.Revision != to {
			from = pod.Revision
		}
	}
	return target.Revisions{Stable: "v1", New: to, Change: imageChange(from, to)}
}

func imageChange(from, to string) *api.Change {
	if from == to {
		return nil
	}
	return &api.Change{FromRevision: from, Images: []api.ImageChange{{Container: "app", Old: "app:" + from, New: "app:" + to}}}
}

// store keeps a status as the API server would, so that nothing survives that is not in its JSON.
func (s *story) store(status api.BatchReleaseStatus) {
	raw, err := json.Marshal(status)
	s.release.Status = api.BatchReleaseStatus{}
	if err != nil || json.Unmarshal(raw, &s.release.Status) != nil {
		s.t.Fatalf("the status cannot be stored: %v", err)
	}
}

func (s *story) checkPromises(copied bool) {
	status := s.release.Status
	on := func(kind string) bool { return meta.IsStatusConditionTrue(status.Conditions, kind) }
	want := kstatus.InProgressStatus
	switch batch := status.Batch(); {
	case s.release.DeletionTimestamp != nil:
		want = kstatus.TerminatingStatus
	case status.Result == api.ResultSucceeded:
		want = kstatus.CurrentStatus
	case status.Result != "", strings.Contains(status.Message, " blocked for "), on(api.ConditionWaiting) && (status.Ending != nil && !s.release.Spec.Paused && status.Freeze == nil || batch != nil && batch.Result == api.BatchFailed):
		want = kstatus.FailedStatus
	}
	var object unstructured.Unstructured
	raw, err := json.Marshal(s.release)
	if err != nil || object.UnmarshalJSON(raw) != nil {
		s.t.Fatalf("the release cannot be encoded: %v", err)
	}
	verdict, err := kstatus.Compute(&object)
	problem := ""
	switch {
	case err != nil || verdict.Status != want:
		problem = fmt.Sprintf("kstatus says %v, not %s (%v)", verdict, want, err)
	case status.Message == "" || on(api.ConditionReconciling) && on(api.ConditionStalled):
		problem = "the status has no message, or both Reconciling and Stalled"
	case !s.release.Finished() && on(api.ConditionWaiting) != (len(status.Next) > 0):
		problem = "there must be a next step exactly while a person is awaited"
	case !s.release.Finished() && !on(api.ConditionWaiting) && s.wake.IsZero() && len(s.rivals) == 0 && !copied:
		problem = "a wait has neither a deadline nor a person"
	}
	for i, recorded := range status.Targets {
		moved := s.models[i].count(func(pod target.Pod) bool {
			return pod.Revision != "v1" && !pod.Canary && !pod.NodeDown && (s.release.Spec.Action != api.ActionRollback || pod.Revision == recorded.NewRevision)
		})
		if moved > recorded.Due && status.Ending == nil && !s.shrunk {
			problem = fmt.Sprintf("%d pods are new where %d are due", moved, recorded.Due)
		}
	}
	for i, n := range s.networks {
		if fault := n.fault(s.now, s.allowedWeight()); fault != "" {
			problem = fmt.Sprintf("%s: %s, %s", fault, s.models[i], n)
		}
	}
	if problem != "" {
		s.t.Fatalf("%s, at %q:\n%s", problem, status.Message, strings.Join(s.lines, "\n"))
	}
}
