// Package deployment drives Deployments. A held one is paused; Kiln makes its ReplicaSets and sizes
// them, and the pin rule keeps the native controller from rebalancing them.
package deployment

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/lastapply"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/patch"
	"github.com/kiln-operator/kiln/internal/workload/podstate"
)

// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;patch;update;delete
// +kubebuilder:rbac:groups=apps,resources=deployments/finalizers,verbs=update
// +kubebuilder:rbac:groups=apps,resources=replicasets,verbs=list;watch;create;patch

// Adapter is the Deployment kind.
var Adapter = &workload.Adapter{
	Title:       "Deployment",
	GroupKind:   schema.GroupKind{Group: api.GroupApps, Kind: "Deployment"},
	Resource:    "deployments",
	Versions:    []string{"v1"},
	Actions:     []api.Action{api.ActionUpdate, api.ActionRollback, api.ActionRestart, api.ActionScale, api.ActionCreate},
	Styles:      []api.Style{api.StyleRolling, api.StyleSurge, api.StyleCanary},
	Read:        read,
	ListHistory: listHistory,
	Pinned:      appsv1.SchemeGroupVersion.WithKind("ReplicaSet"),

	ShortNames:        []string{"deploy"},
	CopiesAnnotations: true,
}

type driver struct {
	session *workload.Session
	state   *workload.State
	spec    appsv1.DeploymentSpec
	sets    sets
	canary  canary
}

func read(r *workload.Reader, state *workload.State) (workload.Driver, error) {
	object, err := workload.Decode[struct{ Spec appsv1.DeploymentSpec }](state.Object)
	if err != nil {
		return nil, err
	}
	d := &driver{session: r.Session, state: state, spec: object.Spec}
	state.MaxUnavailable, state.MaxSurge = limits(d.spec, state.Size)
	state.Recreates = d.spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	if err := d.readSets(r); err != nil {
		return nil, err
	}
	if err := d.readCanary(r); err != nil {
		return nil, err
	}

	state.Lagging = !state.Observed && slices.ContainsFunc(d.sets.all, d.keepsAuthors)
	state.CopyingAuthors = state.Lagging || !state.Observed && d.hadAuthors()
	state.Observed, state.RunsAnyRevision = true, true
	// A Deployment that is restored or created again has yet to adopt its sets.
	state.Synced = !slices.ContainsFunc(d.sets.all, func(rs set) bool { return rs.Controller() == "" })
	owners := map[types.UID]set{}
	for _, rs := range d.sets.all {
		ofCanary := d.canary.owns(rs)
		state.Leftovers = state.Leftovers || d.hasLeftovers(rs) || ofCanary && (rs.pinned() || d.keepsAuthors(rs))
		if rs.Controller() == state.UID {
			d.sets.own = append(d.sets.own, rs)
			cause := rs.Annotations[lastapply.ChangeCause]
			state.History = append(state.History, workload.Revision{Number: rs.number, Name: rs.Name, Template: rs.Template, ChangeCause: &cause, NotedCause: cause})
			if rs.offItsPin() && state.Hold == api.HoldHeld {
				state.RuleFailure = fmt.Sprintf("ReplicaSet %s was not kept at its size", rs.Name)
			}
		} else if !ofCanary {
			continue
		}
		owners[rs.UID] = rs
		state.CreateFailure, state.Lagging = cmp.Or(state.CreateFailure, rs.failure), state.Lagging || rs.lagging
	}
	slices.SortStableFunc(state.History, func(a, b workload.Revision) int { return cmp.Compare(a.Number, b.Number) })
	foreign := func(pod workload.Pod) bool { return owners[pod.Owner].Object == nil }
	state.CanaryLeaving = slices.ContainsFunc(state.All, func(pod workload.Pod) bool { return foreign(pod) && pod.Canary && !pod.Terminating })
	state.All = slices.DeleteFunc(state.All, foreign)
	state.HashLabel = appsv1.DefaultDeploymentUniqueLabelKey
	for i := range state.All {
		pod := &state.All[i]
		pod.Revision, pod.Hash = owners[pod.Owner].Template.Revision, pod.Labels[state.HashLabel]
	}
	return d, nil
}

// limits resolves the Deployment's own strategy as its controller does. Recreate has no limits of its own.
func limits(spec appsv1.DeploymentSpec, size int32) (unavailable, surge int32) {
	if rolling := spec.Strategy.RollingUpdate; rolling != nil {
		unavailable, surge = workload.Limit(rolling.MaxUnavailable, "25%", size, false), workload.Limit(rolling.MaxSurge, "25%", size, true)
	}
	if unavailable == 0 && surge == 0 {
		unavailable = 1
	}
	return unavailable, surge
}

func (d *driver) Vet(op workload.Operation) workload.Write {
	if d.state.Object.Labels[api.LabelCanary] == "true" {
		return workload.Refusal("it is a canary of Kiln's own; release the Deployment that it belongs to")
	}
	if op.Strategy.Style == api.StyleCanary {
		return workload.InOrder{d.tryCanary(op.Template), d.tryPin()}
	}
	return d.tryPin()
}

func (d *driver) Hold(target.Goal) map[string]string { return nil }

// Shrink makes the pods the cheapest to delete. A ReplicaSet still takes unready pods before them.
func (d *driver) Shrink(pods []workload.Pod) (workload.Write, []patch.Edit) {
	unmarked := slices.DeleteFunc(slices.Clone(pods), workload.Pod.HasLowestDeletionCost)
	return workload.MarkPods{Pods: unmarked, Annotations: map[string]string{corev1.PodDeletionCost: podstate.LowestDeletionCost}}, nil
}

func (d *driver) NewPods(goal target.Goal) (types.UID, string) {
	if goal.Canary != nil && goal.Canary.Growing {
		return d.canary.set(d.sets.all, goal.Canary.Revision), ""
	}
	if i := d.sets.find(d.state.Revision); i >= 0 {
		return d.sets.own[i].UID, ""
	}
	return "", ""
}

func (d *driver) Move(goal target.Goal) workload.Write {
	if !d.state.Synced {
		return nil
	}
	return workload.Each{d.movePods(goal), d.moveCanary(goal.Canary)}
}

// movePods sizes the ReplicaSets, and evicts the pods to restart. Where no pod may be unavailable, a restart goes by
// a cycle instead. Size 4: the set grows to 5, and once all 5 are available, an old pod gets the lowest deletion cost
// and the set shrinks to 4.
func (d *driver) movePods(goal target.Goal) workload.Write {
	quota := int32(len(goal.Restart)) - goal.Old
	candidates := podstate.BrokenFirst(d.state.Named(goal.Restart))
	if quota <= 0 || len(candidates) == 0 || d.state.MaxUnavailable > 0 || !candidates[0].Ready {
		return workload.Each{d.state.Restart(goal), d.moveSets(goal, 0)}
	}
	grown := d.sets.total() > d.state.Size
	live := d.state.Count(func(workload.Pod) bool { return true })
	available := d.state.Count(func(pod workload.Pod) bool { return pod.Available })
	switch {
	case !grown && live != d.state.Size:
		return d.moveSets(goal, 0)
	case !grown || available <= d.state.Size:
		return d.moveSets(goal, 1)
	}
	next := workload.Branch{If: workload.TryEvict{Pod: candidates[0]}, Then: d.moveSets(goal, 0), Else: d.moveSets(goal, 1)}
	if !candidates[0].GoesFirst {
		// A ReplicaSet that shrank before it had seen the cost would remove the extra pod instead.
		mark, _ := d.Shrink(candidates[:1])
		next.Then = workload.Each{mark, next.Else}
	}
	return next
}

func (d *driver) CleanUp() workload.Write {
	return workload.Each{d.confirmAuthors(), d.unpinAll(), d.moveCanary(nil)}
}
