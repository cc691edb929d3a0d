package soak

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/features"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/gateway"
	"github.com/kiln-operator/kiln/test/harness/record"
)

const gatewayClass = "soak"

func (r *rig) addGatewayClass(ctx context.Context) error {
	class := &gatewayv1.GatewayClass{ObjectMeta: metav1.ObjectMeta{Name: gatewayClass}, Spec: gatewayv1.GatewayClassSpec{ControllerName: gateway.ControllerName}}
	if err := r.client.Create(ctx, class); err != nil {
		return err
	}
	for _, name := range []features.FeatureName{features.SupportHTTPRouteRequestMirror, features.SupportHTTPRouteRequestPercentageMirror} {
		class.Status.SupportedFeatures = append(class.Status.SupportedFeatures, gatewayv1.SupportedFeature{Name: gatewayv1.FeatureName(name)})
	}
	return r.client.Status().Update(ctx, class)
}

// addGateway runs one until the story ends.
func (s *story) addGateway(ctx context.Context) error {
	s.gateway = &gateway.Controller{Client: s.client, Recorder: s.recorder}
	s.gateway.Say(gateway.Accept)
	go s.gateway.Run(ctx)
	return s.add(ctx, &gatewayv1.Gateway{ObjectMeta: s.meta(harness.GatewayName), Spec: gatewayv1.GatewaySpec{
		GatewayClassName: gatewayClass, Listeners: []gatewayv1.Listener{{Name: "http", Port: 80, Protocol: gatewayv1.HTTPProtocolType}},
	}})
}

func (s *story) addRoute(ctx context.Context, w *workload) error {
	service := &corev1.Service{ObjectMeta: s.meta(w.name), Spec: corev1.ServiceSpec{Selector: w.selector().MatchLabels, Ports: []corev1.ServicePort{{Port: 80}}}}
	if err := s.add(ctx, service); err != nil {
		return err
	}
	return s.applyRoute(ctx, w)
}

// applyRoute writes the route's manifest, which knows nothing of a split.
func (s *story) applyRoute(ctx context.Context, w *workload) error {
	route := &unstructured.Unstructured{}
	if err := route.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion":%q,"kind":"HTTPRoute","metadata":{"name":%[2]q},
		"spec":{"parentRefs":[{"name":%[3]q}],"rules":[{"backendRefs":[{"name":%[2]q,"port":80}]}]}}`, gatewayv1.GroupVersion, w.name, harness.GatewayName)); err != nil {
		return err
	}
	return s.call(ctx, func() error {
		_, err := s.dynamic.Resource(record.HTTPRoutes).Namespace(s.namespace).Apply(ctx, w.name, route, metav1.ApplyOptions{FieldManager: "kubectl"})
		return err
	})
}

// drawRouting adds weights, matches and mirrors to some batches.
func (s *story) drawRouting(strategy *api.Strategy) {
	strategy.Routing = &api.Routing{Settle: "100ms"}
	weight := 0
	for i := range strategy.Batches {
		batch := &strategy.Batches[i]
		if weight = min(weight+s.between(0, 40), 99); s.chance(40) {
			continue
		}
		batch.Weight = new(int32(weight))
		if s.chance(20) {
			batch.Match = []api.RequestMatch{{Headers: []api.ValueMatch{{Name: "x-preview", Value: "yes"}}}}
		}
		if s.chance(15) {
			batch.Mirror = 10
		}
	}
}

// routeTraces says what Kiln has left of a split.
func (s *story) routeTraces() string {
	var traces []string
	for _, route := range only[*record.Route](s.recorder.Cached(record.HTTPRoutes)) {
		traces = append(traces, harness.MarksOn(route)...)
		if len(route.Rules) != 1 || len(route.Rules[0].Mirrors) > 0 || !slices.Equal(route.Rules[0].Backends, []record.Backend{{Name: route.Name, Weight: 1}}) {
			traces = append(traces, fmt.Sprintf("%s has the rules %v", route.Ref(), route.Rules))
		}
	}
	for _, service := range s.recorder.Cached(record.Services) {
		traces = append(traces, harness.MarksOn(service)...)
	}
	return strings.Join(traces, "; ")
}
