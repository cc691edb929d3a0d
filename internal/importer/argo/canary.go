package argo

import (
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

func (t *translation) canary(c canary) {
	if c.TrafficRouting.Has() {
		t.router(c)
	} else {
		for _, service := range []text{c.StableService, c.CanaryService} {
			if service.Has() {
				service.Lose("Kiln changes no selector, so Service %s will send requests to old and new pods alike", t.manages(service))
			}
		}
	}
	w := walk{translation: t, weighted: c.TrafficRouting.Has()}
	background := c.Analysis
	startingStep, first := int(background.StartingStep.Get()), int32(1)
	for i, s := range c.Steps.Items {
		w.step(s)
		if i == startingStep {
			first = max(t.Last(), 1)
		}
	}
	if w.startGate {
		w.all(c.Steps.Place)
	}
	if background.Has() {
		// It runs until every pod is new, so the batch that would be implied needs a number.
		if t.Last() == 0 || w.weight < 100 {
			w.all(background.Place)
		}
		t.addMetrics(t.analysis(background.Analysis), t.From(first), true)
	}
	t.Strategy.Style = t.style(c)
}

// style keeps stable pods where the Rollout does. A canary Deployment has another name than the Rollout, so a query that
// names the workload or its pods would miss the new ones. That style is only for a policy without queries.
func (t *translation) style(c canary) api.Style {
	replicas := t.rollout.Spec.Replicas
	switch {
	case t.Strategy.Routing != nil:
		if !c.DynamicStableScale.Get() {
			c.TrafficRouting.Note("old pods leave as their requests do, as with dynamicStableScale, so a rollback has to start some again")
		}
		return api.StyleSurge
	case t.Last() == 0 || !c.TrafficRouting.Has() && replicas.Get() > 1:
		return ""
	case !slices.ContainsFunc(t.Strategy.Checks, func(c api.Check) bool { return c.Job == nil }):
		return api.StyleCanary
	case replicas.Get() == 1 && t.Last() > 1:
		replicas.Lose("with one pod, no old pod is left after the first batch; give it two or more")
	}
	return api.StyleSurge
}

// router keeps the weights if a Gateway API route is known to send to the stable Service.
func (t *translation) router(c canary) {
	routing := c.TrafficRouting
	if total := routing.MaxTrafficWeight.Or(100); total != 100 {
		routing.MaxTrafficWeight.Refuse("Kiln's weights are whole percentages; write the steps out of 100")
	}
	var stable, canary string
	if c.StableService.Has() || routing.Plugins.GatewayAPI.Has() {
		stable = t.manages(c.StableService)
	}
	if c.CanaryService.Has() {
		canary = t.manages(c.CanaryService)
	}
	for _, route := range routing.ManagedRoutes.Items {
		// These only declare the names that the steps use.
		route.Name.Skip()
	}
	routes, ours := t.pluginRoutes(routing)
	if !ours && len(draft.RoutesTo(t.in, t.Meta.Namespace, stable)) == 0 {
		routing.Lose("Kiln splits only HTTPRoutes and GRPCRoutes in the workload's namespace" + draft.FollowsPods)
		return
	}
	if !t.Route(routing.Place, stable, routes...) {
		return
	}
	if delay := draft.Seconds(c.ScaleDownDelaySeconds); delay > api.DefaultSettle {
		t.Strategy.Routing.Settle = draft.Duration(delay)
	}
	if canary != "" && !t.Rejoin(t.in, stable, canary, stable) {
		c.CanaryService.Note("take Service %s out of the routes, or its requests bypass the weights; a route that is in the input is written again without it", canary)
	}
}

// pluginRoutes returns the routes of the Gateway API plugin, unless they are in another namespace.
func (t *translation) pluginRoutes(routing trafficRouting) (routes []api.RouteRef, ok bool) {
	plugin := routing.Plugins.GatewayAPI
	switch namespace := plugin.Namespace.Get(); {
	case namespace != "" && t.Meta.Namespace == "":
		plugin.Namespace.Note("the Deployment and the policy must be in namespace %s too", namespace)
	case namespace != "" && namespace != t.Meta.Namespace:
		plugin.Namespace.Lose("is not the Rollout's namespace, so these routes are not split")
		return nil, false
	}
	add := func(kind string, single text, list source.List[routeRef]) {
		names := []text{single}
		for _, route := range list.Items {
			names = append(names, route.Name)
			if !route.UseHeaderRoutes.Get() && len(routing.ManagedRoutes.Items) > 0 {
				route.UseHeaderRoutes.Lose("is not true, and a batch's match applies to every route")
			}
		}
		for _, name := range slices.DeleteFunc(names, func(name text) bool { return !name.Has() }) {
			routes = append(routes, api.RouteRef{Kind: kind, Name: draft.Name(name)})
		}
	}
	add(api.KindHTTPRoute, plugin.HTTPRoute, plugin.HTTPRoutes)
	add(api.KindGRPCRoute, plugin.GRPCRoute, plugin.GRPCRoutes)
	return routes, len(routes) > 0
}
