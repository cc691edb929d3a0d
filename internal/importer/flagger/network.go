package flagger

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

// apexMeta is the metadata of the Service and the route.
func (t *translation) apexMeta() metav1.ObjectMeta {
	apex := t.canary.Spec.Service.Apex
	return metav1.ObjectMeta{Name: t.service, Namespace: t.Meta.Namespace, Labels: apex.Labels.Get(), Annotations: apex.Annotations.Get()}
}

// writeService writes the Service that Flagger points to the primary workload, with the target's selector.
func (t *translation) writeService() {
	s := t.canary.Spec.Service
	for _, gone := range []source.Place{s.Canary.Place, s.Primary.Place} {
		if gone.Has() {
			gone.Lose("this Service goes with Flagger; Kiln's two Services copy the annotations of Service %s", t.service)
		}
	}
	if !s.Port.Has() {
		s.Port.Refuse("is missing")
	}
	port := corev1.ServicePort{Name: s.PortName.Or("http"), Port: draft.Within(s.Port, 1, 65535), TargetPort: s.TargetPort.Get()}
	if port.TargetPort.String() == "0" {
		port.TargetPort.IntVal = port.Port
	}
	if s.AppProtocol.Has() {
		port.AppProtocol = new(s.AppProtocol.Get())
	}
	meta, discover := t.apexMeta(), s.PortDiscovery.Get()
	workload := t.workload
	if workload.Selector == nil || len(workload.Selector.MatchLabels) == 0 {
		s.Port.Lose("Service %s is not written, since its selector comes from %s, which is not in the input (add it with -f); "+
			"point the Service to that workload's pods yourself", t.service, t.target)
		return
	}
	spec := corev1.ServiceSpec{Selector: workload.Selector.MatchLabels, Ports: []corev1.ServicePort{port}}
	if discover {
		spec.Ports = discovered(port, workload.Template.Spec.Containers)
	}
	if own := t.in.Find("", "Service", t.Meta.Namespace, t.service); own != nil {
		meta, spec = overlay(own, meta, spec)
	} else {
		s.Port.Note("Service %s has only what Flagger gives it; if you have given it more, such as a type, add it with -f, or applying this can remove that", t.service)
	}
	t.Beside = append(t.Beside, draft.NewObject(corev1.SchemeGroupVersion, "Service", meta, spec))
}

// overlay sets the selector and the ports in the user's own Service, as Flagger does, and keeps the rest.
func overlay(o *source.Object, meta metav1.ObjectMeta, spec corev1.ServiceSpec) (metav1.ObjectMeta, corev1.ServiceSpec) {
	ownMeta, own := draft.Take[corev1.ServiceSpec](o)
	meta.Labels, meta.Annotations = labels.Merge(ownMeta.Labels, meta.Labels), labels.Merge(ownMeta.Annotations, meta.Annotations)
	for _, port := range own.Ports {
		if i := slices.IndexFunc(spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port.Port }); i >= 0 {
			spec.Ports[i].NodePort = port.NodePort
		} else {
			o.Lose("its port %d is not in the Canary's spec.service, so Flagger has removed it, and it is left out", port.Port)
		}
	}
	own.Selector, own.Ports = spec.Selector, spec.Ports
	return meta, own
}

// discovered adds the other ports of the application's containers to the main one.
func discovered(main corev1.ServicePort, containers []corev1.Container) []corev1.ServicePort {
	ports := []corev1.ServicePort{main}
	for _, container := range containers {
		for i, p := range container.Ports {
			port := corev1.ServicePort{Name: cmp.Or(p.Name, fmt.Sprintf("tcp-%s-%d", container.Name, i)), Port: p.ContainerPort, Protocol: p.Protocol}
			port.TargetPort.IntVal = p.ContainerPort
			isMain := p.ContainerPort == main.TargetPort.IntVal || p.Name != "" && p.Name == main.TargetPort.StrVal
			taken := slices.ContainsFunc(ports, func(other corev1.ServicePort) bool { return other.Name == port.Name || other.Port == port.Port })
			if !isMain && !taken && container.Name != "istio-proxy" && container.Name != "envoy" {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// route keeps the weights if a Gateway API route is known. Flagger's own is best taken from the input, since that has all
// that Flagger put into it.
func (t *translation) route() {
	s, provider := t.canary.Spec.Service, t.canary.Spec.Provider
	provider.Get()
	rejoined := t.Rejoin(t.in, t.service+"-primary", t.service+"-canary", t.service)
	switch own := t.in.Find(gatewayv1.GroupName, api.KindHTTPRoute, t.Meta.Namespace, t.service); {
	case own != nil && own.Bound():
		for _, inRoute := range []source.Place{s.GatewayRefs.Place, s.Hosts.Place, s.Match.Place, s.Timeout.Place} {
			inRoute.Skip()
		}
	case s.GatewayRefs.Has():
		t.writeRoute()
	case !rejoined && len(draft.RoutesTo(t.in, t.Meta.Namespace, t.service)) == 0:
		provider.Lose("Kiln splits only HTTPRoutes and GRPCRoutes, and what Flagger generated for another router must be pointed to Service %s"+draft.FollowsPods, t.service)
		return
	default:
		provider.Lose("only the routes in the input are split, and other callers, such as a mesh's, reach new pods by their share; " +
			"delete what Flagger generated for this router once those routes carry the requests")
	}
	t.Route(provider.Place, t.service)
}

// routeTimeout is a duration as the Gateway API takes it.
var routeTimeout = regexp.MustCompile(`^([0-9]{1,5}(h|m|s|ms)){1,4}$`)

func (t *translation) writeRoute() {
	s := t.canary.Spec.Service
	var backend gatewayv1.HTTPBackendRef
	backend.Name, backend.Port = gatewayv1.ObjectName(t.service), new(s.Port.Get())
	rule := gatewayv1.HTTPRouteRule{BackendRefs: []gatewayv1.HTTPBackendRef{backend}}
	if timeout := s.Timeout.Get(); routeTimeout.MatchString(timeout) {
		rule.Timeouts = &gatewayv1.HTTPRouteTimeouts{Request: new(gatewayv1.Duration(timeout))}
	} else if timeout != "" {
		s.Timeout.Refuse("is %q, and must be a duration such as 30s", timeout)
	}
	for _, m := range s.Match.Items {
		kind, value := gatewayv1.PathMatchPathPrefix, m.URI.Prefix
		if m.URI.Exact.Has() {
			kind, value = gatewayv1.PathMatchExact, m.URI.Exact
		} else if m.URI.Regex.Has() {
			kind, value = gatewayv1.PathMatchRegularExpression, m.URI.Regex
		}
		rule.Matches = append(rule.Matches, gatewayv1.HTTPRouteMatch{Path: &gatewayv1.HTTPPathMatch{Type: &kind, Value: new(value.Or("/"))}})
	}
	spec := gatewayv1.HTTPRouteSpec{Hostnames: s.Hosts.Get(), Rules: []gatewayv1.HTTPRouteRule{rule}}
	spec.ParentRefs = s.GatewayRefs.Get()
	// The route would take the place of Flagger's, and without a match or a filter it would serve other requests.
	if !s.Whole() {
		s.GatewayRefs.Lose("HTTPRoute %s is not written, since it would lack a part of spec.service; add Flagger's HTTPRoute to the input", t.service)
		return
	}
	t.Beside = append(t.Beside, draft.NewObject(schema.GroupVersion(gatewayv1.GroupVersion), api.KindHTTPRoute, t.apexMeta(), spec))
}
