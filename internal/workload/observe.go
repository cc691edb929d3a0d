package workload

import (
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload/saved"
)

// Reader is one Observe of a session. It opens the session's feeds as they are first needed, and gathers their state.
type Reader struct {
	*Session
	loading bool
	broken  error
}

// Observe reads the workload from the session's feeds. It makes no request.
func (s *Session) Observe(now time.Time) *State {
	r := &Reader{Session: s}
	object, err := r.find()
	if err != nil {
		return &State{Target: target.Target{Presence: target.Unusable, Trouble: err.Error()}}
	}
	state := &State{Deleted: object == nil || object.Deleting}
	if object != nil {
		s.last = object
	}
	if s.last != nil {
		err = r.read(state, now)
	}
	switch {
	case r.broken != nil:
		return &State{Target: target.Target{Presence: target.Unreachable, Trouble: r.broken.Error()}, WatchErr: r.broken}
	case r.loading:
		return &State{}
	case err != nil:
		return &State{Target: target.Target{Presence: target.Unusable, Trouble: err.Error()}}
	case state.Deleted:
		gated := slices.DeleteFunc(state.Pods, func(pod target.Pod) bool { return !pod.Gated })
		state.Target = target.Target{Presence: target.Missing, Leftovers: state.Leftovers, Pods: gated, Problem: s.problem}
	}
	return state
}

// Watch returns one of a session's feeds and what is in it, opening it the first time. Until it has
// loaded, and while it is broken, Observe says so.
//
// what names the objects in messages, as in "pods". Feeds with the same what may share a watch, even across sessions, so
// their clients must be for the same resource and version.
func Watch[O feed.Object, L runtime.Object, C feed.Client[L], T any](r *Reader, what string, client func(namespace string) C, filter feed.Filter, trim feed.Trim[O, T]) (*feed.Feed[O, T], []T) {
	f := open(r, feed.SourceOf(r.Cluster.Watches, what, client, r.Namespace), filter, trim)
	values, synced, err := f.List()
	r.note(what, synced, err)
	return f, values
}

func open[O feed.Object, L runtime.Object, T any](r *Reader, source feed.Source[L], filter feed.Filter, trim feed.Trim[O, T]) *feed.Feed[O, T] {
	key := source.Resource + "?" + filter.Labels + "&" + filter.Fields
	f, ok := r.feeds[key].(*feed.Feed[O, T])
	if !ok {
		f = feed.OpenShared(r.ctx, source, filter, trim, r.notify)
		r.feeds[key] = f
	}
	return f
}

func (r *Reader) note(what string, synced bool, err error) {
	r.loading = r.loading || !synced
	if err != nil && r.broken == nil {
		r.broken = fmt.Errorf("watching %s: %w", what, err)
	}
}

// Nodes returns the cluster's nodes.
func (r *Reader) Nodes() []cluster.Node {
	nodes, ok := r.feeds["nodes"].(*cluster.Nodes)
	if !ok {
		nodes = r.Cluster.WatchNodes(r.notify)
		r.feeds["nodes"] = nodes
	}
	list, synced, err := nodes.List()
	r.note("nodes", synced, err)
	return list
}

// Selected is the filter for the objects that the workload's selector matches.
func (r *Reader) Selected() feed.Filter { return feed.Filter{Labels: r.selector} }

// find returns the workload through the first version that the cluster serves. Kruise may be of any
// release, or be installed later.
func (r *Reader) find() (*Object, error) {
	for _, version := range r.Adapter.Versions {
		source := feed.SourceOf(r.Cluster.Watches, r.Adapter.GroupVersionResource(version).String(), r.clientFor(version).In, r.Namespace)
		f := open(r, source, feed.Filter{Fields: "metadata.name=" + r.Name}, trimWorkload)
		found, synced, err := f.List()
		if apierrors.IsNotFound(err) {
			continue
		}
		r.note(r.Adapter.Resource, synced, err)
		r.version, r.object = version, f
		if len(found) == 0 {
			return nil, nil
		}
		return found[0], nil
	}
	return nil, fmt.Errorf("the cluster does not serve %s.%s; is Kruise installed?", r.Adapter.Resource, r.Adapter.GroupKind.Group)
}

func (r *Reader) read(state *State, now time.Time) error {
	o := r.last
	common, err := Decode[Common](o)
	if err != nil {
		return err
	}
	selector, err := metav1.LabelSelectorAsSelector(common.Spec.Selector)
	if err != nil || common.Spec.Selector == nil || selector.Empty() {
		return errors.New("its selector is empty or invalid")
	}
	r.selector = selector.String()
	r.templates[o.Template.Revision] = o.Template

	state.Object, state.Observed = o, common.Status.ObservedGeneration >= o.Generation
	state.MinReady = time.Duration(common.Spec.MinReadySeconds) * time.Second
	state.Target = target.Target{
		Presence: target.Present, UID: o.UID, Hold: o.Hold(), Revision: o.Template.Revision, Traits: target.Traits{PerNode: r.Adapter.PerNode},
		LockedBy: o.Labels[api.LabelRelease], Policy: o.Labels[api.LabelPolicy], AskedSize: Number(o.Labels[api.LabelSize]),
	}
	state.Foreign = state.LockedBy != "" && (o.Labels[api.LabelRemote] == "true") != r.Cluster.Remote
	state.Size = ptr.Deref(common.Spec.Replicas, 0)
	r.pods, state.All = Watch(r, "pods", r.Cluster.Core.Pods, r.Selected(), r.memory.Trim)
	state.All, state.LabelRefusal = r.memory.Recall(state.All)
	r.readSaved(state)
	state.Now, state.unsavedMutation = now, r.mutation
	state.MutatedFrom = state.Notes().MutatedFrom(state.Revision)
	if err := r.readChanges(state); err != nil {
		return err
	}
	state.driver, err = r.Adapter.Read(r, state)
	if err != nil {
		return err
	}
	state.Lagging = state.Lagging || !state.Observed
	state.listPods()
	r.readConfig(state)
	if change := r.Change; change.To != "" {
		state.Shipped = r.shipped(state, change.Stable, change.From, change.To)
	}
	if r.problem != "" {
		state.Problem, state.BudgetRefuses = r.problem, r.budgetRefuses
	}
	return nil
}

func (r *Reader) readSaved(state *State) {
	const what = "saved templates"
	store := &state.Saved
	store.Client, store.Owner = r.Cluster.Apps.ControllerRevisions(r.Namespace), state.Object.Reference()
	store.Feed = open(r, feed.SourceOf(r.Cluster.Watches, what, r.Cluster.Apps.ControllerRevisions, r.Namespace), feed.Filter{Labels: api.LabelWorkload + "=" + string(state.UID)}, saved.Trim)
	own, synced, err := store.Feed.List()
	r.note(what, synced, err)
	store.All = own
	if synced && len(store.Templates()) == 0 && (state.Hold == api.HoldHeld || state.Hold == api.HoldWatching) {
		others := feed.Filter{Labels: fmt.Sprintf("%s,%[1]s!=%s,!%s", api.LabelWorkload, state.UID, api.LabelGate)}
		_, orphans := Watch(r, what, r.Cluster.Apps.ControllerRevisions, others, saved.TrimOrphans(r.workloadName()))
		created := state.Object.Created.Time
		store.AddOrphans(orphans, created, state.Count(func(pod Pod) bool { return pod.Created.Before(created) }) > 0)
	}
	state.Stable = store.Stable().Template.Revision
	gate, exists := store.ReadinessGate()
	state.Leftovers, state.Gating = exists, isActive(gate)
}
