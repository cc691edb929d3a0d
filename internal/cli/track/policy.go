package track

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/view"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// followedPolicy is what a Tracker keeps of a policy.
type followedPolicy struct {
	name string
	uid  types.UID
	// kinds are those that its workloads can have, and watched those of them that have a feed.
	kinds, watched []*workload.Adapter
	warn           func(string)
}

// OfPolicy follows all the changes of a policy. warn is told of workloads that the user may not read, perhaps repeatedly.
func OfPolicy(ctx context.Context, client *kube.Client, name string, warn func(string)) (*Tracker, error) {
	policy, err := client.Policy(ctx, name)
	if err != nil {
		return nil, err
	}
	t := &Tracker{client: client, policy: &followedPolicy{name: name, uid: policy.UID, warn: warn}, seen: map[types.UID]*api.BatchRelease{}}
	t.policy.note(policy)
	t.open(ctx, feed.Filter{})
	feed.Open(ctx, client.Policies(), feed.Filter{Fields: "metadata.name=" + name}, keepNothing[*api.ReleasePolicy], t.Changed.Raise)
	return t, nil
}

// note takes in the kinds of a policy's spec, and reports whether one is new.
func (p *followedPolicy) note(policy *api.ReleasePolicy) (more bool) {
	for _, kind := range kinds.All {
		named := slices.ContainsFunc(policy.Spec.Targets, func(ref api.TargetRef) bool { return ref.GroupKind() == kind.GroupKind })
		if (named || policy.Spec.Selector != nil) && !slices.Contains(p.kinds, kind) {
			p.kinds, more = append(p.kinds, kind), true
		}
	}
	return more
}

// policySnapshot reads the workloads and then the policy afresh, in the order that view.PolicySnapshot needs.
func (t *Tracker) policySnapshot(ctx context.Context, releases []*api.BatchRelease) (view.Snapshot, error) {
	members, err := t.readMembers(ctx)
	if err != nil {
		return view.Snapshot{}, err
	}
	policy, err := t.client.Policies().Get(ctx, t.policy.name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), err == nil && policy.UID != t.policy.uid:
		return view.Snapshot{Verdict: view.Failed, Final: true, Note: "Policy " + t.policy.name + " was deleted"}, nil
	case err != nil:
		return view.Snapshot{}, err
	case t.policy.note(policy):
		return t.policySnapshot(ctx, releases)
	}
	for i := range members {
		m := &members[i]
		m.Under(policy, m.Ref)
		running := slices.ContainsFunc(releases, func(br *api.BatchRelease) bool { return !br.Finished() && releasestatus.HasTarget(br, m.Ref) })
		if m.Hold == api.HoldHeld && !running {
			if err := t.readSaved(ctx, &m.Workload); err != nil {
				return view.Snapshot{}, err
			}
		}
	}
	return view.PolicySnapshot(policy, releases, members), nil
}

func (t *Tracker) readMembers(ctx context.Context) (members []view.Member, err error) {
	selector := api.LabelPolicy + "=" + t.policy.name
	for _, kind := range t.policy.kinds {
		found, client, err := t.client.Labelled(ctx, kind, selector)
		switch watched := slices.Contains(t.policy.watched, kind); {
		case apierrors.IsForbidden(err) && !watched:
			t.policy.warn(fmt.Sprintf("You may not list %s, so a change to one counts only once the policy has seen it", resourceOf(kind)))
		case err != nil:
			return nil, err
		case client != nil && !watched:
			t.policy.watched = append(t.policy.watched, kind)
			feed.Open(ctx, client, feed.Filter{Labels: selector}, keepNothing[*document.Document], t.Changed.Raise)
		}
		for i := range found {
			w, err := workloadOf(&found[i])
			if err != nil {
				return nil, err
			}
			members = append(members, view.Member{Ref: kube.RefOf(kind, found[i].GetName()), Workload: w})
		}
	}
	return members, nil
}

func resourceOf(kind *workload.Adapter) string { return kind.Resource + "." + kind.GroupKind.Group }
