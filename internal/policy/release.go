package policy

import (
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/attribution"
	"github.com/kiln-operator/kiln/internal/tracking"
)

// labelApplySet would have kubectl apply --prune delete a release, which is in no manifest.
const labelApplySet = "applyset.kubernetes.io/part-of"

func (p *pass) newRelease(members []*entry) *api.BatchRelease {
	record := members[0].Release
	r := &api.BatchRelease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: p.policy.Namespace, Name: record.Name, Labels: labels.Merge(p.sharedLabels(members), LabelsFor(p.policy)),
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: api.GroupVersion.String(), Kind: "ReleasePolicy", Name: p.policy.Name, UID: p.policy.UID, Controller: new(true),
			}},
		},
		Spec: api.BatchReleaseSpec{Action: api.ActionUpdate, ClassName: p.given.Spec.ClassName},
	}
	r.Labels[api.LabelPolicy] = p.policy.Name

	var refs []api.TargetRef
	var revisions []string
	for _, e := range members {
		refs, revisions = append(refs, e.Ref), append(revisions, e.Release.Revision)
		r.Spec.Targets = append(r.Spec.Targets, api.Target{TargetRef: e.Ref})
		if before := e.running(); before != nil && metav1.IsControlledBy(before, p.policy) {
			// A change to another target must not set going what a person has paused.
			r.Spec.Preempt, r.Spec.Paused = true, r.Spec.Paused || before.Spec.Paused
		}
	}
	r.Annotations = map[string]string{api.AnnotationRevisions: strings.Join(revisions, ",")}
	if authors := authorsOf(members); authors != "" {
		r.Annotations[api.AnnotationAuthor] = authors
	}
	if r.Spec.Paused {
		r.Annotations[api.AnnotationReason] = "the release that this one replaces was paused"
	}
	if record.Immediate {
		r.Spec.Strategy = api.Strategy{Style: api.StyleRolling, Deadline: p.given.Spec.Strategy.Deadline, Notify: p.given.Spec.Strategy.DeepCopy().Notify}
		return r
	}
	// The template is the manifest's, so deleting the release, or the policy with it, does not take it away.
	r.Spec.DeletionPolicy, r.Spec.Revert = api.CancelStop, p.given.Spec.Revert
	r.Spec.Targets, r.Spec.Strategy = TargetsFor(p.given, refs), StrategyFor(p.given, refs)
	NoteRouting(p.given, r)
	if record.IgnoresSchedule {
		r.Spec.Strategy.Schedule = nil
	}
	return r
}

// sharedLabels is the labels that all of a release's workloads have, so that people can select it by those. One that
// the shard goes by is left out: under shard!=blue, a workload's shard=blue would give the release to another manager.
func (p *pass) sharedLabels(members []*entry) map[string]string {
	shared := maps.Clone(members[0].Labels)
	maps.DeleteFunc(shared, func(key, value string) bool {
		return tracking.IsLabel(key) ||
			slices.ContainsFunc(p.seen.Shard, func(r labels.Requirement) bool { return r.Key() == key }) ||
			slices.ContainsFunc(members, func(e *entry) bool {
				own, has := e.Labels[key]
				return !has || own != value
			})
	})
	return shared
}

// authorsOf is the annotation that lists everyone with a change in a release. Whoever made the latest comes last.
func authorsOf(members []*entry) (annotation string) {
	changed := func(e *entry) time.Time {
		if e.Template == nil {
			return time.Time{}
		}
		return e.Template.Since
	}
	for _, e := range slices.SortedStableFunc(slices.Values(members), func(a, b *entry) int { return changed(a).Compare(changed(b)) }) {
		annotation = attribution.WithAuthors(annotation, 1+api.MaxCoauthors, e.Authors...)
	}
	return annotation
}

// LabelsFor is the policy's labels that a release takes over, which keep both in one manager's shard.
func LabelsFor(policy *api.ReleasePolicy) map[string]string {
	taken := map[string]string{}
	maps.Copy(taken, policy.Labels)
	delete(taken, labelApplySet)
	delete(taken, api.LabelRequired)
	return taken
}
