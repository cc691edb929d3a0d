package draft

import (
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

// maxRoutedName leaves room for the ending of NAME-kiln-stable.
const maxRoutedName = 51

// Route has the policy split the requests for a Service, and reports whether it can.
func (p *Policy) Route(from source.Place, service string, routes ...api.RouteRef) bool {
	switch {
	case p.Targets[0].Kind == "DaemonSet":
		from.Lose("Kiln does not split the requests of a DaemonSet, so they follow the pods")
	case len(service) > maxRoutedName || len(routes) > api.MaxRoutes:
		from.Lose("Kiln splits at most %d routes, for a Service whose name has at most %d characters, so requests follow the pods", api.MaxRoutes, maxRoutedName)
	default:
		p.Strategy.Routing = &api.Routing{Service: service, Routes: routes}
		from.Note("only requests through a route are split; callers that use Service %s directly reach new pods too, whatever the weight", service)
	}
	return p.Strategy.Routing != nil
}

// RoutesTo returns the HTTPRoutes and GRPCRoutes of the input that send to one of some Services in a namespace.
func RoutesTo(in source.Input, namespace string, services ...string) (routes []*source.Object) {
	type rule struct {
		BackendRefs []gatewayv1.BackendRef `json:"backendRefs"`
	}
	for _, o := range in {
		if !o.In(namespace) || !o.Is(gatewayv1.GroupName, api.KindHTTPRoute) && !o.Is(gatewayv1.GroupName, api.KindGRPCRoute) {
			continue
		}
		rules := source.Peek[struct {
			Spec struct {
				Rules []rule `json:"rules"`
			} `json:"spec"`
		}](o).Spec.Rules
		if slices.ContainsFunc(rules, func(r rule) bool {
			return slices.ContainsFunc(r.BackendRefs, func(b gatewayv1.BackendRef) bool { return sendsTo(b, o, services) })
		}) {
			routes = append(routes, o)
		}
	}
	return routes
}

func sendsTo(b gatewayv1.BackendRef, route *source.Object, services []string) bool {
	return ptr.Deref(b.Kind, "Service") == "Service" && route.In(string(ptr.Deref(b.Namespace, ""))) && slices.Contains(services, string(b.Name))
}

// Rejoin writes the input's routes again that split requests between another tool's stable and canary Service, with one
// Service in place of the two. Requests for the canary Service would otherwise bypass Kiln's weights. It reports
// whether there was such a route.
func (p *Policy) Rejoin(in source.Input, stable, canary, joined string) bool {
	going := []string{canary}
	if stable != joined {
		going = append(going, stable)
	}
	routes := RoutesTo(in, p.Meta.Namespace, going...)
	for _, o := range routes {
		j := joint{o, stable, canary, joined}
		if o.Kind == api.KindHTTPRoute {
			p.Beside = append(p.Beside, rewrite(o, func(spec *gatewayv1.HTTPRouteSpec) {
				for i, rule := range spec.Rules {
					spec.Rules[i].BackendRefs = join(j, rule.BackendRefs, func(b *gatewayv1.HTTPBackendRef) *gatewayv1.BackendRef { return &b.BackendRef })
				}
			}))
			continue
		}
		p.Beside = append(p.Beside, rewrite(o, func(spec *gatewayv1.GRPCRouteSpec) {
			for i, rule := range spec.Rules {
				spec.Rules[i].BackendRefs = join(j, rule.BackendRefs, func(b *gatewayv1.GRPCBackendRef) *gatewayv1.BackendRef { return &b.BackendRef })
			}
		}))
	}
	return len(routes) > 0
}

func rewrite[S any](o *source.Object, change func(*S)) Object {
	meta, spec := Take[S](o)
	change(&spec)
	return NewObject(o.GroupVersionKind().GroupVersion(), o.Kind, meta, spec)
}

type joint struct {
	route                  *source.Object
	stable, canary, joined string
}

// join gives the canary backend's weight to the stable one, which keeps its port and filters.
func join[B any](j joint, backends []B, ref func(*B) *gatewayv1.BackendRef) []B {
	index := func(service string) int {
		return slices.IndexFunc(backends, func(b B) bool { return sendsTo(*ref(&b), j.route, []string{service}) })
	}
	stable, canary := index(j.stable), index(j.canary)
	if stable < 0 && canary >= 0 {
		j.route.Lose("a rule sends only to Service %s, which goes; it now sends to Service %s, and reaches new pods only by a batch's weight or match", j.canary, j.joined)
		ref(&backends[canary]).Name = gatewayv1.ObjectName(j.joined)
	}
	if stable < 0 || stable == canary {
		return backends
	}
	kept := ref(&backends[stable])
	kept.Name = gatewayv1.ObjectName(j.joined)
	if canary >= 0 {
		kept.Weight = new(ptr.Deref(kept.Weight, 1) + ptr.Deref(ref(&backends[canary]).Weight, 1))
		backends = slices.Delete(backends, canary, canary+1)
	}
	if len(backends) == 1 {
		ref(&backends[0]).Weight = nil
	}
	return backends
}
