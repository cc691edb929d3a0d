package render

import (
	"slices"
	"strings"
	"time"
)

// Options say where and when something is shown.
type Options struct {
	// Width and Height bound the picture. Zero is no bound.
	Width, Height int
	Color         bool
	Now           time.Time
	// Scope is the flags that a suggested command needs to reach the same cluster and namespace.
	Scope string
}

const unbounded = 1 << 20

type page struct {
	Options
	lines []line
}

func newPage(o Options) *page {
	if o.Width <= 0 {
		o.Width = unbounded
	}
	return &page{Options: o}
}

func (p *page) add(spans ...span) { p.lines = append(p.lines, line(spans).clip(p.Width)) }

// gap starts a new section.
func (p *page) gap() {
	if n := len(p.lines); n > 0 && len(p.lines[n-1]) > 0 {
		p.lines = append(p.lines, nil)
	}
}

// paragraph wraps a text, with its further lines indented as far as the lead.
func (p *page) paragraph(lead, text span) {
	margin := line{lead}.width()
	for _, part := range wrap(text.text, max(p.Width-margin, 2), true) {
		p.add(lead, span{text.tone, part})
		lead = indent(margin)
	}
}

// item wraps one of several texts, with its further lines indented more than the first.
func (p *page) item(margin int, text span) {
	if first := (line{indent(margin), text}); first.width() <= p.Width {
		p.add(first...)
		return
	}
	for i, part := range wrap(text.text, max(p.Width-margin-2, 2), true) {
		p.add(indent(margin+2*min(i, 1)), span{text.tone, part})
	}
}

func indent(n int) span { return say(strings.Repeat(" ", n)) }

// command wraps a command so that a shell still reads it as one.
func (p *page) command(lead span, text string) {
	text = Clean(text)
	if (line{lead, say(text)}).width() <= p.Width {
		p.add(lead, span{bold, text})
		return
	}
	parts := wrap(text, max(p.Width-(line{lead}).width()-2, 2), false)
	for i, part := range parts {
		if i < len(parts)-1 {
			part += ` \`
		}
		// A word that is too long for the indent gives the indent up.
		if (line{lead, say(part)}).width() > p.Width {
			lead = span{}
		}
		p.add(lead, span{bold, part})
		lead = indent(line{lead}.width())
	}
}

// row is a table's cells, and the remarks and items that go beneath them.
type row struct {
	cells   []span
	remarks []remark
	items   []string
}

type remark struct{ lead, text span }

// table lays rows out under headings. If they do not fit, the optional columns go, the last first,
// then the last column wraps, and then the widest is cut.
func (p *page) table(names []string, rows []row, optional ...int) {
	rows = slices.Insert(rows, 0, row{cells: headings(names...)})
	var table []line
	for _, r := range rows {
		table = append(table, r.cells)
	}
	widths := columns(table)
	last := p.fit(widths, optional)
	for _, r := range rows {
		var l line
		for i, cell := range r.cells[:last] {
			if widths[i] > 0 {
				cut := line{cell}.clip(widths[i])
				l = append(append(l, cut...), indent(widths[i]-cut.width()+2))
			}
		}
		parts := wrap(r.cells[last].text, widths[last], true)
		if len(parts) == 0 {
			p.add(l...)
		}
		for _, part := range parts {
			p.add(append(l, span{r.cells[last].tone, part})...)
			l = line{indent(l.width())}
		}
		for _, text := range r.items {
			p.item(4, say(text))
		}
		for _, remark := range r.remarks {
			p.paragraph(remark.lead, remark.text)
		}
	}
}

func headings(names ...string) (cells line) {
	for _, name := range names {
		cells = append(cells, span{faint, name})
	}
	return cells
}

// columns is the width of each column of a table whose first row is its headings. One with no text beneath has none.
func columns(table []line) []int {
	widths := make([]int, len(table[0]))
	for _, cells := range table[1:] {
		for i, cell := range cells {
			if cell.text != "" {
				widths[i] = max(widths[i], line{cell}.width(), len(table[0][i].text))
			}
		}
	}
	return widths
}

// fit narrows columns to the page, and returns the last one that is left.
func (p *page) fit(widths, optional []int) (last int) {
	const wrapped = 20
	excess := func(lastAtMost int) int {
		total := -2
		for i, w := range widths {
			if w > 0 {
				total, last = total+w+2, i
			}
		}
		return total - max(widths[last]-lastAtMost, 0) - p.Width
	}
	for _, i := range slices.Backward(optional) {
		if excess(wrapped) > 0 {
			widths[i] = 0
		}
	}
	if over := excess(unbounded); over > 0 {
		widths[last] = max(widths[last]-over, min(widths[last], wrapped))
	}
	for excess(unbounded) > 0 && slices.Max(widths) > 2 {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return last
}

func (p *page) String() string {
	var out strings.Builder
	for _, l := range p.lines {
		out.WriteString(l.render(p.Color) + "\n")
	}
	return out.String()
}

// Note draws a sentence by itself.
func Note(text string, o Options) string {
	p := newPage(o)
	p.paragraph(span{}, say(text))
	return p.String()
}
