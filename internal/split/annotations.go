package split

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

var percentage = regexp.MustCompile(`^(100|[1-9]?[0-9])$`)

// Splits reads the splits in a route's annotations, by the name of their Service. It skips a line that it cannot read,
// so the worst that a damaged annotation does is to send every request to the stable pods.
func Splits(annotations map[string]string) map[string]Split {
	splits := map[string]Split{}
	for key, value := range annotations {
		if service, ok := strings.CutPrefix(key, api.AnnotationSplitPrefix); ok {
			splits[service] = parse(value)
		}
	}
	return splits
}

func parse(value string) Split {
	lines, s := strings.Split(value, "\n"), Split{Release: Owner(value)}
	s.Weight, s.HasNew = firstPercentage(lines, "weight\t")
	if !s.HasNew {
		return s
	}
	s.Mirror, _ = firstPercentage(lines, "mirror\t")
	for _, line := range lines {
		if entry, ok := parseMatch(line); ok {
			s.Match = append(s.Match, entry)
		}
	}
	return s
}

func firstPercentage(lines []string, prefix string) (percent int32, found bool) {
	for _, line := range lines {
		if text, ok := strings.CutPrefix(line, prefix); ok && percentage.MatchString(text) {
			number, err := strconv.ParseInt(text, 10, 32)
			return int32(number), err == nil
		}
	}
	return 0, false
}

func parseMatch(line string) (entry api.RequestMatch, ok bool) {
	rest, ok := strings.CutPrefix(line, "match\t")
	if !ok {
		return entry, false
	}
	for c := range slices.Chunk(strings.Split(rest, "\t"), 4) {
		if len(c) < 4 || c[0] != "header" && c[0] != "query" || c[1] != "Exact" && c[1] != "RegularExpression" {
			return entry, false
		}
		condition := api.ValueMatch{Type: c[1], Name: c[2], Value: c[3]}
		if c[0] == "header" {
			entry.Headers = append(entry.Headers, condition)
		} else {
			entry.QueryParams = append(entry.QueryParams, condition)
		}
	}
	return entry, true
}
