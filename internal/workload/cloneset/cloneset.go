// Package cloneset drives Kruise's CloneSets, through their partition.
package cloneset

import (
	"slices"
	"strings"

	kruisev1alpha1 "github.com/openkruise/kruise-api/apps/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kruise"
	"github.com/kiln-operator/kiln/internal/workload/patch"
	"github.com/kiln-operator/kiln/internal/workload/podstate"
)

// +kubebuilder:rbac:groups=apps.kruise.io,resources=clonesets,verbs=get;list;watch;create;patch;update

// Adapter is the CloneSet kind.
var Adapter = &workload.Adapter{
	Title:     "CloneSet",
	GroupKind: schema.GroupKind{Group: api.GroupKruise, Kind: "CloneSet"},
	Resource:  "clonesets",
	Versions:  []string{"v1beta1", "v1alpha1"},
	Actions:   []api.Action{api.ActionUpdate, api.ActionRollback, api.ActionRestart, api.ActionScale, api.ActionCreate},
	Styles:    []api.Style{api.StyleRolling, api.StyleSurge},
	Read:      read,
	InPlace:   kruise.InPlaceHook(api.GroupKruise),
	// Fully held, a CloneSet with more pods than its size sheds those on its template. Size 10 with 2 surge pods:
	// on a rollback it would remove 2 stable pods, and keep the 2 new ones.
	RollbackHold: map[string]string{api.AnnotationPartition: "0"},
	// Kruise 1.9.0 overlooks the surge when it checks a v1beta1 object. The older version is second
	// choice because a write through it drops excludePreparingDelete.
	Reroute: func(refusal error) string {
		if strings.Contains(refusal.Error(), "maxUnavailable and maxSurge should not both be less than 1") {
			return "v1alpha1"
		}
		return ""
	},
	ShortNames:         []string{"clone"},
	HasCurrentRevision: true,
}

// rolling is directly in updateStrategy in v1alpha1, and under its rollingUpdate in v1beta1.
type rolling struct {
	MaxUnavailable  *intstr.IntOrString `json:"maxUnavailable"`
	MaxSurge        *intstr.IntOrString `json:"maxSurge"`
	Paused          bool                `json:"paused"`
	PodUpdatePolicy string              `json:"podUpdatePolicy"`
}

type cloneSet struct {
	Spec struct {
		UpdateStrategy struct {
			Type string `json:"type"`
			rolling
			RollingUpdate *rolling `json:"rollingUpdate"`
		} `json:"updateStrategy"`
		ScaleStrategy *struct {
			PodsToDelete           []string            `json:"podsToDelete"`
			ExcludePreparingDelete bool                `json:"excludePreparingDelete"`
			MaxUnavailable         *intstr.IntOrString `json:"maxUnavailable"`
		} `json:"scaleStrategy"`
		Lifecycle struct {
			PreNormal *struct{} `json:"preNormal"`
		} `json:"lifecycle"`
	} `json:"spec"`
	Status struct {
		Replicas        int32              `json:"replicas"`
		UpdatedReplicas int32              `json:"updatedReplicas"`
		CurrentRevision string             `json:"currentRevision"`
		UpdateRevision  string             `json:"updateRevision"`
		Conditions      []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type driver struct {
	state *workload.State
	cloneSet
	rolling           rolling
	onDelete, inPlace bool
}

func read(r *workload.Reader, state *workload.State) (workload.Driver, error) {
	object, err := workload.Decode[cloneSet](state.Object)
	if err != nil {
		return nil, err
	}
	strategy := object.Spec.UpdateStrategy
	d := &driver{state: state, cloneSet: object, rolling: strategy.rolling, onDelete: strategy.Type == "OnDelete"}
	if strategy.RollingUpdate != nil {
		d.rolling = *strategy.RollingUpdate
	}
	d.inPlace = kruise.IsInPlace(strategy.Type) || kruise.IsInPlace(d.rolling.PodUpdatePolicy)
	state.InPlaceOnly = strategy.Type == kruise.InPlaceOnly || d.rolling.PodUpdatePolicy == kruise.InPlaceOnly

	state.ReplacesWithNewest, state.MaxUnavailable = d.onDelete, 1
	if !d.onDelete {
		state.MaxSurge = workload.Limit(state.Object.Own(api.AnnotationBorrowedMaxSurge, d.rolling.MaxSurge), "0", state.Size, true)
		own := state.Object.Own(api.AnnotationBorrowedMaxUnavailable, d.rolling.MaxUnavailable)
		state.MaxUnavailable = workload.Limit(own, kruisev1alpha1.DefaultCloneSetMaxUnavailable, state.Size, state.MaxSurge == 0)
	}
	state.CountsSurge, state.SurgesAtOnce = true, true
	r.ReadHistory(state, &object.Status.UpdateRevision)
	d.readFailures(r)
	if d.rolling.Paused {
		state.Problem = workload.OwnPause
	}
	return d, nil
}

func (d *driver) Vet(op workload.Operation) workload.Write {
	surge := op.Strategy.Style == api.StyleSurge
	switch scaling := d.Spec.ScaleStrategy; {
	case d.rolling.Paused && op.Action != api.ActionScale:
		return workload.Refusal(workload.OwnPause)
	case !op.ChangesTemplate():
	case surge && d.onDelete:
		return workload.Refusal("style Surge needs a rolling update strategy, and its own is OnDelete")
	case surge && d.state.InPlaceOnly:
		return workload.Refusal("style Surge adds pods, and it may be updated in place only")
	case surge && op.Windowed:
		return workload.Refusal("Kruise starts a CloneSet's surge pods all at once, so maxInFlight cannot go with style Surge")
	case surge && scaling != nil && workload.Limit(scaling.MaxUnavailable, "100%", d.state.Size, true) < d.state.Size:
		return workload.Refusal("Kruise counts surge pods against its scaleStrategy.maxUnavailable until they have baked, so that cannot go with style Surge")
	case surge && d.state.Size >= 100 && scaling != nil && scaling.ExcludePreparingDelete:
		return workload.Refusal("style Surge on 100 pods or more needs a write that would drop its scaleStrategy.excludePreparingDelete")
	case op.DeferTraffic && d.inPlace && !surge:
		return workload.Refusal(kruise.InPlaceRefusal)
	}
	return nil
}

func (d *driver) Shrink(pods []workload.Pod) (workload.Write, []patch.Edit) {
	var edits []patch.Edit
	var toDelete []string
	if d.Spec.ScaleStrategy == nil {
		edits = append(edits, patch.Set("/spec/scaleStrategy", struct{}{}))
	} else {
		toDelete = slices.Clone(d.Spec.ScaleStrategy.PodsToDelete)
	}
	for _, pod := range pods {
		if !slices.Contains(toDelete, pod.Name) {
			toDelete = append(toDelete, pod.Name)
		}
	}
	return nil, append(edits, patch.Set("/spec/scaleStrategy/podsToDelete", toDelete))
}

func (d *driver) NewPods(target.Goal) (types.UID, string) {
	return d.state.NewPodsByHash(d.Status.UpdateRevision)
}

func (d *driver) Move(goal target.Goal) workload.Write {
	switch {
	case len(goal.Revert) > 0 && d.state.MaxUnavailable == 0 && d.state.Observed && (d.state.MutatedFrom != "" || d.onlyBySurge(goal.Revert)):
		return d.replaceBySurge(goal.Revert, 0)
	case len(goal.Revert) > 0:
		return d.state.Revert(goal)
	case len(goal.Restart) > 0 && d.state.MaxUnavailable == 0:
		return d.replaceBySurge(goal.Restart, goal.Old)
	case len(goal.Restart) > 0:
		return d.state.Restart(goal)
	case goal.Halt:
		return nil
	case d.onDelete:
		return d.state.Update(goal, d.state.Outdated())
	}
	return nil
}

// onlyBySurge reports whether none of some pods can go before another has taken its place.
func (d *driver) onlyBySurge(pods []string) bool {
	return int32(len(d.state.Pods)) <= d.state.Size && !slices.ContainsFunc(d.state.Named(pods), func(pod workload.Pod) bool { return !pod.Ready })
}

// replaceBySurge replaces one pod at a time where none may be unavailable, until keep of them remain.
// The label has Kruise replace the pod within the CloneSet's own limits, surging first if need be.
func (d *driver) replaceBySurge(pods []string, keep int32) workload.Write {
	candidates := podstate.BrokenFirst(d.state.Named(pods))
	marked := func(pod workload.Pod) bool { return pod.Labels[kruisev1alpha1.SpecifiedDeleteKey] != "" }
	if int32(len(candidates)) <= max(keep, 0) || slices.ContainsFunc(candidates, marked) {
		return nil
	}
	mark := workload.MarkPods{Pods: candidates[:1], Labels: map[string]string{kruisev1alpha1.SpecifiedDeleteKey: "true"}}
	return workload.InOrder{workload.TryEvict{Pod: candidates[0]}, workload.Described{Doing: "replacing a pod", Write: mark}}
}

func (d *driver) CleanUp() workload.Write { return nil }
