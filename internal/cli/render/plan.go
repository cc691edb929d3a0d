package render

import (
	"fmt"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/view"
)

// Plan draws what a release would do. Of very many batches it shows the first and the last.
func Plan(r view.Plan, o Options) string {
	p := newPage(o)
	p.paragraph(span{}, styled(bold, "%s", r.Title()))
	p.paragraph(span{}, say(r.Settings()))
	p.gap()

	var rows []row
	for _, t := range r.Targets {
		target := row{cells: []span{say(t.Name), styled(plain, "%d", t.Size), say(t.Change())}}
		if routing := t.Routing(); routing != "" {
			target.items = []string{routing}
		}
		if len(t.Config) > 0 {
			target.items = append(target.items, "Released with the pods: "+strings.Join(t.Config, ", "))
		}
		rows = append(rows, target)
	}
	p.table([]string{"TARGET", "SIZE", "CHANGE"}, rows)
	if len(r.Batches) > 0 {
		p.gap()
		p.planned(r)
	}
	p.warnings(r.Warnings)
	return p.String()
}

func (p *page) warnings(all []string) {
	if len(all) > 0 {
		p.gap()
	}
	for _, warning := range all {
		p.paragraph(span{yellow, "Warning: "}, say(warning))
	}
}

func (p *page) planned(r view.Plan) {
	const shown = 100
	var rows []row
	for i, batch := range r.Batches {
		if i == shown && len(r.Batches) > shown+1 {
			rows = append(rows, row{cells: []span{say("…"), {}, {}, {}, {}}})
		}
		if i >= shown && i < len(r.Batches)-1 {
			continue
		}
		number, then := fmt.Sprint(batch.Number), batch.Describe()
		if batch.Implicit {
			number += " (rest)"
		}
		for _, step := range batch.Steps {
			pods := fmt.Sprintf("%d → %d", step.From, step.To)
			if step.MaxInFlight > 0 {
				pods += fmt.Sprintf(", %d at a time", step.MaxInFlight)
			}
			if len(r.Targets) == 1 {
				step.Target = ""
			}
			rows = append(rows, row{cells: []span{say(number), say(step.Target), say(pods), say(batch.Requests(step)), say(then)}})
			number, then = "", ""
		}
		if matches := batch.Matches(); len(matches) > 0 {
			rows[len(rows)-1].items = matches
		}
	}
	heading := "NEW PODS"
	if r.Action == api.ActionScale {
		heading = "SIZE"
	}
	p.table([]string{"BATCH", "TARGET", heading, "REQUESTS", "PLAN"}, rows)
}
