package view

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/compare"
	"github.com/kiln-operator/kiln/internal/phrase"
)

// Check is the state of a check in a batch.
type Check struct {
	State
	Values Values
}

// Values are the last that a check's query gave, oldest first.
type Values struct {
	Numbers []float64
	// Shares means that they are parts of 1, to be shown as percentages.
	Shares bool
	// Min and Max are the bounds that each value must keep, if there are any.
	Min, Max *float64
	// Stable is for a compare check: the share of the stable pods' requests that were bad in this batch. The new pods may
	// have Ratio times as many, over the whole batch and not in each window.
	Stable *float64
	Ratio  float64
}

// Format prints one of the values, or a bound.
func (v Values) Format(value float64) string {
	if v.Shares {
		return phrase.Percent(value)
	}
	return fmt.Sprint(value)
}

// Summary is such as "last 0.3, lowest 0.1, highest 0.7". There must be a value.
func (v Values) Summary() string {
	lowest, highest := slices.Min(v.Numbers), slices.Max(v.Numbers)
	switch {
	case len(v.Numbers) == 1:
		return "last " + v.Format(lowest)
	case lowest == highest:
		return "always " + v.Format(lowest)
	}
	return fmt.Sprintf("last %s, lowest %s, highest %s", v.Format(v.Numbers[len(v.Numbers)-1]), v.Format(lowest), v.Format(highest))
}

func valuesOf(c api.CheckStatus, checks []api.Check) Values {
	v := Values{Numbers: c.Values, Shares: c.Comparison != nil}
	i := slices.IndexFunc(checks, func(check api.Check) bool { return check.Name == c.Name })
	if i < 0 {
		return v
	}
	switch check := checks[i]; {
	case check.Prometheus != nil:
		v.Min, v.Max = check.Prometheus.Min, check.Prometheus.Max
	case check.JSON != nil:
		v.Min, v.Max = check.JSON.Min, check.JSON.Max
	case check.Compare != nil && c.Comparison != nil && len(c.Comparison.Targets) == 1:
		// With several targets, the values are not all of the same one.
		if stable := c.Comparison.Targets[0].Stable; stable.Total > 0 {
			v.Stable, v.Ratio = new(stable.Bad/stable.Total), ptr.Deref(check.Compare.Ratio, compare.DefaultRatio)
		}
	}
	return v
}

func checkState(c api.CheckStatus) State {
	name := c.Name
	if c.ReportOnly {
		name += " (report only)"
	}
	state := State{fmt.Sprintf("%s check %s: %s", c.At, name, c.Result), MarkRunning}
	if c.Asked > 1 {
		state.Text += fmt.Sprintf(", %d of %d good", c.Passes, c.Asked)
	}
	if c.Message != "" {
		state.Text += ": " + c.Message
	}
	switch c.Result {
	case api.CheckPassed:
		state.Mark = MarkPassed
	case api.CheckFailed:
		state.Mark = MarkFailed
	case api.CheckIgnored:
		state.Mark = MarkSkipped
	}
	if c.ReportOnly && state.Mark == MarkFailed {
		state.Mark = MarkSkipped
	}
	return state
}
