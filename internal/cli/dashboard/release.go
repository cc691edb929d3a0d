package dashboard

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/view"
)

// batchesShown is the most in the timeline, around the current one.
const batchesShown = 30

type releasePage struct {
	view.Release
	Namespace string
	Created   moment
	// Change is what the question before a decision repeats.
	Change string
	// Policy made the release, if it is not empty.
	Policy, PolicyLink string
	Warnings           []string
	Batches            []batch
	// Earlier and Later count the batches that the timeline leaves out.
	Earlier, Later int32
	Log            []decision
	// Awaited are the buttons that the release waits for, and Others the rest. They stand apart, so that a gate that is reached
	// moves no button under the pointer.
	Awaited, Others []button
	// Obstacles says, once for each cause, why some buttons are off.
	Obstacles []string
	Commands  []string
}

type batch struct {
	view.Batch
	Current bool
	Checks  []check
}

type check struct {
	view.State
	// Graph is nil for a check that gives no values.
	Graph *graph
}

type decision struct {
	Text string
	Time moment
}

func (r *request) release() content {
	namespace, name := r.http.PathValue("namespace"), r.http.PathValue("name")
	c := content{Title: name, Tab: "/"}
	i := slices.IndexFunc(r.Rows, func(row view.Row) bool { return row.Release != nil && row.Namespace == namespace && row.Name == name })
	switch {
	case i >= 0:
		c.Release = r.releasePage(r.Rows[i])
		c.Title += ": " + c.Release.State.Text
	case r.Namespace != "" && namespace != r.Namespace:
		c.Missing = fmt.Sprintf("This dashboard shows only namespace %s. Start another with --namespace %s.", r.Namespace, namespace)
	default:
		c.Missing = fmt.Sprintf("Namespace %s has no release of this name. It may have been deleted: a policy keeps only its latest releases.", namespace)
	}
	return c
}

func (r *request) releasePage(row view.Row) *releasePage {
	br := row.Release
	p := &releasePage{
		Release: view.ReleaseOf(br, r.now), Namespace: br.Namespace, Created: r.moment(row.Created), Change: strings.TrimSuffix(row.Workloads+": "+row.Change, ": "),
		Policy: br.Labels[api.LabelPolicy], Commands: row.Next(r.Scope(br.Namespace)),
	}
	// The same word as in the list, and in kubectl get.
	p.State, p.PolicyLink = row.State, searchPath("/policies", br.Namespace, p.Policy)
	p.Warnings = slices.DeleteFunc(slices.Clone(br.Status.Warnings), func(warning string) bool { return strings.Contains(p.Message, warning) })
	var batches []view.Batch
	batches, p.Later = view.BatchesAround(br, batchesShown, r.now)
	for _, b := range batches {
		drawn := batch{Batch: b, Current: b.Number == br.Status.CurrentBatch && !br.Finished()}
		for _, c := range b.Checks {
			drawn.Checks = append(drawn.Checks, check{c.State, graphOf(c.Values)})
		}
		p.Batches, p.Earlier = append(p.Batches, drawn), batches[0].Number-1
	}
	for _, d := range slices.Backward(p.Decisions) {
		p.Log = append(p.Log, decision{d.Text, r.moment(d.Time)})
	}
	for _, b := range r.buttons(br) {
		if b.Awaited {
			p.Awaited = append(p.Awaited, b)
		} else {
			p.Others = append(p.Others, b)
		}
	}
	p.Obstacles = obstacles(slices.Concat(p.Awaited, p.Others))
	return p
}

// obstacles has such lines as "Approve, Pause: you may not approve batchreleases in namespace shop".
func obstacles(buttons []button) (lines []string) {
	var causes []string
	labels := map[string][]string{}
	for _, b := range buttons {
		if b.Obstacle == "" {
			continue
		}
		if labels[b.Obstacle] == nil {
			causes = append(causes, b.Obstacle)
		}
		labels[b.Obstacle] = append(labels[b.Obstacle], b.Label)
	}
	for _, cause := range causes {
		lines = append(lines, strings.Join(labels[cause], ", ")+": "+cause+".")
	}
	return lines
}
