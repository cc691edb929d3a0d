package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/question"
)

// maxRequests is more than a window can have, and keeps the sums finite.
const maxRequests = 1e15

var compareKind = Kind{
	Field: "compare",
	Rights: []Right{
		{Verb: "get", Resource: "secrets", NameField: "prometheus.secretName"},
		{Verb: "get", Resource: "secrets", NameField: "json.secretName"},
	},
	is:       func(check api.Check) bool { return check.Compare != nil },
	endpoint: comparedAt,
	placeholders: func(check api.Check) (used, error) {
		c, err := parseComparison(check.Compare)
		if err != nil {
			return nil, err
		}
		return slices.Concat(c.bad.used(), c.total.used()), nil
	},
	validate:   validateCompare,
	dependency: func(check api.Check) dependency { return credentialsOf(*comparedAt(check)) },
	ask:        askCompare,
}

func comparedAt(check api.Check) *api.Endpoint {
	if check.Compare.JSON != nil {
		return &check.Compare.JSON.Endpoint
	}
	return cmp.Or(check.Compare.Prometheus, &api.Endpoint{})
}

func validateCompare(r *Runner, check api.Check) error {
	field, endpoint := "prometheus", *comparedAt(check)
	if check.Compare.JSON != nil {
		field, endpoint = "json", withoutPlaceholders(endpoint)
	}
	if err := r.validateEndpoint(endpoint); err != nil {
		return fmt.Errorf("%s.%w", field, err)
	}
	return nil
}

// A comparison is the two queries of a compare check.
type comparison struct{ bad, total query }

func parseComparison(check *api.CompareCheck) (c comparison, err error) {
	parse := func(text string) (query, error) {
		parsed, err := parsePromQL(text)
		if err == nil && !parsed.used().anyOf(placeWindow) {
			err = errors.New("needs the range [${window}], so that no request is counted twice")
		}
		return instantQuery{parsed}, err
	}
	if check.JSON != nil {
		request, err := parseJSONRequest(*check.JSON, inComparedJSON)
		if err != nil {
			return c, fmt.Errorf("json.%w", err)
		}
		if !request.used().anyOf(placeQuery) {
			return c, errors.New("json: needs ${query} in its url or body, to stand for bad and total")
		}
		parse = request.around
	}
	if c.bad, err = forEitherVersion(parse(check.Bad)); err != nil {
		return c, fmt.Errorf("bad: %w", err)
	}
	if c.total, err = forEitherVersion(parse(check.Total)); err != nil {
		return c, fmt.Errorf("total: %w", err)
	}
	return c, nil
}

// forEitherVersion refuses a query that would give the same for both versions, since such a check could never fail.
func forEitherVersion(parsed query, err error) (query, error) {
	switch {
	case err != nil:
		return nil, err
	case parsed.used().anyOf(ofStablePods...):
		return nil, errors.New("is run for the stable pods too: use ${pods} or ${revision} for both versions")
	case !parsed.used().anyOf(ofNewPods...):
		return nil, errors.New("needs ${pods} or ${revision}, to tell the new pods from the stable ones")
	}
	return parsed, nil
}

// A wrappedQuery is a text in an API's own language, which takes the place of ${query} in a request.
type wrappedQuery struct {
	text    template
	request jsonRequest
}

func (r jsonRequest) around(text string) (query, error) {
	parsed, err := parseTemplate(text, inJSON)
	wrapped := wrappedQuery{parsed, r}
	if names := wrapped.used(); err == nil && (!names.anyOf(ofWindowStart...) || !names.anyOf(ofWindowEnd...)) {
		err = errors.New("needs the window's start and end, here or in the request, so that no request is counted twice")
	}
	return wrapped, err
}

func (w wrappedQuery) used() used { return slices.Concat(w.text.used(), w.request.used()) }

func (w wrappedQuery) run(ctx context.Context, s server, v values, window question.Window) reading {
	text, err := w.text.render(v)
	if err != nil {
		return reading{trouble: broken("%v", err)}
	}
	v = maps.Clone(v)
	v[placeQuery] = text
	return w.request.run(ctx, s, v, window)
}

// askCompare only counts. The verdict depends on earlier windows, which the release's status has.
func askCompare(ctx context.Context, r *Runner, q question.Question, _ func(string)) question.Answer {
	c, err := parseComparison(q.Check.Compare)
	if err != nil {
		return broken("%v", err)
	}
	return r.askEndpoint(ctx, q, withoutPlaceholders(*comparedAt(q.Check)), c.ask)
}

// ask counts every target that it can, so that one whose query is broken does not hide another that fails.
func (c comparison) ask(ctx context.Context, s server, q question.Question) question.Answer {
	answer := question.Answer{Verdict: question.Counted, Window: q.Window}
	var troubles []question.Answer
	for _, target := range q.Targets {
		if len(target.NewPods) == 0 && target.Due == 0 {
			continue
		}
		counts := c.countBoth(ctx, s, q, target)
		if counts.Trouble.Verdict != "" {
			counts.Trouble = about(q, target, counts.Trouble)
			troubles = append(troubles, counts.Trouble)
		}
		answer.Counts = append(answer.Counts, counts)
	}
	switch {
	case len(answer.Counts) == 0:
		return nothingTested()
	case len(troubles) == len(answer.Counts):
		// The window is asked for again.
		return question.Worst(troubles, nil)
	}
	return answer
}

func (c comparison) countBoth(ctx context.Context, s server, q question.Question, target question.Subject) question.Counts {
	counts, v := question.Counts{Target: target.Ref, StableServes: target.StableServes}, valuesOf(q, target)
	if len(target.NewPods) == 0 {
		counts.Trouble = undecided("no new pod is running")
		return counts
	}
	v.setPods(target.PodRevision, target.NewPods)
	counts.New, counts.Trouble = c.count(ctx, s, v, q.Window)
	if counts.Trouble.Verdict == "" && len(target.StablePods) > 0 {
		v.setPods(target.StablePodRevision, target.StablePods)
		counts.Stable, counts.Trouble = c.count(ctx, s, v, q.Window)
	}
	return counts
}

// count asks for the requests of one version. The answer has a verdict if that went wrong.
func (c comparison) count(ctx context.Context, s server, v values, window question.Window) (api.RequestCounts, question.Answer) {
	bad, trouble := sum("bad", s.read(ctx, c.bad, v, window))
	if trouble.Verdict != "" {
		return api.RequestCounts{}, trouble
	}
	total, trouble := sum("total", s.read(ctx, c.total, v, window))
	// Prometheus estimates each series by itself, so a count can be a little off.
	switch slack := 1 + total/10; {
	case trouble.Verdict != "":
	case total < 0 || bad < -slack:
		trouble = broken("bad gave %.4g and total %.4g, but a count cannot be negative", bad, total)
	case bad > total+slack:
		trouble = broken("bad gave %.4g and total %.4g, but total must include the bad requests", bad, total)
	}
	return api.RequestCounts{Bad: max(min(bad, total), 0), Total: total}, trouble
}

// sum adds up a reading. No data is 0: a counter of errors often does not exist until there is one.
func sum(field string, r reading) (total float64, trouble question.Answer) {
	for _, s := range r.samples {
		total += s.value
	}
	switch {
	case r.trouble.Verdict != "":
		r.trouble.Message = field + ": " + r.trouble.Message
		return 0, r.trouble
	case r.warning != "":
		return 0, undecided("%s: %s", field, partial(r.warning))
	case math.IsNaN(total) || math.Abs(total) > maxRequests:
		return 0, broken("%s gave %v, which is not a count", field, total)
	}
	return total, question.Answer{}
}
