package dashboard

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/next"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/view"
)

// The lists of the fleet's page. Their ids are also values of the filter "state".
const (
	listMine    = "mine"
	listOthers  = "others"
	listRunning = "running"
	listHistory = "history"
)

var fleetLists = []struct{ ID, Title string }{
	{listMine, "Waiting for you"}, {listOthers, "Waiting for others"}, {listRunning, "Running"}, {listHistory, "History"},
}

type fleetPage struct {
	Filter *filter
	Lists  []list[row]
	// Matches counts the rows that pass the filter. Empty means that there would be none without it either.
	Matches int
	Empty   bool
	// Watched counts the workloads that policies watch, and Scope is for the commands that begin.
	Watched int32
	Scope   next.Scope
}

// States leaves out the ids of lists.
func (p *fleetPage) States() []string {
	return slices.DeleteFunc(p.Filter.States(), func(state string) bool {
		return slices.ContainsFunc(p.Lists, func(l list[row]) bool { return l.ID == state })
	})
}

// row is a line of a list.
type row struct {
	view.Row
	// Link leads to more about it, if there is more.
	Link     string
	Time     moment
	Progress *view.Progress
	// Commands is what a person can type, for a row that is no release.
	Commands []string
}

func (r *request) fleet() content {
	p := &fleetPage{Filter: r.filter("/"), Empty: true, Scope: next.Scope(r.Scope(r.Namespace))}
	byList := map[string][]view.Row{}
	for i, id := range r.listOfEachRow() {
		if id == "" {
			continue
		}
		p.Empty = false
		row := r.Rows[i]
		var texts []string
		if p.Filter.searches() {
			texts = searchTexts(row)
		}
		if p.Filter.keeps(row.Namespace, id, row.State.Text, texts...) {
			byList[id] = append(byList[id], row)
			p.Matches++
		}
	}
	slices.SortStableFunc(byList[listHistory], func(a, b view.Row) int { return timeOf(b).Compare(timeOf(a)) })
	for _, l := range fleetLists {
		p.Lists = append(p.Lists, shorten(p.Filter, l.ID, l.Title, byList[l.ID], r.row))
	}
	for _, policy := range r.Policies {
		p.Watched += policy.Status.Watched
	}
	title := "Releases"
	if mine := len(byList[listMine]); mine > 0 {
		title = fmt.Sprintf("(%d) %s", mine, title)
	}
	return content{Title: title, Tab: "/", Fleet: p}
}

// listOfEachRow gives the id of each row's list, or none for a row that belongs on another page.
func (r *request) listOfEachRow() []string {
	ids := make([]string, len(r.Rows))
	// Rights are asked for namespace by namespace, and the cluster may be far away.
	var asking errgroup.Group
	asking.SetLimit(32)
	for i, row := range r.Rows {
		switch {
		case row.Group == view.GroupIdle, row.Group == view.GroupWaiting && kindOf(row) == kindFreeze:
		case row.Group == view.GroupRunning:
			ids[i] = listRunning
		case row.Group == view.GroupFinished:
			ids[i] = listHistory
		default:
			asking.Go(func() error {
				ids[i] = listOthers
				if r.waitsForUser(row) {
					ids[i] = listMine
				}
				return nil
			})
		}
	}
	_ = asking.Wait() // No function fails.
	return ids
}

// The first parts of the names of rows that are neither releases nor workloads.
const (
	kindPolicy        = "policy"
	kindClass         = "releaseclass"
	kindClusterPolicy = "clusterreleasepolicy"
	kindFreeze        = "releasefreeze"
)

var resources = map[string]string{kindPolicy: "releasepolicies", kindClass: "releaseclasses", kindClusterPolicy: "clusterreleasepolicies", kindFreeze: "releasefreezes"}

func kindOf(row view.Row) string {
	if kind, _, found := strings.Cut(row.Name, "/"); found {
		return kind
	}
	return ""
}

// waitsForUser reports whether the user can take one of the steps that a row waits for.
func (r *request) waitsForUser(row view.Row) bool {
	br := row.Release
	switch resource := resources[kindOf(row)]; {
	case resource != "":
		return r.rights.has(kilnRight("patch", resource, row.Namespace, ""))
	case br == nil:
		return r.rights.has(kilnRight("create", "batchreleases", row.Namespace, ""))
	case releasestatus.WaitingReason(br) == api.ReasonFrozen:
		// It waits for the freeze to end, even if the user could override that.
		return false
	}
	// The first question spares one for each release where the user can only look.
	return r.rights.has(kilnRight("patch", "batchreleases", br.Namespace, "")) &&
		slices.ContainsFunc(next.OfRelease(br, ""), func(step api.NextStep) bool { return r.obstacle(br, step.Verb) == "" })
}

func searchTexts(row view.Row) []string {
	texts := []string{row.Name, row.Change, row.Message}
	if br := row.Release; br != nil {
		texts = append(append(texts, releasestatus.TargetNames(br.Spec)...), br.Status.Author, br.Labels[api.LabelPolicy])
		if name := freezeOf(br); name != "" && !br.Finished() {
			texts = append(texts, kindFreeze+"/"+name)
		}
		for _, target := range br.Status.Targets {
			if target.Change != nil {
				for _, image := range target.Change.Images {
					texts = append(texts, image.Old, image.New)
				}
			}
		}
	}
	return texts
}

// timeOf is when a release finished, or else when it was created.
func timeOf(row view.Row) time.Time {
	if row.Release != nil && row.Release.Status.CompletionTime != nil {
		return row.Release.Status.CompletionTime.Time
	}
	return row.Created
}

func (r *request) row(of view.Row) row {
	drawn := row{Row: of, Time: r.moment(timeOf(of))}
	_, name, _ := strings.Cut(of.Name, "/")
	switch kind := kindOf(of); {
	case of.Release != nil:
		drawn.Link = releasePath(of.Namespace, of.Name)
		if !of.Release.Finished() {
			drawn.Progress = view.ReleaseOf(of.Release, r.now).Progress
		} else if of.State.Mark == view.MarkPassed {
			// The state and the change have said it all.
			drawn.Message = ""
		}
	case kind == kindFreeze:
		drawn.Link = "/freezes"
	case resources[kind] != "":
		drawn.Link = searchPath("/policies", of.Namespace, name)
	default:
		drawn.Link, drawn.Commands = searchPath("/", of.Namespace, of.Name), of.Next(r.Scope(of.Namespace))
	}
	return drawn
}
