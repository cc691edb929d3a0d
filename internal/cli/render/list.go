package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/view"
)

// List draws rows, with their namespaces if they are from several. Each has one line if all fit; otherwise its details go
// beneath it. A name is never cut, since it is what a person types next. Where the height is short, the last rows go.
func List(rows []view.Row, namespaces bool, o Options) string {
	if len(rows) == 0 {
		return ""
	}
	if o.Width <= 0 {
		// A pipe most often leads to a pager or a log, which a person reads.
		o.Width = 80
	}
	draw := func(n int) *page {
		p := newPage(o)
		if !p.flatList(rows[:n], namespaces) {
			p.stackedList(rows[:n], namespaces)
		}
		p.gap()
		p.paragraph(span{}, styled(faint, "%s", tally(rows, n)))
		if slices.ContainsFunc(rows, func(r view.Row) bool { return r.Group == view.GroupFailed || r.Group == view.GroupWaiting }) {
			p.command(span{cyan, view.CommandLead(0)}, view.Command(o.Scope, "status", "NAME"))
		}
		return p
	}
	shown := len(rows)
	if o.Height > 0 {
		shown = min(shown, o.Height)
	}
	p := draw(shown)
	for o.Height > 0 && len(p.lines) > o.Height && shown > 1 {
		shown--
		p = draw(shown)
	}
	if o.Height > 0 {
		p.lines = p.lines[:min(len(p.lines), o.Height)]
	}
	return p.String()
}

// WideList draws one line for each row, however long.
func WideList(rows []view.Row, namespaces bool, o Options) string {
	o.Width = 0
	p := newPage(o)
	p.flatList(rows, namespaces)
	return p.String()
}

// tally counts the rows of each group.
func tally(rows []view.Row, shown int) string {
	counts := map[view.Group]int{}
	for _, r := range rows {
		counts[r.Group]++
	}
	var parts []string
	for _, group := range view.Groups {
		if n := counts[group]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, strings.ToLower(string(group))))
		}
	}
	text := strings.Join(parts, ", ")
	if shown < len(rows) {
		text += fmt.Sprintf(" (%d not shown)", len(rows)-shown)
	}
	return text
}

// cause is a row's message, where its state and its change do not say enough.
func cause(r view.Row) string {
	if r.Release != nil && r.State.Mark != view.MarkFailed && r.Release.Status.Freeze == nil {
		return ""
	}
	return strings.TrimPrefix(r.Message, r.Name+" ")
}

func (p *page) age(r view.Row) span {
	if r.Created.IsZero() {
		return span{}
	}
	return say(duration.HumanDuration(max(p.Now.Sub(r.Created), 0)))
}

func aligned(cells line, widths []int) (l line) {
	for i, cell := range cells {
		if widths[i] > 0 {
			l = append(l, cell, indent(max(widths[i]-line{cell}.width(), 0)+2))
		}
	}
	return l[:max(len(l)-1, 0)]
}

// flatList draws a line for each row, unless one would be too long even without the column of workloads.
func (p *page) flatList(rows []view.Row, namespaces bool) (fits bool) {
	// Even with no bound on the width, a message of a thousand characters is too long for a table.
	const longestCause, workloads = 100, 5
	table := []line{headings("NAMESPACE", "NAME", "STATE", "BATCH", "AGE", "WORKLOAD", "DETAILS")}
	for _, r := range rows {
		details := slices.DeleteFunc([]string{r.Change, phrase.Clip(cause(r), longestCause)}, func(text string) bool { return text == "" })
		table = append(table, line{say(r.Namespace), say(r.Name), stateSpan(r.State), say(r.Batch), p.age(r), say(r.Workloads), say(strings.Join(details, "; "))})
	}
	widths := columns(table)
	if !namespaces {
		widths[0] = 0
	}
	tooWide := func(cells line) bool { return aligned(cells, widths).width() > p.Width }
	if slices.ContainsFunc(table, tooWide) && !slices.ContainsFunc(rows, func(r view.Row) bool { return r.Release != nil && r.Change == "" }) {
		widths[workloads] = 0
	}
	if slices.ContainsFunc(table, tooWide) {
		return false
	}
	for _, cells := range table {
		p.add(aligned(cells, widths)...)
	}
	return true
}

// stackedList has namespaces as headings. A name that is too long for its column has a line to itself.
func (p *page) stackedList(rows []view.Row, namespaces bool) {
	margin := 0
	if namespaces {
		margin = 2
	}
	table := []line{headings("NAME", "STATE", "BATCH", "AGE")}
	for _, r := range rows {
		table = append(table, line{say(strings.Repeat(" ", margin) + r.Name), stateSpan(r.State), say(r.Batch), p.age(r)})
	}
	widths := columns(table)
	room := p.Width
	for _, width := range widths[1:] {
		if width > 0 {
			room -= width + 2
		}
	}
	widths[0] = max(min(widths[0], room), len("NAME"))
	p.add(aligned(table[0], widths)...)
	for i, r := range rows {
		if namespaces && (i == 0 || rows[i-1].Namespace != r.Namespace) {
			p.paragraph(span{}, styled(bold, "%s:", cmp.Or(r.Namespace, "Cluster-wide")))
		}
		cells := table[i+1]
		if cells[:1].width() > widths[0] {
			p.paragraph(indent(margin), say(r.Name))
			cells[0] = span{}
		}
		p.add(aligned(cells, widths)...)
		p.beneath(indent(margin+2), r)
	}
}

// beneath has a line for what a row ships, with the workload if there is room, and up to two for its cause.
func (p *page) beneath(lead span, r view.Row) {
	switch both := (line{lead, styled(faint, "%s  %s", r.Workloads, r.Change)}); {
	case r.Release == nil:
	case r.Change == "" || both.width() <= p.Width:
		p.add(both...)
	default:
		p.add(lead, styled(faint, "%s", r.Change))
	}
	parts := wrap(Clean(cause(r)), max(p.Width-line{lead}.width(), 2), true)
	if len(parts) > 2 {
		// The page cuts the second line.
		parts = []string{parts[0], strings.Join(parts[1:], " ")}
	}
	for _, part := range parts {
		p.add(lead, span{faint, part})
	}
}
