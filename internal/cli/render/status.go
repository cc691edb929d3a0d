package render

import (
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/view"
)

// Status draws a release. Where the height is short it shows fewer batches, then fewer details, and in
// the end keeps only the top and the bottom, which says what to type.
func Status(br *api.BatchRelease, o Options) string {
	var p *page
	for _, d := range []detail{{batches: 12, targets: 32, decisions: api.MaxDecisions, remarks: true}, {3, 8, 3, true}, {3, 4, 1, false}, {1, 2, 0, false}} {
		p = newPage(o)
		if p.status(br, d) <= o.Height || o.Height <= 0 {
			return p.String()
		}
	}
	blank := func(l line) bool { return len(l) == 0 }
	top := min(slices.IndexFunc(p.lines, blank), (o.Height+1)/2)
	p.lines = slices.DeleteFunc(p.lines, blank)
	if over := len(p.lines) - o.Height; over > 0 {
		p.lines = slices.Delete(p.lines, top, top+over)
	}
	return p.String()
}

// detail is how many batches, targets and decisions are listed, and whether with the lines beneath them.
type detail struct {
	batches, targets int32
	decisions        int
	remarks          bool
}

func (p *page) status(br *api.BatchRelease, d detail) (height int) {
	r := view.ReleaseOf(br, p.Now)
	p.title(r)
	if r.Progress != nil {
		p.bar(*r.Progress)
	}
	if d.remarks {
		p.paragraph(span{}, say(r.Authors))
		p.paragraph(span{}, say(r.Class))
	}
	p.gap()
	p.targets(r.Targets, d)
	p.gap()
	p.batches(br, d)
	for _, check := range r.EndChecks {
		remark := checkRemark(check)
		p.paragraph(remark.lead, remark.text)
	}
	p.gap()
	p.decisions(r.Decisions, d.decisions)
	p.gap()
	p.paragraph(span{}, say(r.Message))
	p.next(view.Next(br, p.Scope))
	return len(p.lines)
}

func (p *page) next(commands []string) {
	for i, command := range commands {
		p.command(span{cyan, view.CommandLead(i)}, command)
	}
}

func (p *page) title(r view.Release) {
	var progress string
	for _, part := range []string{r.Position, r.Elapsed} {
		if part != "" {
			progress += "  " + part
		}
	}
	name := line{styled(bold, "%s", r.Name), styled(faint, "  %s  ", r.Action)}
	rest := line{stateSpan(r.State), styled(faint, "%s", progress)}
	if name.width()+rest.width() > p.Width {
		p.add(name...)
		name = nil
	}
	p.add(append(name, rest...)...)
}

// bar has a part each for what is done, what is started, and the rest.
func (p *page) bar(progress view.Progress) {
	label := "  " + progress.Text
	length := min(p.Width-len(label), 40)
	if length < 5 {
		p.add(say(progress.Text))
		return
	}
	// One pod of 1,000 shows, and 999 do not fill the bar.
	part := func(n int32) int {
		switch {
		case n <= 0 || progress.Total <= 0:
			return 0
		case n >= progress.Total:
			return length
		}
		return min(max(int(int64(n)*int64(length)/int64(progress.Total)), 1), length-1)
	}
	done := part(progress.Done)
	started := max(done, part(progress.Started))
	p.add(span{green, strings.Repeat("█", done)}, span{yellow, strings.Repeat("▒", started-done)},
		span{faint, strings.Repeat("░", length-started)}, say(label))
}

func (p *page) targets(targets []view.Target, d detail) {
	var rows []row
	for _, t := range targets[:min(len(targets), int(d.targets))] {
		r := row{cells: []span{say(t.Name), {}, {}, {}, say(t.Change)}}
		if t.Counted {
			r.cells[1], r.cells[2], r.cells[3] = styled(plain, "%d", t.Old), styled(plain, "%d", t.New), styled(plain, "%d", t.Ready)
		}
		if d.remarks {
			r.cells[4], r.items = say(t.Besides), t.Details
		}
		if t.Routing != "" {
			r.items = append(r.items, t.Routing)
		}
		rows = append(rows, r)
	}
	p.table([]string{"TARGET", "OLD", "NEW", "READY", "CHANGE"}, rows, 4)
	if more := len(targets) - len(rows); more > 0 {
		p.add(styled(faint, "and %d more", more))
	}
}

// decisions lists the latest ones.
func (p *page) decisions(all []view.Decision, most int) {
	earlier := max(len(all)-most, 0)
	if earlier > 0 && most > 0 {
		p.add(styled(faint, "%s", phrase.Plural(earlier, "earlier decision", "earlier decisions")))
	}
	for _, d := range all[earlier:] {
		when := styled(faint, "%s  ", d.Time.UTC().Format("2006-01-02 15:04:05Z"))
		if 3*(line{when}).width() > p.Width {
			p.add(when)
			when = indent(2)
		}
		p.paragraph(when, say(d.Text))
	}
}
