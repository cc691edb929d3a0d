package checks

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/compare"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/question"
)

const (
	defaultFalseAlarms = 0.01
	defaultMinRequests = 100
)

// Compare adds the counts of a window to those of a batch, and gives the verdict on all of them. The answer must be
// Counted.
func Compare(check *api.CompareCheck, batch int32, state *api.Comparison, counted question.Answer) question.Answer {
	if counted.Window.Start.Before(state.CountedUntil.Time) {
		return question.Answer{Verdict: question.Undecided, Message: "the window has been counted or skipped"}
	}
	state.CountedUntil.Time = counted.Window.End
	if slices.ContainsFunc(counted.Counts, func(c question.Counts) bool { return compare.Comparable(c.New, c.Stable) }) {
		state.Windows++
	}
	alpha := compare.Share(falseAlarms(check), batch, len(counted.Counts))
	var answers []question.Answer
	for _, counts := range counted.Counts {
		if counts.Trouble.Verdict != "" {
			answers = append(answers, counts.Trouble)
			continue
		}
		sums := sumsOf(state, counts.Target)
		sums.New, sums.Stable = add(sums.New, counts.New), add(sums.Stable, counts.Stable)
		if compare.Comparable(counts.New, counts.Stable) {
			sums.Evidence = compare.Evidence(sums.Evidence).With(state.Windows, ptr.Deref(check.Ratio, compare.DefaultRatio), counts.New, counts.Stable)
		}
		answer := judge(check, *sums, counts, alpha)
		answer.Target = counts.Target
		if counts.New.Total > 0 {
			answer.Value = new(counts.New.Bad / counts.New.Total)
		}
		if len(counted.Counts) > 1 {
			answer.Message = counts.Target.String() + ": " + answer.Message
		}
		answers = append(answers, answer)
	}
	return question.Worst(answers, question.Higher)
}

func sumsOf(state *api.Comparison, target api.TargetRef) *api.TargetComparison {
	i := slices.IndexFunc(state.Targets, func(t api.TargetComparison) bool { return t.Target == target.String() })
	if i < 0 {
		i, state.Targets = len(state.Targets), append(state.Targets, api.TargetComparison{Target: target.String()})
	}
	return &state.Targets[i]
}

func add(a, b api.RequestCounts) api.RequestCounts {
	round := func(count float64) float64 { return math.Round(count*100) / 100 }
	return api.RequestCounts{Bad: round(a.Bad + b.Bad), Total: round(a.Total + b.Total)}
}

func judge(check *api.CompareCheck, sums api.TargetComparison, last question.Counts, alpha float64) question.Answer {
	needed, message := minRequests(check), describe(sums.New, sums.Stable)
	switch {
	case compare.Evidence(sums.Evidence).Alarms(alpha):
		// After a long good time, the sums hardly show what has just gone wrong.
		if share(last.New) > 2*share(sums.New) {
			message = "in the last window, " + describe(last.New, last.Stable)
		}
		return question.Answer{Verdict: question.Fail, Message: message}
	case sums.New.Total < needed:
		message = fmt.Sprintf("new pods had %s of the %s needed", phrase.Count(math.Floor(sums.New.Total)), requests(needed))
		if last.StableServes && sums.New.Total+sums.Stable.Total == 0 {
			message += "; nor had the stable pods any, so check the query, and that window spans several scrapes"
		}
		return question.Answer{Verdict: question.Undecided, Message: message}
	case last.StableServes && sums.Stable.Total < needed && share(sums.New) > ptr.Deref(check.Ratio, compare.DefaultRatio)*share(sums.Stable):
		// Against 11 stable requests, not even 100 failures of 100 would be enough evidence.
		message = fmt.Sprintf("new pods failed %s of %s; stable pods had %s of the %s needed to compare",
			phrase.Percent(share(sums.New)), requests(sums.New.Total), phrase.Count(math.Floor(sums.Stable.Total)), requests(needed))
		return question.Answer{Verdict: question.Undecided, Message: message}
	}
	return question.Answer{Verdict: question.Pass, Message: message}
}

func minRequests(check *api.CompareCheck) float64 {
	return float64(cmp.Or(check.MinRequests, defaultMinRequests))
}

// LacksRequests reports whether a compare check has counted too few requests for a target's new pods to pass it.
func (r Run) LacksRequests(target api.TargetRef) bool {
	return r.Status.Comparison != nil && slices.ContainsFunc(r.Status.Comparison.Targets, func(t api.TargetComparison) bool {
		return t.Target == target.String() && t.New.Total < minRequests(r.Check.Compare)
	})
}

func describe(fresh, stable api.RequestCounts) string {
	text := fmt.Sprintf("new pods failed %s of %s; ", phrase.Percent(share(fresh)), requests(fresh.Total))
	if stable.Total == 0 {
		return text + "no stable pod had any, so nothing was compared"
	}
	return text + "stable pods " + phrase.Percent(share(stable))
}

func requests(count float64) string {
	if math.Round(count) == 1 {
		return "1 request"
	}
	return phrase.Count(count) + " requests"
}

func share(c api.RequestCounts) float64 {
	if c.Total == 0 {
		return 0
	}
	return c.Bad / c.Total
}

func falseAlarms(check *api.CompareCheck) float64 {
	percent, err := strconv.ParseFloat(strings.TrimSuffix(check.FalseAlarms, "%"), 64)
	if err != nil {
		return defaultFalseAlarms
	}
	return percent / 100
}
