package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload/patch"
	"github.com/kiln-operator/kiln/internal/workload/saved"
)

// marker stands for a write of a driver's.
type marker string

func (marker) apply(context.Context, executor) error { return nil }

// stubDriver holds by a partition, and says what it is asked to move.
type stubDriver struct{ owner types.UID }

func (stubDriver) Vet(Operation) Write                       { return nil }
func (stubDriver) CleanUp() Write                            { return marker("clean up") }
func (d stubDriver) NewPods(target.Goal) (types.UID, string) { return d.owner, "" }

func (stubDriver) Hold(goal target.Goal) map[string]string {
	if goal.Halt || goal.New == 0 {
		return nil
	}
	return map[string]string{api.AnnotationPartition: Itoa(goal.Old)}
}

func (stubDriver) Shrink(pods []Pod) (Write, []patch.Edit) {
	return marker("shrink " + podNames(pods)), []patch.Edit{patch.Set("/spec/prepared", true)}
}

func (stubDriver) Move(goal target.Goal) Write {
	text := "move"
	if goal.Halt {
		text += " halted"
	}
	if goal.Canary != nil {
		text += " canary " + Itoa(goal.Canary.Size)
	}
	return marker(text)
}

func podNames(pods []Pod) string {
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return strings.Join(names, ",")
}

func editsText(edits []patch.Edit) string {
	var words []string
	for _, e := range edits {
		name := path.Base(strings.ReplaceAll(e.Path, "~1", "/"))
		value, _ := json.Marshal(e.Value)
		switch {
		case e.Op == "remove":
			words = append(words, "-"+name)
		case e.Op == "test":
			words = append(words, name+"?")
		case name == "template":
			words = append(words, name)
		default:
			words = append(words, name+"="+strings.Trim(string(value), `"`))
		}
	}
	return strings.Join(words, " ")
}

// lines lists the writes that would make a request, in order.
func lines(write Write) (all []string) {
	line := func(needed bool, parts ...string) []string {
		if !needed {
			return nil
		}
		return []string{strings.Join(parts, " ")}
	}
	switch w := write.(type) {
	case nil:
	case InOrder:
		for _, part := range w {
			all = append(all, lines(part)...)
		}
	case Each:
		return lines(InOrder(w))
	case Described:
		return lines(w.Write)
	case marker:
		return line(true, string(w))
	case Fail:
		return line(true, "fail:", w.Err.Error())
	case editWorkload:
		return slices.Concat(line(w.dryRunFirst && len(w.edits) > 0, "dry run"), line(len(w.edits) > 0, "edit", editsText(w.edits)))
	case setTemplate:
		return slices.Concat(line(w.dryRun != nil, "dry run", editsText(w.dryRun)), line(true, "edit", editsText(w.edits)),
			line(w.dryRun != nil, "or if mutated", editsText(w.ifMutated)))
	case tryHandBack:
		return line(true, "tryHandBack")
	case Evict:
		return line(len(w) > 0, "evict", podNames(w))
	case labelPods:
		return line(len(w.pods) > 0, "label", podNames(w.pods), cmp.Or(w.release+w.batch, "none"))
	case openReadinessGates:
		return line(len(w) > 0, "let serve", podNames(w))
	case restoreOwners:
		return line(w.revision != "", "restore owners")
	case saveStable:
		notes, _ := json.Marshal(w.notes)
		return line(true, "save", w.revision, strings.NewReplacer("kiln.dev/", "", `"`, "").Replace(string(notes)))
	default:
		return line(true, strings.TrimPrefix(fmt.Sprintf("%T", w), "workload."))
	}
	return all
}

// midRelease plans for a workload of 4 pods that the release "mine" has locked and fully held, with the template v2.
func midRelease() planner {
	state := &State{
		Target: target.Target{Hold: api.HoldHeld, LockedBy: "mine", Revision: "v2", Stable: "v1", Size: 4, Synced: true},
		Object: &Object{Labels: map[string]string{api.LabelHold: string(api.HoldHeld), api.LabelRelease: "mine"}, Annotations: map[string]string{}, annotated: true},
		driver: stubDriver{owner: "owner"},
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		state.All = append(state.All, Pod{Pod: target.Pod{Endpoint: target.Endpoint{Name: name}}})
	}
	return planner{state: state, session: &Session{
		Cluster: &cluster.Cluster{}, Change: Change{Release: "mine"},
		Adapter:   &Adapter{RollbackHold: map[string]string{api.AnnotationPartition: "0"}},
		templates: map[string]template.Template{"v1": {}, "v3": {}},
	}}
}

type setup func(planner)

func partitioned(p planner) { p.state.Object.Annotations[api.AnnotationPartition] = "3" }

func watched(p planner) {
	p.state.Hold, p.state.LockedBy = api.HoldWatching, ""
	p.state.Object.Labels = map[string]string{api.LabelHold: string(api.HoldWatching)}
}

func replacesWithNewest(p planner) { p.state.ReplacesWithNewest = true }

func readinessGateFor(owner, active string) setup {
	return func(p planner) {
		p.state.Saved.All = append(p.state.Saved.All, saved.Trim(&appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{
			Labels:      map[string]string{api.LabelGate: "true"},
			Annotations: map[string]string{api.AnnotationGateOwner: owner, api.AnnotationGateActive: active},
		}}, saved.Revision{}))
	}
}

type planCase struct {
	given []setup
	goal  target.Goal
	want  []string
}

func runPlans(t *testing.T, plan func(planner, target.Goal) Write, cases map[string]planCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			p := midRelease()
			for _, apply := range c.given {
				apply(p)
			}
			NewWithT(t).Expect(lines(plan(p, c.goal))).To(Equal(c.want))
		})
	}
}

func TestDrive(t *testing.T) {
	const lock = "after-release=watching hold=held release=mine"
	batch := target.Goal{New: 1, Old: 3, Replace: []string{"a"}}
	gatedBatch := target.Goal{New: 1, Old: 3, Replace: []string{"a"}, ReadinessGate: true}
	runPlans(t, planner.drive, map[string]planCase{
		"the lock comes with the hold": {[]setup{watched}, batch, []string{"edit " + lock + " partition=3"}},
		"a lock on a template that vetting has not tried": {
			[]setup{watched, func(p planner) { p.session.Change.To = "v3" }}, target.Goal{}, []string{"dry run", "edit " + lock},
		},
		"a takeover forgets the size that was asked for": {
			[]setup{func(p planner) {
				p.state.LockedBy, p.state.Object.Labels[api.LabelRelease], p.state.Object.Labels[api.LabelSize] = "other", "other", "7"
			}},
			target.Goal{}, []string{"edit release=mine -size"},
		},
		"no pod moves in the pass that opens the hold": {nil, batch, []string{"edit partition=3"}},
		"pods move once the hold is seen":              {[]setup{partitioned}, batch, []string{"move", "evict a"}},
		"pods that cannot be told apart shut the hold": {
			[]setup{partitioned, func(p planner) { p.state.Synced = false }}, batch, []string{"edit -partition"},
		},
		"a write that the hold rule missed": {
			[]setup{func(p planner) {
				p.state.Object.lastApply.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: api.FieldManager}}
			}},
			target.Goal{}, []string{"move", "retryHoldRule"},
		},

		"a new size shuts the hold": {[]setup{partitioned}, target.Goal{Size: new(int32(6)), New: 1, Old: 3}, []string{"edit replicas=6 size=6 -partition"}},
		"a smaller size takes as many named pods as it falls by": {
			nil, target.Goal{Size: new(int32(2)), RemoveFirst: []string{"a", "b", "c"}}, []string{"shrink a,b", "edit replicas=2 prepared=true size=2"},
		},

		"a new template shuts the hold": {[]setup{partitioned}, target.Goal{Template: "v3", New: 4}, []string{"edit template -partition"}},
		"a template that admission changed is not written again": {
			[]setup{func(p planner) { p.state.MutatedFrom = "v3" }}, target.Goal{Template: "v3"}, []string{"move"},
		},
		"a template that is lost": {nil, target.Goal{Template: "v0"}, []string{"fail: the template of revision v0 is no longer to be found"}},
		"a rollback of every pod opens the hold, unless admission changes the template": {
			nil, target.Goal{Template: "v1", Restore: "v1", New: 4},
			[]string{"dry run template", "edit template partition=0", "or if mutated template", "rereadPods", "restore owners"},
		},
		"a rollback in batches does not": {nil, target.Goal{Template: "v1", New: 1}, []string{"dry run template", "edit template", "or if mutated template", "rereadPods"}},
		"nor does one with a new size": {
			nil, target.Goal{Template: "v1", New: 4, Size: new(int32(6))},
			[]string{"dry run replicas=6 template size=6", "edit replicas=6 template size=6", "or if mutated replicas=6 template size=6", "rereadPods"},
		},
		"a rollback makes the map of annotations once": {
			[]setup{func(p planner) {
				p.state.Object.annotated = false
				p.state.History = []Revision{{Template: template.Template{Revision: "v1"}, ChangeCause: new("first")}}
			}},
			target.Goal{Template: "v1", Restore: "v1", New: 4},
			[]string{
				"dry run template", "edit template annotations? annotations={} partition=0 change-cause=first",
				"or if mutated template annotations? annotations={} change-cause=first", "rereadPods", "restore owners",
			},
		},

		"no pod starts with no readiness gate": {nil, gatedBatch, []string{"move halted"}},
		"nor with one that is not confirmed":   {[]setup{readinessGateFor("owner", "")}, gatedBatch, []string{"move halted"}},
		"nor with one for other pods":          {[]setup{readinessGateFor("other", "true")}, gatedBatch, []string{"move halted"}},
		"nor by a larger size or canary": {
			nil, target.Goal{ReadinessGate: true, Size: new(int32(6)), Canary: &target.Canary{Size: 2}}, []string{"move halted canary 0"},
		},
		"pods start once it is in force":          {[]setup{partitioned, readinessGateFor("owner", "true")}, gatedBatch, []string{"move", "evict a"}},
		"the template does not wait for it":       {nil, target.Goal{Template: "v3", ReadinessGate: true}, []string{"edit template"}},
		"unless a lost pod would come back on it": {[]setup{replacesWithNewest}, target.Goal{Template: "v3", ReadinessGate: true}, []string{"move halted"}},
	})
}

func TestReadinessGate(t *testing.T) {
	on, withTemplate := target.Goal{ReadinessGate: true}, target.Goal{ReadinessGate: true, Template: "v3"}
	enable := []string{"enableReadinessGate"}
	runPlans(t, planner.readinessGate, map[string]planCase{
		"not wanted":             {nil, target.Goal{}, []string{"disableReadinessGate"}},
		"wanted":                 {nil, on, enable},
		"not confirmed":          {[]setup{readinessGateFor("owner", "")}, on, enable},
		"in force":               {[]setup{readinessGateFor("owner", "true")}, on, nil},
		"for other pods":         {[]setup{readinessGateFor("other", "true")}, on, []string{"disableReadinessGate", "enableReadinessGate"}},
		"the pods are not known": {[]setup{func(p planner) { p.state.driver = stubDriver{} }}, on, nil},
		"after the template":     {nil, withTemplate, nil},
		"before the template":    {[]setup{replacesWithNewest}, withTemplate, enable},
	})
}

func TestUpdatePods(t *testing.T) {
	runPlans(t, func(p planner, goal target.Goal) Write { return p.updatePods(goal, 2) }, map[string]planCase{
		"labels come before traffic": {
			nil, target.Goal{Label: []string{"a"}, Batch: 2, Unlabel: []string{"b"}, LetServe: []string{"a"}}, []string{"label a mine2", "label b none", "let serve a"},
		},
		"a pass does only so many": {nil, target.Goal{LetServe: []string{"a", "b", "c"}}, []string{"let serve a,b"}},
		"a pod that has gone":      {nil, target.Goal{LetServe: []string{"gone"}}, nil},
	})
}

func TestFinish(t *testing.T) {
	runPlans(t, planner.finish, map[string]planCase{
		"nothing to save": {nil, target.Goal{LetServe: []string{"a"}}, []string{"let serve a", "disableReadinessGate"}},
		"after a rollback": {
			nil, target.Goal{Stable: "v1", Reject: "v2", Restore: "v1"}, []string{"save v1 {rejected:v2,stopped:}", "restore owners", "disableReadinessGate"},
		},
		"stopped by a person": {nil, target.Goal{Stable: "v1", Stopped: true}, []string{"save v1 {rejected:,stopped:v2}", "disableReadinessGate"}},
	})
}

func TestUnlock(t *testing.T) {
	runPlans(t, planner.unlock, map[string]planCase{
		"the hold goes first": {[]setup{partitioned}, target.Goal{Halt: true}, []string{"dry run", "edit -partition"}},
		"the lock goes last":  {nil, target.Goal{Halt: true}, []string{"move halted", "dry run", "edit -release"}},
	})
}

func TestHandBack(t *testing.T) {
	underPolicy := func(p planner) { p.state.Object.Labels[api.LabelPolicy] = "policy" }
	runPlans(t, planner.handBack, map[string]planCase{
		"nothing is removed before the checks, and the lock goes last": {
			[]setup{partitioned, underPolicy}, target.Goal{Intent: target.HandBack, Stable: "v2", Recount: true},
			[]string{
				"disableReadinessGate", "awaitGatedPods", "recountPods", "tryHandBack",
				"save v2 {bypassed:,rejected:,stopped:}", "disableReadinessGate", "clean up", "edit -hold -policy -release -partition",
			},
		},
		"authors that the controller copies go first": {
			[]setup{underPolicy, func(p planner) {
				p.session.Adapter.CopiesAnnotations, p.state.Object.Annotations[api.AnnotationAuthor] = true, "ana"
			}},
			target.Goal{Intent: target.HandBack}, []string{"disableReadinessGate", "awaitGatedPods", "tryHandBack", "edit -author"},
		},
		"their copies stay until the controller has seen that": {
			[]setup{underPolicy, func(p planner) { p.state.CopyingAuthors = true }}, target.Goal{Intent: target.HandBack}, nil,
		},
		"a policy watches it again": {
			[]setup{underPolicy, func(p planner) { p.state.Object.Labels[api.LabelAfterRelease] = string(api.HoldWatching) }},
			target.Goal{Intent: target.HandBack, Stopped: true},
			[]string{
				"disableReadinessGate", "awaitGatedPods", "tryHandBack",
				"save v1 {bypassed:,rejected:,stopped:}", "disableReadinessGate", "clean up", "edit -after-release hold=watching -release",
			},
		},
	})
}

func TestCleanUp(t *testing.T) {
	runPlans(t, planner.cleanUp, map[string]planCase{
		"the workload is not touched": {[]setup{partitioned}, target.Goal{LetServe: []string{"a"}}, []string{"let serve a", "disableReadinessGate", "openLastGates", "clean up"}},
		"one that was never seen":     {[]setup{func(p planner) { p.state.driver = nil }}, target.Goal{}, nil},
	})
}

func TestWhichWritesAreMadeAfterAFailure(t *testing.T) {
	fail := func(text string) Write { return Fail{errors.New(text)} }
	for want, write := range map[string]Write{
		"first":           InOrder{nil, fail("first"), fail("second")},
		"first\nsecond":   Each{fail("first"), nil, fail("second")},
		"then":            Branch{Then: fail("then"), Else: fail("else")},
		"if\nelse":        Branch{If: fail("if"), Then: fail("then"), Else: fail("else")},
		"sizing: refused": InOrder{Described{"nothing", nil}, Described{"sizing", Refusal("refused")}},
	} {
		NewWithT(t).Expect(executor{}.run(t.Context(), write)).To(MatchError(want))
	}
	NewWithT(t).Expect(executor{}.run(t.Context(), Described{"sizing", Each{Fail{ErrStale}}})).To(MatchError(IsStale, "IsStale"))
}
