package flagger

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
)

// Flagger's built-in metrics: the percentage of requests that succeed, and their 99th percentile in milliseconds.
const (
	successRate = "request-success-rate"
	duration    = "request-duration"
)

// builtIn has their queries for each provider.
var builtIn = map[string]map[string]string{
	"istio": meshQueries("istio_requests_total", `response_code!~"5.."`, "istio_request_duration_milliseconds_bucket",
		`reporter="destination", destination_workload_namespace="{{ namespace }}", destination_workload="{{ target }}"`),
	"linkerd": meshQueries("response_total", `classification!="failure"`, "response_latency_ms_bucket",
		`direction="inbound", namespace="{{ namespace }}", deployment="{{ target }}"`),
}

func meshQueries(requests, good, buckets, workload string) map[string]string {
	rate := func(series, labels string) string { return "rate(" + series + "{" + labels + "}[{{ interval }}])" }
	return map[string]string{
		successRate: "100 * sum(" + rate(requests, workload+", "+good) + ") / sum(" + rate(requests, workload) + ")",
		duration:    "histogram_quantile(0.99, sum by (le) (" + rate(buckets, workload) + "))",
	}
}

var action = regexp.MustCompile(`(?s)\{\{(.*?)\}\}`)

// render fills in a query's variables.
func (t *translation) render(query string, m metric) (_ string, err error) {
	values := map[string]string{
		"name": t.Meta.Name, "namespace": "${namespace}", "target": t.target.Name, "service": t.service, "interval": m.Interval.Or("1m"),
	}
	for name, value := range m.TemplateVariables.Get() {
		values["variables."+name] = value
	}
	return action.ReplaceAllStringFunc(query, func(found string) string {
		value, known := values[strings.TrimSpace(found[2:len(found)-2])]
		if !known {
			err = fmt.Errorf("its query has %s, which has no value here", found)
		}
		return value
	}), err
}

var (
	matcher = regexp.MustCompile("(\\w+)\\s*(=~|!~|!=|=)\\s*(\"(?:[^\"\\\\]|\\\\.)*\"|'(?:[^'\\\\]|\\\\.)*'|`[^`]*`)")
	// These kinds of label have a pod's name, a workload's name, and a name that is the same for both versions.
	podLabel      = regexp.MustCompile(`(^|_)pod(_name)?$`)
	workloadLabel = regexp.MustCompile(`(^|_)(workload|deployment)(_name)?$`)
	sharedLabel   = regexp.MustCompile(`(^|_)(namespace|container|ingress|host)(_name)?$`)
)

// aimAtNewPods rewrites the labels by which a query selects the target. Under Flagger that has only the new pods. Under
// Kiln it has the stable ones, so the query as it stands would pass any version.
func (t *translation) aimAtNewPods(query string) (_ string, err error) {
	for _, name := range []string{t.target.Name + "-primary", t.service + "-primary", t.service + "-canary"} {
		if draft.Mentions(query, name) {
			return "", fmt.Errorf("its query names %s, which goes with Flagger (use ${pods} and ${stablePods}, or a compare check)", name)
		}
	}
	return matcher.ReplaceAllStringFunc(query, func(found string) string {
		parts := matcher.FindStringSubmatch(found)
		label, positive, value := parts[1], parts[2][0] == '=', parts[3][1:len(parts[3])-1]
		switch {
		case !t.namesTarget(value) || sharedLabel.MatchString(label):
			return found
		case positive && podLabel.MatchString(label) && t.isTargetsPods(value):
			return label + `=~"${pods}"`
		case positive && workloadLabel.MatchString(label) && value == t.target.Name && t.Strategy.Style == api.StyleCanary:
			return label + `="${target}-kiln-canary"`
		}
		err = fmt.Errorf("its query has %s, which will not select the new pods alone (select them by a pod label with ${pods})", found)
		return found
	}), err
}

// namesTarget reports whether a label's value has the target's name, or a value that the target selects on. Flagger gives its
// primary pods another value, so that too has meant only the new pods.
func (t *translation) namesTarget(value string) bool {
	names := []string{t.target.Name}
	if selector := t.workload.Selector; selector != nil {
		names = slices.AppendSeq(names, maps.Values(selector.MatchLabels))
	}
	return slices.ContainsFunc(names, func(name string) bool { return draft.Mentions(value, name) })
}

// isTargetsPods reports whether a pattern is the target's name and then only wildcards, and so not another workload's.
func (t *translation) isTargetsPods(pattern string) bool {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(pattern, "^"), t.target.Name)
	return ok && strings.IndexAny(strings.TrimPrefix(rest, "-"), `.[(\`) == 0 && !strings.Contains(rest, "|")
}
