package dashboard

import (
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/track"
	"github.com/kiln-operator/kiln/internal/next"
	"github.com/kiln-operator/kiln/internal/view"
)

type policiesPage struct {
	Filter   *filter
	Policies list[policy]
	// Shared has the cluster policies and the classes.
	Shared list[row]
	// Unread means that policies may be missing. Scope is for the commands that begin.
	Unread bool
	Scope  next.Scope
}

type policy struct {
	view.Policy
	// Link leads to its releases.
	Link string
	// Workloads are those that are held or in trouble with no release, such as one whose template is rejected.
	Workloads []row
}

func (r *request) policies() content {
	p := &policiesPage{Filter: r.filter("/policies"), Scope: next.Scope(r.Scope(r.Namespace))}
	p.Unread = slices.ContainsFunc(r.Unread, func(u track.Unread) bool { return u.Resource == resources[kindPolicy] })
	var shared []view.Row
	workloads := map[*api.ReleasePolicy][]view.Row{}
	for _, row := range r.Rows {
		switch kind := kindOf(row); {
		case row.Policy() != nil:
			workloads[row.Policy()] = append(workloads[row.Policy()], row)
		case kind != kindClass && kind != kindClusterPolicy:
		case p.Filter.keeps("", "", row.State.Text, row.Name, row.Message):
			shared = append(shared, row)
		}
	}
	type found struct {
		view.Policy
		workloads []view.Row
	}
	var policies []found
	for _, rp := range r.Policies {
		if seen := view.PolicyOf(rp); p.Filter.keeps(seen.Namespace, "", seen.State.Text, seen.Name, seen.Covers, seen.Class, seen.Message) {
			policies = append(policies, found{seen, workloads[rp]})
		}
	}
	urgency := []view.Mark{view.MarkFailed, view.MarkWaiting, view.MarkRunning, view.MarkPassed}
	slices.SortStableFunc(policies, func(a, b found) int { return slices.Index(urgency, a.State.Mark) - slices.Index(urgency, b.State.Mark) })
	p.Policies = shorten(p.Filter, "policies", "Release policies", policies, func(f found) policy {
		drawn := policy{Policy: f.Policy, Link: searchPath("/", f.Namespace, f.Name)}
		for _, w := range f.workloads {
			drawn.Workloads = append(drawn.Workloads, r.row(w))
		}
		return drawn
	})
	p.Shared = shorten(p.Filter, "shared", "Cluster policies and classes", shared, func(of view.Row) row { return row{Row: of} })
	return content{Title: "Policies", Tab: "/policies", Policies: p}
}
