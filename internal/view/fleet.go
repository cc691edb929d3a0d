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

// place identifies a workload.
type place struct{ namespace, workload string }

// census is the working state of rows. It has each workload once, by the row that says the most of it.
type census struct {
	rows []Row
	// labels has those of the workloads that were read, and ofPolicy those of each workload's policy.
	labels, ofPolicy map[place]labels.Set
	// running has the workloads of unfinished releases, and listed those with a row of their own.
	running, listed map[place]bool
	latest          map[place]*api.BatchRelease
}

func (f Fleet) rows() []Row {
	c := census{
		labels: map[place]labels.Set{}, ofPolicy: map[place]labels.Set{},
		running: map[place]bool{}, listed: map[place]bool{}, latest: map[place]*api.BatchRelease{},
	}
	for _, w := range slices.Concat(f.Idle, f.Held) {
		c.labels[place{w.Namespace, w.Ref.String()}] = w.Labels
	}
	for _, br := range f.Releases {
		for _, at := range placesOf(br) {
			c.running[at], c.latest[at] = c.running[at] || !br.Finished(), br
		}
	}
	for _, policy := range f.Policies {
		c.addPolicy(policy)
	}
	for _, w := range f.Held {
		c.addHeld(w)
	}
	for _, br := range f.Releases {
		c.addRelease(br)
	}
	return append(c.rows, f.clusterWideRows()...)
}

func placesOf(br *api.BatchRelease) (places []place) {
	for _, name := range releasestatus.TargetNames(br.Spec) {
		places = append(places, place{br.Namespace, name})
	}
	return places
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

func (c *census) addRelease(br *api.BatchRelease) {
	s := SummaryOf(br, 0, br.CreationTimestamp.Time)
	row := Row{
		Namespace: br.Namespace, Name: br.Name, Group: groupOf(s.State), State: s.State, Batch: s.Batch, Created: br.CreationTimestamp.Time,
		Workloads: s.Target, Change: shipping(br), Message: Message(br), Release: br, labels: c.labelsOf(br),
	}
	if state := br.Status.Summary.State; state != "" && (br.Finished() || br.Status.ObservedGeneration == br.Generation) {
		// It is the word that kubectl get shows. An older operator does not write it.
		row.State.Text = string(state)
	}
	if br.Finished() {
		row.Group = GroupFinished
		row.overlooked = s.State.Mark == MarkFailed && !br.Restored() &&
			slices.ContainsFunc(placesOf(br), func(at place) bool { return c.latest[at] == br && !c.listed[at] })
	}
	c.rows = append(c.rows, row)
}

// labelsOf has a set for each workload of a release. The release stands in for that workload's row, and may lack its
// labels: one made by hand has none of them, and a policy's none by which a tool prunes.
func (c *census) labelsOf(br *api.BatchRelease) (sets []labels.Set) {
	for _, at := range placesOf(br) {
		sets = append(sets, labels.Merge(labels.Merge(c.labels[at], c.ofPolicy[at]), br.Labels))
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

func (c *census) addPolicy(policy *api.ReleasePolicy) {
	own := labels.Merge(policy.Labels, labels.Set{api.LabelPolicy: policy.Name})
	for _, entry := range policy.Status.Workloads {
		at := place{policy.Namespace, entry.String()}
		held := Held{Ref: entry.TargetRef, State: workloadState(entry.State), Why: entry.Message, policy: policy, entry: entry, labels: c.labels[at]}
		switch {
		case entry.State == api.WorkloadConflict:
			// Whatever runs is the other policy's, and does not settle this.
			c.add(at, held, own)
			continue
		case !c.running[at] && entry.State == api.WorkloadReleasing && entry.Release != nil && !c.has(at, entry.Release.Name):
			// The policy was read after the releases. Without a row until its release is seen, the change would seem to be gone.
		case c.running[at], entry.State == api.WorkloadReleasing && entry.Message == "":
			// The release has a row, or has just ended. Either way the hold is not one without a release.
			c.listed[at], c.ofPolicy[at] = true, own
			continue
		case entry.State == api.WorkloadPending && faultOf(policy, entry) != "":
			held.State, held.Why = policyFault, entry.String()+" has a change that is not released until policy "+policy.Name+" is corrected"
		}
		c.listed[at] = true
		c.add(at, held, own)
	}
	if stalled := ownStall(policy); stalled != nil {
		c.rows = append(c.rows, Row{
			Namespace: policy.Namespace, Name: "policy/" + policy.Name, Group: GroupFailed, State: State{stalled.Reason, MarkFailed}, Message: stalled.Message,
			labels: []labels.Set{own},
		})
	}
}

// has reports whether a workload's latest release has this name.
func (c *census) has(at place, release string) bool {
	return c.latest[at] != nil && c.latest[at].Name == release
}

func (c *census) addHeld(w HeldWorkload) {
	at := place{w.Namespace, w.Ref.String()}
	if c.running[at] || c.listed[at] {
		return
	}
	c.listed[at] = true
	held := Held{Ref: w.Ref, State: noRelease, Why: unreleasedNote(w.Ref), labels: w.Labels}
	if w.Labels[api.LabelRemote] == "true" {
		held.entry.State = api.WorkloadReleasing
		held.State, held.Why = workloadState(api.WorkloadReleasing), remoteNote(w.Ref, w.Labels[api.LabelRelease])
	} else if last := c.latest[at]; last != nil && last.Status.Result == api.ResultCanceled {
		held.State, held.Why = workloadState(api.WorkloadStopped), w.Ref.String()+" is held: release "+last.Name+" was stopped"
	}
	c.add(at, held, nil)
}

// add gives a workload a row. A selector sees the labels of its policy and its own, as it would on its release. For one
// that has not been read, its last release speaks.
func (c *census) add(at place, held Held, ofPolicy labels.Set) {
	own, read := c.labels[at]
	if last := c.latest[at]; !read && last != nil {
		own = last.Labels
	}
	c.rows = append(c.rows, Row{
		Namespace: at.namespace, Name: at.workload, Group: groupOf(held.State), State: held.State, Message: held.Why, held: &held,
		labels: []labels.Set{labels.Merge(own, ofPolicy)},
	})
}
