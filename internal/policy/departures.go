package policy

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/plan"
)

// Departures names what a policy's strategy sets and a release's does not have, such as "gates (1:Finish)" or
// "approval". It goes through the fields of the type, so one that is added later is never dropped in silence.
// Weights count as part of the batches. A Service can be given in several ways, so it is for the caller to compare.
func Departures(policy, release api.Strategy) (names []string) {
	if gates := LostGates(policy, release); len(gates) > 0 {
		names = append(names, fmt.Sprintf("gates (%s)", phrase.FirstFew(gates)))
	}
	if release.Routing == nil {
		// "routing" says it all.
		policy.Batches = plan.WithoutRouting(policy).Batches
	}
	policy, release = withoutDefaults(policy), withoutDefaults(release)
	var checks []string
	for _, check := range policy.Checks {
		if !slices.ContainsFunc(release.Checks, func(c api.Check) bool { return equality.Semantic.DeepEqual(c, check) }) {
			checks = append(checks, check.Name)
		}
	}
	policy.Checks = nil
	if len(checks) > 0 {
		names = append(names, fmt.Sprintf("checks (%s)", phrase.FirstFew(checks)))
	}
	from, to := reflect.ValueOf(policy), reflect.ValueOf(release)
	for i := range from.NumField() {
		value := from.Field(i)
		if value.IsZero() || equality.Semantic.DeepEqual(value.Interface(), to.Field(i).Interface()) {
			continue
		}
		name, _, _ := strings.Cut(from.Type().Field(i).Tag.Get("json"), ",")
		if value.Kind() == reflect.String {
			name += " (" + value.String() + ")"
		}
		names = append(names, name)
	}
	return names
}

func withoutDefaults(s api.Strategy) api.Strategy {
	if s.Style == api.StyleRolling {
		s.Style = ""
	}
	if s.OnFailure == api.OnFailurePause {
		s.OnFailure = ""
	}
	if s.Routing != nil {
		routing := api.Routing{Settle: api.Duration(s.Routing.Settle.Or(api.DefaultSettle).String())}
		for _, route := range s.Routing.Routes {
			routing.Routes = append(routing.Routes, route.Defaulted())
		}
		s.Routing = &routing
	}
	return s
}

// LostGates lists the gates of a policy's strategy that a release's lacks, written as for the plugin's --gates.
func LostGates(policy, release api.Strategy) (lost []string) {
	add := func(where string, had, has []api.Gate) {
		for _, gate := range had {
			if !slices.Contains(has, gate) {
				lost = append(lost, fmt.Sprintf("%s:%s", where, gate))
			}
		}
	}
	for i, batch := range policy.Batches {
		var has []api.Gate
		if i < len(release.Batches) {
			has = release.Batches[i].Gates
		}
		add(fmt.Sprint(i+1), batch.Gates, has)
	}
	add("rest", restGates(policy), restGates(release))
	return lost
}

func restGates(s api.Strategy) []api.Gate {
	if s.Rest == nil {
		return nil
	}
	return s.Rest.Gates
}
