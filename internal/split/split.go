// Package split says how the requests for a Service are divided between stable and new pods, and rewrites the rules of
// a route to do so. It is pure.
//
// The operator writes a Split into an annotation of the route. The route rule carries it into the route's spec, on that
// write and on every later one.
package split

import (
	"cmp"
	"strconv"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// The suffixes of the two Services that Kiln makes.
const (
	StableSuffix = "-kiln-stable"
	NewSuffix    = "-kiln-new"
)

// Split is what a release asks of the routes of one Service.
type Split struct {
	// Release names the release.
	Release string
	// HasNew means that NAME-kiln-new exists, and is listed beside NAME-kiln-stable. Without it, the fields below are zero.
	HasNew bool
	// Weight is the percentage of the Service's requests that goes to the new pods, and Mirror the percentage that is copied to them.
	Weight, Mirror int32
	// Match selects requests that go to the new pods whatever the weight. Any one of its entries will do.
	Match []api.RequestMatch
}

// Key is the annotation that has the Split of a Service.
func Key(service string) string { return api.AnnotationSplitPrefix + service }

// String is the value of that annotation. CEL has no JSON parser, so it is lines of fields, separated by tabs.
// No name or value can have a tab or a line break.
//
//	release	web-2
//	weight	10
//	mirror	5
//	match	header	Exact	x-preview	yes	query	Exact	beta	1
//
// There is a line for the weight only with HasNew, and one for each entry of Match.
func (s Split) String() string {
	lines := []string{"release\t" + s.Release}
	if s.HasNew {
		lines = append(lines, "weight\t"+strconv.Itoa(int(s.Weight)))
	}
	if s.Mirror > 0 {
		lines = append(lines, "mirror\t"+strconv.Itoa(int(s.Mirror)))
	}
	for _, match := range s.Match {
		lines = append(lines, "match"+conditions("header", match.Headers)+conditions("query", match.QueryParams))
	}
	return strings.Join(lines, "\n")
}

func conditions(part string, all []api.ValueMatch) string {
	var text strings.Builder
	for _, c := range all {
		text.WriteString("\t" + strings.Join([]string{part, cmp.Or(c.Type, "Exact"), c.Name, c.Value}, "\t"))
	}
	return text.String()
}

// Owner is the release that the value of an annotation names.
func Owner(value string) string {
	first, _, _ := strings.Cut(value, "\n")
	return strings.TrimPrefix(first, "release\t")
}
