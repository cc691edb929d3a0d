// Package statefulset drives the native StatefulSet and Kruise's Advanced StatefulSet, through their
// partition, or by eviction if they are OnDelete.
package statefulset

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kruise"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// +kubebuilder:rbac:groups=apps;apps.kruise.io,resources=statefulsets,verbs=get;list;watch;create;patch;update
// +kubebuilder:rbac:groups=apps;apps.kruise.io,resources=statefulsets/status,verbs=patch

// The two kinds.
var (
	Native   = adapter("StatefulSet", api.GroupApps, []string{"sts"}, "v1")
	Advanced = adapter("Advanced StatefulSet", api.GroupKruise, []string{"sts", "asts"}, "v1beta1", "v1alpha1")
)

func adapter(title, group string, shortNames []string, versions ...string) *workload.Adapter {
	return &workload.Adapter{
		Title:     title,
		GroupKind: schema.GroupKind{Group: group, Kind: "StatefulSet"},
		Resource:  "statefulsets",
		Versions:  versions,
		InPlace:   kruise.InPlaceHook(group),
		Actions:   []api.Action{api.ActionUpdate, api.ActionRollback, api.ActionRestart, api.ActionScale, api.ActionCreate},
		Styles:    []api.Style{api.StyleRolling},
		Read:      read,

		ShortNames:         shortNames,
		HasCurrentRevision: true,
	}
}

type statefulSet struct {
	Spec struct {
		PodManagementPolicy appsv1.PodManagementPolicyType `json:"podManagementPolicy"`
		Ordinals            struct {
			Start int32 `json:"start"`
		} `json:"ordinals"`
		ReserveOrdinals []intstr.IntOrString `json:"reserveOrdinals"`
		UpdateStrategy  struct {
			Type          appsv1.StatefulSetUpdateStrategyType `json:"type"`
			RollingUpdate struct {
				Partition       int32               `json:"partition"`
				MaxUnavailable  *intstr.IntOrString `json:"maxUnavailable"`
				PodUpdatePolicy string              `json:"podUpdatePolicy"`
				Paused          bool                `json:"paused"`
				UnorderedUpdate *struct{}           `json:"unorderedUpdate"`
				MinReadySeconds int32               `json:"minReadySeconds"`
			} `json:"rollingUpdate"`
		} `json:"updateStrategy"`
	} `json:"spec"`
	Status struct {
		CurrentRevision string `json:"currentRevision"`
		UpdateRevision  string `json:"updateRevision"`
	} `json:"status"`
}

type driver struct {
	state *workload.State
	statefulSet
	// advanced means that it is Kruise's.
	advanced bool
	// releaseCreated is zero if no release has it.
	releaseCreated time.Time
}

func read(r *workload.Reader, state *workload.State) (workload.Driver, error) {
	object, err := workload.Decode[statefulSet](state.Object)
	if err != nil {
		return nil, err
	}
	strategy := object.Spec.UpdateStrategy
	state.Ordered = object.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	state.ReplacesWithNewest = strategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	state.MaxUnavailable = max(workload.Limit(strategy.RollingUpdate.MaxUnavailable, "1", state.Size, false), 1)
	state.MinReady = max(state.MinReady, time.Duration(strategy.RollingUpdate.MinReadySeconds)*time.Second)
	r.ReadHistory(state, &object.Status.UpdateRevision)
	r.ReadCreateFailure(state)
	wakeForRepair(state)
	if strategy.RollingUpdate.Paused {
		state.Problem = workload.OwnPause
	}
	state.InPlaceOnly = strategy.RollingUpdate.PodUpdatePolicy == kruise.InPlaceOnly
	// The highest ordinal goes first, as in the StatefulSet's own updates.
	slices.SortStableFunc(state.All, func(a, b workload.Pod) int { return int(ordinal(b) - ordinal(a)) })
	return &driver{state: state, statefulSet: object, advanced: r.Adapter.GroupKind.Group == api.GroupKruise, releaseCreated: r.Change.Created}, nil
}

func (d *driver) Vet(op workload.Operation) workload.Write {
	strategy := d.Spec.UpdateStrategy
	switch {
	case op.Action == api.ActionScale:
		staying := d.slots()[:min(op.Smallest, d.state.Size)]
		if i := slices.IndexFunc(staying, func(s slot) bool { return s.pod != nil && slices.Contains(op.Target.Pods, s.pod.Name) }); i >= 0 {
			return workload.Refusal(fmt.Sprintf("a StatefulSet shrinks from its highest ordinal, so %s cannot be removed", staying[i].pod.Name))
		}
	case !op.ChangesTemplate():
	case strategy.Type != appsv1.RollingUpdateStatefulSetStrategyType && strategy.Type != appsv1.OnDeleteStatefulSetStrategyType:
		return workload.Refusal(fmt.Sprintf("its updateStrategy %s cannot be held", strategy.Type))
	case strategy.RollingUpdate.Paused:
		return workload.Refusal(workload.OwnPause)
	case op.DeferTraffic && kruise.IsInPlace(strategy.RollingUpdate.PodUpdatePolicy):
		return workload.Refusal(kruise.InPlaceRefusal)
	}
	return nil
}

// Shrink has nothing to prepare: Vet has seen to it that the named pods are those that go.
func (d *driver) Shrink([]workload.Pod) (workload.Write, []patch.Edit) { return nil, nil }

func (d *driver) NewPods(target.Goal) (types.UID, string) {
	return d.state.NewPodsByHash(d.Status.UpdateRevision)
}

func (d *driver) Hold(goal target.Goal) map[string]string {
	if partition := d.planPartition(goal).partition; partition != api.PartitionAll && !d.state.ReplacesWithNewest {
		return map[string]string{api.AnnotationPartition: workload.Itoa(partition)}
	}
	return nil
}

func (d *driver) Move(goal target.Goal) workload.Write {
	switch {
	case len(goal.Restart) > 0:
		return d.replace(goal, d.state.Named(goal.Restart))
	case d.state.ReplacesWithNewest && !goal.Halt:
		return d.replace(goal, d.state.Outdated())
	case d.state.ReplacesWithNewest:
		return d.state.Revert(goal)
	case !d.state.Observed:
		return nil
	}
	plan := d.planPartition(goal)
	if wanted := d.currentRevision(plan); wanted != d.Status.CurrentRevision {
		write := workload.PatchStatus{patch.Set("/status/currentRevision", wanted)}
		return workload.Described{Doing: "choosing the revision of replaced pods", Write: write}
	}
	switch lost := d.state.ReplaceLostRevision(); {
	case lost != nil && len(goal.Revert) > 0:
		// Until the controller has the stable template, the pods would come back new.
		return lost
	case lost != nil:
		return workload.Each{lost, workload.Evict(plan.evict)}
	case len(goal.Revert) > 0:
		return d.state.Revert(goal)
	}
	return workload.Evict(plan.evict)
}

// replace evicts old pods. Missing pods count towards the batch, as they come back new. But size 5, a batch of 1,
// pod 4 missing and the old pod 1 broken: in order, pod 4 never comes, so pod 1 is evicted although the batch is full.
func (d *driver) replace(goal target.Goal, old []workload.Pod) workload.Write {
	slots := d.slots()
	first := slices.IndexFunc(slots, func(s slot) bool { return s.pod == nil || !s.pod.Ready })
	done, missing := int32(len(d.state.Pods)-len(old)), int32(len(d.state.Pods)) < d.state.Size
	if d.state.Ordered && missing && first >= 0 && slots[first].pod != nil && int32(len(old)) <= goal.Old && done < d.state.Size-goal.Old {
		blocking := slices.DeleteFunc(old, func(pod workload.Pod) bool { return pod.UID != slots[first].pod.UID })
		return d.state.Replace(blocking, 1)
	}
	return d.state.Update(goal, old)
}

// currentRevision is the revision on which pods below the partition should be made.
func (d *driver) currentRevision(plan partitionPlan) string {
	if plan.repair {
		return d.Status.UpdateRevision
	}
	stable := d.state.RevisionName(d.state.Stable)
	if stable != "" && plan.partition > 0 && d.Status.CurrentRevision != stable && len(d.state.Outdated())+int(plan.missing) > 0 {
		return stable
	}
	return d.Status.CurrentRevision
}

func (d *driver) CleanUp() workload.Write { return nil }
