package view

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/split"
)

// Routing says whose requests a planned release would split. It is empty for a target with no routing.
func (t PlannedTarget) Routing() string {
	switch {
	case t.Service == "":
		return ""
	case t.RoutesUnknown:
		return "Requests for Service " + t.Service + " are split"
	case len(t.Routes) == 0:
		return "No route sends to Service " + t.Service + "; " + previewAt(t.Service)
	}
	return fmt.Sprintf("Requests for Service %s are split in %s", t.Service, routeNames(t.Routes))
}

// Requests is the requests that new pods get in a step, as in "10% + match". It is empty for a target with no routing.
func (b PlannedBatch) Requests(step Step) string {
	if step.Weight == nil {
		return ""
	}
	text := fmt.Sprintf("%d%%", *step.Weight)
	if len(b.Match) > 0 {
		text += " + match"
	}
	if b.Mirror > 0 {
		text += fmt.Sprintf(" + mirror %d%%", b.Mirror)
	}
	return text
}

// Matches has a line for each entry of the batch's match.
func (b PlannedBatch) Matches() (lines []string) {
	for _, match := range b.Match {
		all := append(conditions("header", match.Headers), conditions("query parameter", match.QueryParams)...)
		lines = append(lines, "match: "+strings.Join(all, " and "))
	}
	return lines
}

func conditions(part string, all []api.ValueMatch) (texts []string) {
	for _, c := range all {
		verb := "is"
		if c.Type == "RegularExpression" {
			verb = "matches"
		}
		texts = append(texts, fmt.Sprintf("%s %s %s %s", part, c.Name, verb, c.Value))
	}
	return texts
}

// requests is Requests for all the targets that a batch moves. Their default weights may differ.
func (b PlannedBatch) requests() string {
	var all []string
	for _, step := range b.Steps {
		if text := b.Requests(step); text != "" && !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	return phrase.FirstFew(all)
}

// routingInForce says where a target's requests go now. It is empty unless Kiln's Services are in use.
func routingInForce(br *api.BatchRelease, r *api.RoutingStatus) string {
	switch {
	case r == nil || br.Finished():
		return ""
	case len(r.Routes) == 0:
		return "Requests: no route sends to Service " + r.Service + "; " + previewAt(r.Service)
	case r.SettledWeight == nil:
		return ""
	}
	text := fmt.Sprintf("Requests: %d%% to new pods", *r.SettledWeight)
	switch {
	case r.Weight == nil:
		text += ", returning to Service " + r.Service
	case *r.Weight != *r.SettledWeight:
		text += fmt.Sprintf(", changing to %d%%", *r.Weight)
	}
	if r.Matching {
		text += ", and those that match"
	}
	if r.Mirror > 0 {
		text += fmt.Sprintf(", %d%% mirrored", r.Mirror)
	}
	return text + " (" + routeNames(r.Routes) + ")"
}

func weightInForce(br *api.BatchRelease, r *api.RoutingStatus) *int32 {
	if r == nil || br.Finished() || len(r.Routes) == 0 {
		return nil
	}
	return r.SettledWeight
}

func previewAt(service string) string {
	return "the new pods are at Service " + service + split.NewSuffix
}

func routeNames(routes []api.RouteRef) string {
	names := make([]string, len(routes))
	for i, route := range routes {
		names[i] = route.String()
	}
	return phrase.FirstFew(names)
}
