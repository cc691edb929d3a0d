package view

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Fleet is what could be read of one namespace, or of all.
type Fleet struct {
	// Releases are oldest first.
	Releases []*api.BatchRelease
	Policies []*api.ReleasePolicy
	Held     []HeldWorkload
	// Idle workloads are under a policy and not held. They matter only for their labels, to a selector.
	Idle []HeldWorkload
	ClusterWide
	// Partial means that some policies or workloads could not be read.
	Partial bool
}

// HeldWorkload is a workload with the label kiln.dev/hold.
type HeldWorkload struct {
	Namespace string
	Ref       api.TargetRef
	Labels    labels.Set
}

// rowKey identifies a workload, or any other row, by the name that a list shows.
type rowKey struct{ namespace, name string }

// rowBuilder is the working state of rows. It has each workload once, by the row that says the most of it.
type rowBuilder struct {
	rows []Row
	// labels has those of the workloads that were read, and ofPolicy those of each workload's policy.
	labels, ofPolicy map[rowKey]labels.Set
	// running has the workloads of unfinished releases, and listed those with a row of their own.
	running, listed map[rowKey]bool
	latest          map[rowKey]*api.BatchRelease
}

func (f Fleet) rows() []Row {
	b := rowBuilder{
		labels: map[rowKey]labels.Set{}, ofPolicy: map[rowKey]labels.Set{},
		running: map[rowKey]bool{}, listed: map[rowKey]bool{}, latest: map[rowKey]*api.BatchRelease{},
	}
	for _, w := range slices.Concat(f.Idle, f.Held) {
		b.labels[rowKey{w.Namespace, w.Ref.String()}] = w.Labels
	}
	for _, br := range f.Releases {
		for _, at := range targetKeys(br) {
			b.running[at], b.latest[at] = b.running[at] || !br.Finished(), br
		}
	}
	for _, policy := range f.Policies {
		b.addPolicy(policy)
	}
	for _, w := range f.Held {
		b.addHeld(w)
	}
	for _, br := range f.Releases {
		b.addRelease(br)
	}
	return append(b.rows, f.clusterWideRows()...)
}

func targetKeys(br *api.BatchRelease) (keys []rowKey) {
	for _, name := range releasestatus.TargetNames(br.Spec) {
		keys = append(keys, rowKey{br.Namespace, name})
	}
	return keys
}

func groupOf(state State) Group {
	switch state.Mark {
	case MarkFailed:
		return GroupFailed
	case MarkWaiting:
		return GroupWaiting
	}
	return GroupRunning
}

func (b *rowBuilder) addRelease(br *api.BatchRelease) {
	s := SummaryOf(br, 0, br.CreationTimestamp.Time)
	row := Row{
		Namespace: br.Namespace, Name: br.Name, Group: groupOf(s.State), State: s.State, Batch: s.Batch, Created: br.CreationTimestamp.Time,
		Workloads: s.Target, Change: shipping(br), Message: Message(br), Release: br, labels: b.labelsOf(br),
	}
	if state := br.Status.Summary.State; state != "" && (br.Finished() || br.Status.ObservedGeneration == br.Generation) {
		// It is the word that kubectl get shows. An older operator does not write it.
		row.State.Text = string(state)
	}
	if br.Finished() {
		row.Group = GroupFinished
		row.overlooked = s.State.Mark == MarkFailed && !br.Restored() &&
			slices.ContainsFunc(targetKeys(br), func(at rowKey) bool { return b.latest[at] == br && !b.listed[at] })
	}
	b.rows = append(b.rows, row)
}

// labelsOf has a set for each workload of a release. The release stands in for that workload's row, and may lack its
// labels: one made by hand has none of them, and a policy's none by which a tool prunes.
func (b *rowBuilder) labelsOf(br *api.BatchRelease) (sets []labels.Set) {
	for _, at := range targetKeys(br) {
		sets = append(sets, labels.Merge(labels.Merge(b.labels[at], b.ofPolicy[at]), br.Labels))
	}
	return sets
}

// shipping is what a release does to all of its targets, each thing said once.
func shipping(br *api.BatchRelease) string {
	var parts []string
	for i, target := range br.Spec.Targets {
		if text := change(br.Spec.Action, target, releasestatus.Target(&br.Status, i)); text != "" && !slices.Contains(parts, text) {
			parts = append(parts, text)
		}
	}
	text := strings.Join(parts, "; ")
	if action := br.Spec.Action; action != api.ActionUpdate && action != api.ActionScale {
		text = strings.TrimSpace(strings.ToLower(string(action)) + " " + text)
	}
	return text
}

func (b *rowBuilder) addPolicy(policy *api.ReleasePolicy) {
	own := labels.Merge(policy.Labels, labels.Set{api.LabelPolicy: policy.Name})
	for _, entry := range policy.Status.Workloads {
		at := rowKey{policy.Namespace, entry.String()}
		held := Held{Ref: entry.TargetRef, State: workloadState(entry.State), Why: entry.Message, policy: policy, entry: entry, labels: b.labels[at]}
		switch {
		case entry.State == api.WorkloadConflict:
			// Whatever runs is the other policy's, and does not settle this.
			b.add(at, held, own)
			continue
		case !b.running[at] && entry.State == api.WorkloadReleasing && entry.Release != nil && !b.has(at, entry.Release.Name):
			// The policy was read after the releases. Without a row until its release is seen, the change would seem to be gone.
		case b.running[at], entry.State == api.WorkloadReleasing && entry.Message == "":
			// The release has a row, or has just ended. Either way the hold is not one without a release.
			b.listed[at], b.ofPolicy[at] = true, own
			continue
		case entry.State == api.WorkloadPending && faultOf(policy, entry) != "":
			held.State, held.Why = policyFault, entry.String()+" has a change that is not released until policy "+policy.Name+" is corrected"
		}
		b.listed[at] = true
		b.add(at, held, own)
	}
	if stalled := ownStall(policy); stalled != nil {
		b.rows = append(b.rows, Row{
			Namespace: policy.Namespace, Name: "policy/" + policy.Name, Group: GroupFailed, State: State{stalled.Reason, MarkFailed}, Message: stalled.Message,
			labels: []labels.Set{own},
		})
	}
}

// has reports whether a workload's latest release has this name.
func (b *rowBuilder) has(at rowKey, release string) bool {
	return b.latest[at] != nil && b.latest[at].Name == release
}

func (b *rowBuilder) addHeld(w HeldWorkload) {
	at := rowKey{w.Namespace, w.Ref.String()}
	if b.running[at] || b.listed[at] {
		return
	}
	b.listed[at] = true
	held := Held{Ref: w.Ref, State: noRelease, Why: unreleasedNote(w.Ref), labels: w.Labels}
	if w.Labels[api.LabelRemote] == "true" {
		held.entry.State = api.WorkloadReleasing
		held.State, held.Why = workloadState(api.WorkloadReleasing), remoteNote(w.Ref, w.Labels[api.LabelRelease])
	} else if last := b.latest[at]; last != nil && last.Status.Result == api.ResultCanceled {
		held.State, held.Why = workloadState(api.WorkloadStopped), w.Ref.String()+" is held: release "+last.Name+" was stopped"
	}
	b.add(at, held, nil)
}

// add gives a workload a row. A selector sees the labels of its policy and its own, as it would on its release. For one
// that has not been read, its last release speaks.
func (b *rowBuilder) add(at rowKey, held Held, ofPolicy labels.Set) {
	own, read := b.labels[at]
	if last := b.latest[at]; !read && last != nil {
		own = last.Labels
	}
	b.rows = append(b.rows, Row{
		Namespace: at.namespace, Name: at.name, Group: groupOf(held.State), State: held.State, Message: held.Why, held: &held,
		labels: []labels.Set{labels.Merge(own, ofPolicy)},
	})
}
