package release_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/question"
)

// setClass gives the cluster the class standard.
func (s *story) setClass(strategy string) *story {
	c := class.Class{Name: "standard", Generation: s.classes.Classes["standard"].Generation + 1}
	if err := yaml.UnmarshalStrict([]byte(strategy), &c.Strategy); err != nil {
		s.t.Fatal(err)
	}
	s.classes.Classes = map[string]class.Class{c.Name: c}
	return s
}

func (s *story) requireClass(strategy string) *story {
	s.classes.Required = []class.Requirement{{Policy: "prod", ClassName: "standard"}}
	return s.setClass(strategy)
}

func (s *story) freeze(spec string) *story {
	f := &api.ReleaseFreeze{}
	f.Name, f.Spec.Reason = "holiday", "nobody is on call"
	if err := yaml.UnmarshalStrict([]byte(spec), &f.Spec); err != nil {
		s.t.Fatal(err)
	}
	return s.then("freeze "+spec, func() { s.freezes = []*api.ReleaseFreeze{f} })
}

const (
	gatedClass = `batches: [{replicas: 1, gates: [Finish]}, {replicas: 50%, bake: 5m}]`
	toRecent   = "action: Rollback\ntargets: [{name: web, revision: 1}]\n"
	atNight    = `schedule: [{cron: "0 23 * * *", duration: 1h}]`
)

var classStories = map[string]script{
	"late-and-then-edited": {4, web("v2") + `className: standard`, func(s *story) {
		s.settle().wait(11*time.Minute).then("the class is created", func() { s.setClass(gatedClass) })
		s.then("the class loses its bake", func() { s.setClass(`batches: [{replicas: 1}]`) }).steer(`approved: {batch: 1}`).wait(5 * time.Minute)
	}},
	"required": {4, web("v2") + `strategy: {batches: [{replicas: 100%, gates: [Start]}]}`, func(s *story) {
		s.requireClass(gatedClass).settle().steer(`approved: {batch: 1, gate: Start}`)
	}},
	"required-and-created-promoted": {4, web("v2") + `promote: true`, func(s *story) { s.requireClass(gatedClass).settle() }},
	"required-and-overridden": {4, web("v2") + "override: true\nstrategy: {batches: [{replicas: 100%}]}", func(s *story) {
		s.requireClass(gatedClass).freeze(`{}`)
	}},
	"by-others-and-created-approved": {4, web("v2") + "className: standard\napproved: {batch: 1}", func(s *story) {
		s.release.Annotations[api.AnnotationAuthor] = s.user
		s.setClass(gatedClass + "\napproval: {byOthers: true}").settle()
	}},
	"by-others-and-the-approval-hidden": {4, web("v2") + "className: standard\napproved: {batch: 9}", func(s *story) {
		s.release.Annotations = map[string]string{api.AnnotationAuthor: "ana", api.AnnotationDecisions: "1\t\tPause\tana\t"}
		s.setClass(gatedClass + "\napproval: {byOthers: true}").settle()
	}},
	"by-others-and-no-author":  {4, web("v2") + "className: standard", func(s *story) { s.setClass(gatedClass + "\napproval: {byOthers: true}").settle() }},
	"frozen-and-only-resizing": {4, `targets: [{name: web, replicas: 8}]`, func(s *story) { s.freeze(`{}`) }},
	"fast-return": {4, toRecent + "className: standard\nrevert: Fast", func(s *story) {
		s.verdicts["smoke"] = question.Pass
		s.setClass(gatedClass + "\n" + atNight + "\nchecks: [{name: smoke, at: Finish, batches: [1]}, {name: errors, at: Bake}]").freeze(`{}`)
	}},
	"fast-but-no-return":              {4, web("v2") + "revert: Fast\nstrategy: {" + gatedClass + "}", func(s *story) { s.settle() }},
	"fast-return-that-is-not-granted": {4, toRecent + "revert: Fast", func(s *story) { s.requireClass(gatedClass + "\n" + atNight).freeze(`{}`) }},
	"frozen-before-the-start": {4, web("v2") + `strategy: {` + gatedClass + `}`, func(s *story) {
		s.freeze(`until: "2030-01-02T08:00:00Z"`).wait(21 * time.Hour)
	}},
	"frozen-in-a-batch": {4, web("v2") + `strategy: {batches: [{replicas: 2}], onFailure: Rollback}`, func(s *story) {
		s.models[0].stalled = true
		s.settle().wait(9*time.Minute).freeze(`{}`).wait(48*time.Hour).then("the freeze is deleted", func() { s.freezes, s.models[0].stalled = nil, false })
	}},
	"frozen-and-canceled": {4, web("v2") + `strategy: {` + gatedClass + `}`, func(s *story) {
		s.settle().freeze(`{}`).steer(`approved: {batch: 1}`).steer(`cancel: Rollback`)
	}},
	"frozen-and-crashing": {4, web("v2") + `strategy: {onFailure: Rollback, ` + gatedClass + `}`, func(s *story) {
		s.settle().freeze(`{}`).then("a new pod crashes", func() { s.models[0].crash("web-5") })
	}},
	"frozen-by-a-window-that-comes": {4, web("v2") + `strategy: {rest: {batchSize: 2, bake: 2h}}`, func(s *story) {
		s.freeze(`windows: [{cron: "0 13 * * *", duration: 2h}, {cron: "0 14 * * *", duration: 2h}]`).wait(3 * time.Hour).wait(4 * time.Hour)
	}},
	"frozen-with-a-fix-behind": {4, web("v2") + `strategy: {` + gatedClass + `}`, func(s *story) {
		fix := &api.BatchRelease{Spec: api.BatchReleaseSpec{Action: api.ActionUpdate, Targets: s.release.Spec.Targets}}
		fix.Name, fix.Status.Freeze = "fix", &api.ActiveFreeze{Name: "holiday"}
		fix.Status.Conditions = []metav1.Condition{{Type: api.ConditionWaiting, Status: metav1.ConditionTrue, Reason: api.ReasonFrozen}}
		s.settle().freeze(`{}`).steer(`approved: {batch: 1}`).then("a fix is applied, and is frozen", func() { s.rivals = append(s.rivals, fix) })
		s.then("the freeze is deleted", func() { s.freezes = nil })
		s.then("the fix sees that", func() { fix.Status = api.BatchReleaseStatus{Phase: api.PhaseInitializing} })
	}},
	"frozen-and-out-of-reach": {4, web("v2") + `strategy: {` + gatedClass + `}`, func(s *story) { s.freeze(`{}`).reach(false).wait(time.Hour) }},
	"sound-only-with-its-class": {4, web("v2") + `className: standard`, func(s *story) {
		s.refusal = func(strategy *api.Strategy) string {
			return map[bool]string{true: "it has no batches"}[len(strategy.Batches) == 0]
		}
		s.setClass(gatedClass).settle()
	}},
	"unsound-with-its-class-too": {4, web("v2") + `className: standard`, func(s *story) {
		s.refusal = func(*api.Strategy) string { return "it does not exist" }
		s.setClass(gatedClass).settle()
	}},
	"missing-and-overridden": {4, web("v2") + "className: standard\noverride: true\nstrategy: {batches: [{replicas: 100%}]}", func(s *story) { s.settle() }},
	"deleted-with-its-policy-in-a-rollback": {4, web("v2") + "deletionPolicy: Stop\nstrategy: {" + gatedClass + "}", func(s *story) {
		s.settle().then("pods stop moving", func() { s.models[0].stalled = true }).steer(`cancel: Rollback`)
		s.release.Annotations[api.AnnotationRevisions] = "v2"
		s.then("the release is deleted", func() { s.release.Spec.Cancel, s.release.DeletionTimestamp = "", &metav1.Time{Time: s.now} })
		s.then("pods move again", func() { s.models[0].stalled = false })
	}},
	"promoted-while-frozen": {4, web("v2") + `strategy: {` + gatedClass + `}`, func(s *story) { s.settle().freeze(`{}`).steer(`promote: true`) }},
	"promoted-before-the-freeze": {4, web("v2") + `strategy: {` + gatedClass + `}`, func(s *story) {
		s.settle().steer(`{paused: true, promote: true}`).freeze(`{}`).steer(`paused: false`).steer(`override: true`)
	}},
}

func TestClassesAndFreezes(t *testing.T) { compareTranscripts(t, "testdata/classes", classStories) }
