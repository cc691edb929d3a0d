package routing

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/split"
	"github.com/kiln-operator/kiln/internal/target"
)

// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=httproutes;grpcroutes,verbs=get;list;watch;patch;update

var (
	routeKinds     = []string{api.KindHTTPRoute, api.KindGRPCRoute}
	routeResources = map[string]string{api.KindHTTPRoute: "httproutes", api.KindGRPCRoute: "grpcroutes"}
)

func gatewayResource(resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: gatewayv1.GroupName, Version: "v1", Resource: resource}
}

func routesOf(c *cluster.Cluster, namespace, kind string) *document.Client {
	return c.Documents.In(namespace, gatewayResource(routeResources[kind]))
}

// route is what both kinds of route have in common.
type route struct {
	api.RouteRef
	namespace   string
	uid         types.UID
	generation  int64
	off         bool
	annotations map[string]string
	// rules is spec.rules as it is stored, and backends has those of each rule.
	rules    json.RawMessage
	backends [][]gatewayv1.BackendRef
	parents  []gatewayv1.ParentReference
	status   gatewayv1.RouteStatus
	// err is why it could not be decoded.
	err error
}

func readRoute(kind string, d *document.Document) route {
	r := route{
		RouteRef: api.RouteRef{Kind: kind, Name: d.Name}, namespace: d.Namespace, uid: d.UID, generation: d.Generation,
		off: d.Labels[api.LabelRoute] == api.RouteOff, annotations: d.Annotations, rules: d.Spec["rules"],
	}
	var rules []struct{ BackendRefs []gatewayv1.BackendRef }
	r.err = cmp.Or(decode(r.rules, &rules), decode(d.Spec["parentRefs"], &r.parents), decode(d.Status, &r.status))
	for _, rule := range rules {
		r.backends = append(r.backends, rule.BackendRefs)
	}
	return r
}

// decode leaves the value of an absent field as it is.
func decode[T any](raw json.RawMessage, into *T) error {
	if len(raw) == 0 {
		return nil
	}
	return json.Unmarshal(raw, into)
}

// listRoutes reads the routes of a namespace from the API server. A cluster without the Gateway API has none.
func listRoutes(ctx context.Context, c *cluster.Cluster, namespace string, options metav1.ListOptions) (routes []route, err error) {
	for _, kind := range routeKinds {
		list, err := routesOf(c, namespace, kind).List(ctx, options)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("listing %ss: %w", kind, err)
		}
		for i := range list.Items {
			routes = append(routes, readRoute(kind, &list.Items[i]))
		}
	}
	return routes, nil
}

// weightOf adds up the weights that a rule gives a Service, and reports whether it names that at all.
func (r route) weightOf(backends []gatewayv1.BackendRef, service string) (weight int64, named bool) {
	for _, backend := range backends {
		if string(backend.Name) == service && split.IsService(backend.BackendObjectReference, r.namespace) {
			weight, named = weight+int64(ptr.Deref(backend.Weight, 1)), true
		}
	}
	return weight, named
}

func (r route) names(service string) bool {
	return slices.ContainsFunc(r.backends, func(backends []gatewayv1.BackendRef) bool {
		_, named := r.weightOf(backends, service)
		return named
	})
}

// sendsTo reports whether the route, as its user wrote it, names a Service. One that is not split and names only Kiln's
// Services is the user's own way to a preview, and is left alone.
func (r route) sendsTo(service string) bool {
	return r.names(service) || r.annotations[split.Key(service)] != "" && r.names(service+split.StableSuffix)
}

// splitBy is the route's annotation for a Service, if it is a certain release's.
func (r route) splitBy(release, service string) string {
	if value := r.annotations[split.Key(service)]; value != "" && split.Owner(value) == release {
		return value
	}
	return ""
}

// observe is the route as a release sees it.
func (r route) observe(release, service string) target.Route {
	seen := target.Route{RouteRef: r.RouteRef, Split: r.splitBy(release, service), Off: r.off}
	if seen.Split != "" {
		seen.Fault = r.fault(service)
	}
	for _, parent := range r.parents {
		unaccepted, unseen := r.verdict(parent)
		seen.Unaccepted, seen.Unseen = cmp.Or(seen.Unaccepted, unaccepted), cmp.Or(seen.Unseen, unseen)
	}
	if len(r.parents) == 0 {
		seen.Unaccepted = "has no parentRefs, so no gateway accepts it"
	}
	return seen
}

const ruleMissed = "Kiln's route rule did not act on it; is that installed, and does it cover the namespace?"

// fault says why the route's rules do not carry the split in its annotation, if they do not.
func (r route) fault(service string) string {
	splits := split.Splits(r.annotations)
	if _, err := split.Rules(r.Kind, r.namespace, r.rules, splits); cmp.Or(r.err, err) != nil {
		return cmp.Or(r.err, err).Error()
	}
	weight := int64(splits[service].Weight)
	for _, backends := range r.backends {
		stable, isSplit := r.weightOf(backends, service+split.StableSuffix)
		fresh, _ := r.weightOf(backends, service+split.NewSuffix)
		if _, whole := r.weightOf(backends, service); whole || isSplit && fresh*(100-weight) != stable*weight {
			return ruleMissed
		}
	}
	return ""
}

// verdict says what a parent lacks: it may not have accepted the route's present generation, and it may not even have seen
// that. The status can have entries of a controller that is gone, so one entry of the present generation is enough.
func (r route) verdict(parent gatewayv1.ParentReference) (unaccepted, unseen string) {
	name := r.parentName(parent)
	reported, current := false, false
	for _, entry := range r.status.Parents {
		accepted := meta.FindStatusCondition(entry.Conditions, string(gatewayv1.RouteConditionAccepted))
		if r.parentName(entry.ParentRef) != name || accepted == nil {
			continue
		}
		reported = true
		if accepted.ObservedGeneration != r.generation {
			continue
		}
		current = true
		for _, kind := range []gatewayv1.RouteConditionType{gatewayv1.RouteConditionAccepted, gatewayv1.RouteConditionResolvedRefs} {
			switch c := meta.FindStatusCondition(entry.Conditions, string(kind)); {
			case c == nil || c.ObservedGeneration != r.generation:
				unaccepted = cmp.Or(unaccepted, fmt.Sprintf("has no condition %s from %s yet", kind, name))
			case c.Status != metav1.ConditionTrue:
				detail := phrase.Because(phrase.Clip(c.Message, phrase.DetailLength))
				unaccepted = cmp.Or(unaccepted, fmt.Sprintf("has %s=%s from %s: %s%s", kind, c.Status, name, c.Reason, detail))
			}
		}
	}
	switch {
	case !reported:
		return fmt.Sprintf("has no status from %s yet", name), ""
	case !current:
		unseen = fmt.Sprintf("has changed, and %s has not reported on that yet", name)
		return unseen, unseen
	}
	return unaccepted, ""
}

// parentName identifies a parent, as in "Gateway infra/public (https)". Defaults are filled in, so that a reference in the
// spec and one in the status can be compared.
func (r route) parentName(parent gatewayv1.ParentReference) string {
	name := string(parent.Name)
	if parent.Namespace != nil && string(*parent.Namespace) != r.namespace {
		name = fmt.Sprintf("%s/%s", *parent.Namespace, name)
	}
	if parent.SectionName != nil {
		name += fmt.Sprintf(" (%s)", *parent.SectionName)
	} else if parent.Port != nil {
		name += fmt.Sprintf(" (port %d)", *parent.Port)
	}
	return fmt.Sprintf("%s %s", ptr.Deref(parent.Kind, "Gateway"), name)
}
