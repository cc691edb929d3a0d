package render

import (
	"math"
	"slices"
	"strings"

	"github.com/kiln-operator/kiln/internal/question"
	"github.com/kiln-operator/kiln/internal/view"
)

var bars = []rune("▁▂▃▄▅▆▇█")

// graph draws values as bars. They rise from zero, so that a small change does not look like a large one.
func graph(v view.Values) string {
	lowest, highest := slices.Min(v.Numbers), slices.Max(v.Numbers)
	// Halves, since the difference of two numbers can overflow.
	floor, ceiling := min(lowest, 0)/2, max(highest, 0)/2
	var drawn strings.Builder
	for _, value := range v.Numbers {
		height := 0.0
		if ceiling > floor {
			height = (value/2 - floor) / (ceiling - floor)
		}
		drawn.WriteRune(bars[int(math.Round(height*float64(len(bars)-1)))])
	}
	return drawn.String() + " " + v.Summary()
}

var answers = map[question.Verdict]view.State{
	"":                 {Text: "was not asked", Mark: view.MarkNotReached},
	question.Pass:      {Text: "passes", Mark: view.MarkPassed},
	question.Fail:      {Text: "fails", Mark: view.MarkFailed},
	question.Undecided: {Text: "is undecided", Mark: view.MarkSkipped},
	question.Broken:    {Text: "is broken", Mark: view.MarkFailed},
}

// Trial draws a check's answer, with each query as it was sent. Queries are not wrapped, so that they can be copied.
func Trial(t view.Trial, o Options) string {
	p, answer := newPage(o), answers[t.Answer]
	mark := marks[answer.Mark]
	p.paragraph(span{mark.tone, mark.symbol + " "}, styled(plain, "%s %s: %s", t.Check, answer.Text, t.Message))
	for _, q := range t.Queries {
		p.lines = append(p.lines, line{indent(4), styled(faint, "%s", q.Query)})
		p.paragraph(say("      → "), say(q.Result))
	}
	return p.String()
}
