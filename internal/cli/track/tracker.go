// Package track follows a release, whichever release a workload's present template has, a policy, or a whole fleet.
package track

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/view"
	"github.com/kiln-operator/kiln/internal/workload/saved"
)

// Tracker follows one subject until its context ends. It needs only the rights of the view role.
type Tracker struct {
	// Changed is raised when Snapshot may have something new.
	Changed feed.Signal

	client   *kube.Client
	finder   view.Finder
	releases *feed.Feed[*api.BatchRelease, types.UID]
	watching bool
	// policy is set if that is what is followed.
	policy *followedPolicy

	mu sync.Mutex
	// seen has the last version of each release, also of one that was deleted the moment it finished.
	seen map[types.UID]*api.BatchRelease
}

// OfRelease follows a release.
func OfRelease(ctx context.Context, client *kube.Client, br *api.BatchRelease) *Tracker {
	t := &Tracker{client: client, finder: view.Finder{Followed: br.UID}, seen: map[types.UID]*api.BatchRelease{br.UID: br}}
	return t.open(ctx, feed.Filter{Fields: "metadata.name=" + br.Name})
}

// Of follows the release that a subject names, or the release of a workload's present template.
func Of(ctx context.Context, client *kube.Client, subject kube.Subject) (*Tracker, error) {
	if subject.Release == "" {
		t := &Tracker{client: client, finder: view.Finder{Ref: subject.Workload}, seen: map[types.UID]*api.BatchRelease{}}
		return t.open(ctx, feed.Filter{}), nil
	}
	br, err := client.Release(ctx, subject.Release)
	if err != nil {
		return nil, err
	}
	return OfRelease(ctx, client, br), nil
}

func (t *Tracker) open(ctx context.Context, filter feed.Filter) *Tracker {
	t.Changed = feed.NewSignal()
	t.releases = feed.Open(ctx, t.client.Releases(), filter, func(br *api.BatchRelease, _ types.UID) types.UID {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.policy != nil || t.byName() || releasestatus.HasTarget(br, t.finder.Ref) {
			t.seen[br.UID] = br
		}
		return br.UID
	}, t.Changed.Raise)
	return t
}

func (t *Tracker) byName() bool { return t.finder.Ref.Name == "" }

// Snapshot reads the present state. It blocks only for the first list, and for requests about the workload.
func (t *Tracker) Snapshot(ctx context.Context) (view.Snapshot, error) {
	releases, err := t.list(ctx)
	if err != nil {
		return view.Snapshot{}, err
	}
	if t.policy != nil {
		return t.policySnapshot(ctx, releases)
	}
	if t.finder.Followed != "" {
		i := slices.IndexFunc(releases, func(br *api.BatchRelease) bool { return br.UID == t.finder.Followed })
		if i < 0 {
			return view.Snapshot{Verdict: view.Failed, Final: true, Note: "The release was deleted before it had finished"}, nil
		}
		if snapshot := view.SnapshotOf(releases[i]); t.byName() || snapshot.Verdict != view.Superseded {
			return snapshot, nil
		}
	}
	// The workload is read afresh: one older than the releases could pass for a template that needs none.
	w, err := t.readWorkload(ctx)
	if err != nil {
		return view.Snapshot{}, err
	}
	snapshot := t.finder.Find(releases, w)
	if snapshot.Verdict == view.Untracked && w.UID == "" {
		snapshot.Note = t.client.Missing(t.finder.Ref).Error()
	}
	return snapshot, nil
}

func (t *Tracker) list(ctx context.Context) ([]*api.BatchRelease, error) {
	live, synced, err := t.releases.List()
	for !synced && err == nil {
		select {
		case <-t.Changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		live, synced, err = t.releases.List()
	}
	if err != nil {
		return nil, kube.Unserved(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var releases []*api.BatchRelease
	for uid, br := range t.seen {
		if br.Finished() || slices.Contains(live, uid) {
			releases = append(releases, br)
		}
	}
	slices.SortFunc(releases, kube.ByAge)
	return releases, nil
}

func (t *Tracker) readWorkload(ctx context.Context) (view.Workload, error) {
	ref := t.finder.Ref
	object, client, err := t.client.Get(ctx, ref)
	if object == nil {
		return view.Workload{}, err
	}
	if !t.watching {
		t.watching = true
		feed.Open(ctx, client, feed.Filter{Fields: "metadata.name=" + ref.Name}, keepNothing[*document.Document], t.Changed.Raise)
		feed.Open(ctx, t.client.Policies(), feed.Filter{}, keepNothing[*api.ReleasePolicy], t.Changed.Raise)
	}
	w, err := workloadOf(object)
	if err != nil {
		return w, err
	}
	policy, err := t.client.PolicyFor(ctx, ref, object.GetLabels())
	if err != nil {
		return w, err
	}
	if policy != nil {
		w.Under(policy, ref)
	}
	if w.Hold == api.HoldHeld {
		err = t.readSaved(ctx, &w)
	}
	return w, err
}

func workloadOf(object *document.Document) (view.Workload, error) {
	present, err := template.Parse(object.Spec["template"])
	if err != nil {
		return view.Workload{}, err
	}
	labels := object.GetLabels()
	return view.Workload{UID: object.GetUID(), Revision: present.Revision, Hold: api.Hold(labels[api.LabelHold]), Labels: labels}, nil
}

// keepNothing is for a feed that only says when to look again.
func keepNothing[O feed.Object](O, struct{}) struct{} { return struct{}{} }

// readSaved adds what Kiln remembers of a held workload, which is on its newest copy of the template.
func (t *Tracker) readSaved(ctx context.Context, w *view.Workload) error {
	cluster, err := t.client.Cluster(ctx, t.finder.Ref.Cluster)
	if err != nil {
		return err
	}
	selector := fmt.Sprintf("%s=%s,!%s", api.LabelWorkload, w.UID, api.LabelGate)
	list, err := cluster.Apps.ControllerRevisions(t.client.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil || len(list.Items) == 0 {
		return err
	}
	notes := saved.Notes(slices.MaxFunc(list.Items, func(a, b appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) }).Annotations)
	w.Rejected, w.Stopped, w.Bypassed = notes.Rejected(w.Revision), notes.Stopped(w.Revision), notes.Bypassed(w.Revision)
	if from, state := notes.MutatedFrom(w.Revision), w.InPolicy.State; from != "" && (state == api.WorkloadMutated || state == api.WorkloadRolledBack) {
		// It is held for no change of its owner's.
		w.Revision, w.Hold = from, api.HoldWatching
	}
	return nil
}
