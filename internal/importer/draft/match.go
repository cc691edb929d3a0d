package draft

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

const (
	maxMatches        = 4
	maxHeaderValue    = 1024
	regularExpression = "RegularExpression"
)

var (
	headerName = regexp.MustCompile(`^[-A-Za-z0-9_.]{1,128}$`)
	matchValue = regexp.MustCompile(`^[!-~]+( [!-~]+)*$`)
)

// StringMatch is a condition on a header, as Argo Rollouts and Flagger write it.
type StringMatch struct {
	source.Place
	Exact, Prefix, Suffix, Regex source.Value[string]
}

// On is the condition for the header or query parameter with a name.
func (m StringMatch) On(name string) api.ValueMatch {
	switch {
	case m.Regex.Has():
		return api.ValueMatch{Type: regularExpression, Name: name, Value: m.Regex.Get()}
	case m.Prefix.Has():
		return api.ValueMatch{Type: regularExpression, Name: name, Value: "^" + regexp.QuoteMeta(m.Prefix.Get()) + ".*"}
	case m.Suffix.Has():
		return api.ValueMatch{Type: regularExpression, Name: name, Value: ".*" + regexp.QuoteMeta(m.Suffix.Get()) + "$"}
	}
	return api.ValueMatch{Name: name, Value: m.Exact.Get()}
}

// AddMatch appends a match that was read from a field, unless it is lost. Half a match would fit more requests than the
// whole, so it is lost if anything in the field is unread.
func AddMatch(matches []api.RequestMatch, from source.Place, match api.RequestMatch) (_ []api.RequestMatch, ok bool) {
	err := errors.Join(validateValues(match.Headers), validateValues(match.QueryParams))
	switch {
	case !from.Whole() || len(match.Headers)+len(match.QueryParams) == 0:
		err = errors.New("a batch can match only headers and query parameters")
	case len(matches) == maxMatches:
		err = fmt.Errorf("a batch has at most %d matches", maxMatches)
	}
	if err != nil {
		from.Lose("%v, so these requests stay with the stable pods"+Gated, err)
		return matches, false
	}
	return append(matches, match), true
}

func validateValues(values []api.ValueMatch) error {
	if len(values) > maxMatches {
		return fmt.Errorf("a match has at most %d headers and %d query parameters", maxMatches, maxMatches)
	}
	for i, v := range values {
		if !headerName.MatchString(v.Name) || !matchValue.MatchString(v.Value) || len(v.Value) > maxHeaderValue ||
			!slices.Contains([]string{"", "Exact", regularExpression}, v.Type) ||
			slices.ContainsFunc(values[:i], func(before api.ValueMatch) bool { return before.Name == v.Name }) {
			return fmt.Errorf("the condition on %q is empty, repeated, of an unknown type or not printable ASCII", v.Name)
		}
	}
	return nil
}
