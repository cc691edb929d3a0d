package argo

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

// bounds are the values that pass. Both ends are included.
type bounds struct{ min, max *float64 }

var (
	comparison = regexp.MustCompile(`^(?:result(?:\[0\])?|asFloat\(result(?:\[0\])?\))(<=|>=|==|<|>|!=)(-?[0-9.]+(?:[eE][-+]?[0-9]+)?)$`)
	everyItem  = regexp.MustCompile(`^all\(result,\{?#([^{}()&|]+)\}?\)$`)
	// noData is the usual way to let a result with no data pass.
	noData   = regexp.MustCompile(`^(?:(?:len\(result\)==0|isNaN\(result(?:\[0\])?\))\|\|)+`)
	opposite = map[string]string{"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
)

// passing returns the values for which a measurement is successful.
func (c *metricCheck) passing(e *expander) (b bounds) {
	success, failure := c.from.SuccessCondition, c.from.FailureCondition
	if success.Get()+failure.Get() == "" {
		e.fail(errors.New("it has no condition, and a check needs a bound"))
	}
	if written := strings.Join(strings.Fields(e.plain(success.Get())), ""); written != "" {
		if noData.MatchString(written) {
			success.Lose("no data does not pass a check: the query is repeated, and fails at its timeout (end it with `or vector(0)` if no data means 0)")
		}
		e.fail(b.narrow(noData.ReplaceAllString(written, ""), false))
	}
	if written := strings.Join(strings.Fields(e.plain(failure.Get())), ""); written != "" {
		var notFailing bounds
		e.fail(notFailing.narrow(written, true))
		e.fail(b.narrow(written, true))
		if e.err == nil && !reflect.DeepEqual(b, notFailing) {
			failure.Lose("a value that fits neither condition fails the check and rolls back, where Argo Rollouts pauses")
		}
	}
	if b.min == nil && b.max == nil || b.min != nil && b.max != nil && *b.min > *b.max {
		e.fail(errors.New("its conditions give no range of values that pass"))
	}
	return b
}

// narrow keeps the values for which a condition without spaces holds, or with negate those for which it does not.
func (b *bounds) narrow(condition string, negate bool) error {
	joint := "&&"
	if negate {
		joint = "||"
	}
	for term := range strings.SplitSeq(condition, joint) {
		if !negate {
			// A check needs data to pass in any case, and holds every value against its bounds.
			if term == "len(result)>0" {
				continue
			}
			term = everyItem.ReplaceAllString(term, "result$1")
		}
		found := comparison.FindStringSubmatch(term)
		if found == nil {
			return fmt.Errorf("its condition %s is not a range of numbers", condition)
		}
		operator := found[1]
		if negate {
			operator = opposite[operator]
		}
		limit, err := strconv.ParseFloat(found[2], 64)
		if err != nil || operator == "!=" || math.Abs(limit) == math.MaxFloat64 {
			return fmt.Errorf("its condition %s is not a range of numbers", condition)
		}
		b.apply(operator, limit)
	}
	return nil
}

// apply takes the next number for a strict comparison, so that `< 1` does not let 1 pass.
func (b *bounds) apply(operator string, limit float64) {
	switch operator {
	case "<":
		limit = math.Nextafter(limit, math.Inf(-1))
	case ">":
		limit = math.Nextafter(limit, math.Inf(1))
	}
	if operator[0] != '<' && (b.min == nil || limit > *b.min) {
		b.min = &limit
	}
	if operator[0] != '>' && (b.max == nil || limit < *b.max) {
		b.max = &limit
	}
}
