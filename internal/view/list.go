package view

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Group sorts the rows of a list by how much they need a person.
type Group string

// The groups.
const (
	// GroupFailed has gone wrong, and stays so until a person acts.
	GroupFailed Group = "Failed"
	// GroupWaiting waits for an approval, a resume or a release by hand.
	GroupWaiting  Group = "Waiting"
	GroupRunning  Group = "Running"
	GroupFinished Group = "Finished"
	// GroupIdle is a sound class or cluster policy, or a freeze that is not active.
	GroupIdle Group = "Idle"
)

// Groups has the groups in the order of a list.
var Groups = []Group{GroupFailed, GroupWaiting, GroupRunning, GroupFinished, GroupIdle}

// Row is a release, a workload that no running release accounts for, a policy that is at fault itself, or a cluster-wide
// object, which has no namespace.
type Row struct {
	Namespace string
	// Name is as the plugin's verbs take it: a release's name, deployment/web or policy/shop.
	Name  string
	Group Group
	State State
	// Batch is as in 2/5.
	Batch string
	// Created is zero unless the row is a release.
	Created time.Time
	// Workloads and Change are a release's, in a few words.
	Workloads, Change string
	Message           string
	// Release is nil for a workload or a policy.
	Release *api.BatchRelease

	held *Held
	// A selector must match one of the sets of labels. overlooked marks a finished release whose failure no other row tells of.
	labels     []labels.Set
	overlooked bool
}

// Next lists the commands of which a person is to choose one.
func (r Row) Next(scope string) []string {
	switch {
	case r.Release != nil:
		return Next(r.Release, scope)
	case r.held != nil:
		return r.held.Next(scope)
	}
	return nil
}

// Policy is the policy that a workload's row comes from, or nil.
func (r Row) Policy() *api.ReleasePolicy {
	if r.held == nil {
		return nil
	}
	return r.held.policy
}

// Filter chooses rows. The zero value leaves out only what is finished or idle.
type Filter struct {
	// Selector may be nil.
	Selector labels.Selector
	// Waiting keeps all that needs a person, and Failed what has gone wrong. With both, a row needs to be only one.
	Waiting, Failed bool
	// All adds the finished releases, and the idle cluster-wide objects.
	All bool
}

// Listing is a list, with what needs a person first.
type Listing struct {
	Rows []Row
	// Others is what the filter has left out. It tells what has become of a row that was there before.
	Others []Row
	// AllNamespaces means that a row must be shown with its namespace.
	AllNamespaces bool
}

// List lists a fleet.
func (f Fleet) List(filter Filter) (l Listing) {
	rows := f.rows()
	slices.SortStableFunc(rows, func(a, b Row) int {
		order := cmp.Or(cmp.Compare(slices.Index(Groups, a.Group), slices.Index(Groups, b.Group)), cmp.Compare(a.Namespace, b.Namespace))
		if a.Group == GroupFinished {
			order = cmp.Or(order, b.Created.Compare(a.Created))
		}
		return cmp.Or(order, cmp.Compare(a.Name, b.Name))
	})
	for _, row := range rows {
		if filter.keeps(row, f.Partial) {
			l.Rows = append(l.Rows, row)
		} else {
			l.Others = append(l.Others, row)
		}
	}
	return l
}

func (f Filter) keeps(r Row, partial bool) bool {
	finished := r.Group == GroupFinished
	// Where policies or workloads cannot be read, a release stands in for the workload that it has left in trouble.
	standsIn := r.overlooked && partial && (r.Release.Labels[api.LabelPolicy] != "" || len(r.Next("")) > 0)
	switch {
	case f.Selector != nil && !slices.ContainsFunc(r.labels, func(set labels.Set) bool { return f.Selector.Matches(set) }):
		return false
	case r.Group == GroupFailed, standsIn:
		return true
	case f.Failed && finished && r.State.Mark == MarkFailed && (f.All || r.overlooked):
		return true
	case f.Waiting || f.Failed:
		return f.Waiting && r.Group == GroupWaiting
	}
	return !finished && r.Group != GroupIdle || f.All
}
