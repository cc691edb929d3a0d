package dashboard

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/view"
)

// The size of a graph, as in its viewBox, and the room around it for its dots.
const graphWidth, graphHeight, graphMargin = 400, 100, 6

// graph is a check's values over time, in the coordinates of an SVG image.
type graph struct {
	Dots []dot
	// Rules are its horizontal lines, and Zero the height of its axis.
	Rules []rule
	Zero  float64
	// Summary says the same in words.
	Summary string
}

type dot struct {
	X, Y  float64
	Value string
	// Bad marks a value that is out of bounds.
	Bad bool
}

type rule struct {
	Y     float64
	Label string
	// Bound is false for a line that is only there to compare with.
	Bound bool

	value float64
}

// Line is the points of a polyline through the dots.
func (g *graph) Line() string {
	var points []string
	for _, d := range g.Dots {
		points = append(points, fmt.Sprintf("%g,%g", d.X, d.Y))
	}
	return strings.Join(points, " ")
}

// graphOf takes in zero and the bounds, so that a small change does not look like a large one, and it shows how much room is left.
func graphOf(v view.Values) *graph {
	if len(v.Numbers) == 0 {
		return nil
	}
	g := &graph{Rules: rulesOf(v), Summary: v.Summary()}
	floor, ceiling := min(slices.Min(v.Numbers), 0), max(slices.Max(v.Numbers), 0)
	for _, r := range g.Rules {
		floor, ceiling = min(floor, r.value), max(ceiling, r.value)
	}
	height := func(value float64) float64 {
		share := 0.0
		// Halves, since the difference of two numbers can overflow.
		if span := ceiling/2 - floor/2; span > 0 {
			share = (value/2 - floor/2) / span
		}
		return math.Round(graphHeight - graphMargin - share*(graphHeight-2*graphMargin))
	}
	g.Zero = height(0)
	for i := range g.Rules {
		g.Rules[i].Y = height(g.Rules[i].value)
	}
	for i, value := range v.Numbers {
		g.Dots = append(g.Dots, dot{
			X: math.Round(graphMargin + float64(i)*(graphWidth-2*graphMargin)/float64(max(len(v.Numbers)-1, 1))), Y: height(value), Value: v.Format(value),
			Bad: v.Min != nil && value < *v.Min || v.Max != nil && value > *v.Max,
		})
	}
	return g
}

func rulesOf(v view.Values) (rules []rule) {
	if v.Max != nil {
		rules = append(rules, rule{value: *v.Max, Label: "max " + v.Format(*v.Max), Bound: true})
	}
	if v.Min != nil {
		rules = append(rules, rule{value: *v.Min, Label: "min " + v.Format(*v.Min), Bound: true})
	}
	if v.Stable != nil {
		allowed := min(*v.Stable*v.Ratio, 1)
		rules = append(rules,
			rule{value: allowed, Label: fmt.Sprintf("%g × stable, %s", v.Ratio, phrase.Percent(allowed)), Bound: true},
			rule{value: *v.Stable, Label: "stable pods " + phrase.Percent(*v.Stable)})
	}
	return rules
}
