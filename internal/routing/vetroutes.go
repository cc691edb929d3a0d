package routing

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/features"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/split"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=gateways;gatewayclasses,verbs=get
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=backendtlspolicies,verbs=list

// findRoutes returns the routes to split, and refuses if the strategy needs one that is not there.
func (r Request) findRoutes(ctx context.Context, c *cluster.Cluster) ([]route, error) {
	all, err := listRoutes(ctx, c, r.Namespace, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, ref := range r.Routes {
		switch i := slices.IndexFunc(all, func(route route) bool { return route.RouteRef == ref.Defaulted() }); {
		case i < 0:
			return nil, refuse("%s does not exist", ref)
		case !all[i].sendsTo(r.Service) && !slices.ContainsFunc(r.others, all[i].sendsTo):
			return nil, refuse("%s does not send to Service %s", ref, r.Service)
		}
	}
	routes := slices.DeleteFunc(all, func(route route) bool { return !r.covers(route) })
	switch {
	case len(routes) > api.MaxRoutes:
		return nil, refuse("%d routes send to Service %s, and a release can split %d", len(routes), r.Service, api.MaxRoutes)
	case len(routes) == 0 && len(r.Routes) > 0:
		return nil, refuse("none of routing.routes sends to Service %s", r.Service)
	case len(routes) == 0 && slices.ContainsFunc(r.strategy.Batches, api.Batch.Routes):
		return nil, refuse("weight, match and mirror need a route, and no HTTPRoute or GRPCRoute in namespace %s sends to Service %s", r.Namespace, r.Service)
	}
	return routes, nil
}

// vetTLSPolicies refuses a policy that Kiln's Services would escape, unless it names those too.
func (r Request) vetTLSPolicies(ctx context.Context, c *cluster.Cluster) error {
	list, err := c.Documents.In(r.Namespace, gatewayResource("backendtlspolicies")).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("listing BackendTLSPolicies: %w", err)
	}
	policyOf := map[string]string{}
	for _, policy := range list.Items {
		var refs []gatewayv1.LocalPolicyTargetReferenceWithSectionName
		if err := decode(policy.Spec["targetRefs"], &refs); err != nil {
			return fmt.Errorf("reading BackendTLSPolicy %s: %w", policy.Name, err)
		}
		for _, ref := range refs {
			if ref.Group == "" && ref.Kind == "Service" {
				policyOf[string(ref.Name)] = policy.Name
			}
		}
	}
	stable, fresh := r.Service+split.StableSuffix, r.Service+split.NewSuffix
	if name := policyOf[r.Service]; name != "" && (policyOf[stable] == "" || policyOf[fresh] == "") {
		return refuse("BackendTLSPolicy %s names Service %s, and Kiln's Services would lack its TLS; add %s and %s to its targetRefs", name, r.Service, stable, fresh)
	}
	return nil
}

// vetRoute works out each batch's split, and has the API server try those that differ in more than the weight.
func (r Request) vetRoute(ctx context.Context, c *cluster.Cluster, route route) error {
	switch stable, fresh := r.Service+split.StableSuffix, r.Service+split.NewSuffix; {
	case route.off:
		return refuse("%s was taken over by hand; remove its label %s to split it again", route, api.LabelRoute)
	case route.annotations[split.Key(r.Service)] == "" && (route.names(stable) || route.names(fresh)):
		return refuse("%s names %s or %s itself, and Kiln would take that rule for its own; move it to another route", route, stable, fresh)
	}
	tries := []split.Split{{Release: r.Release, HasNew: true, Weight: 1}}
	for _, batch := range r.strategy.Batches {
		if try := (split.Split{Release: r.Release, HasNew: true, Weight: 1, Match: batch.Match, Mirror: batch.Mirror}); try.String() != tries[len(tries)-1].String() {
			tries = append(tries, try)
		}
	}
	for _, try := range tries {
		splits := split.Splits(route.annotations)
		splits[r.Service] = try
		if _, err := split.Rules(route.Kind, route.namespace, route.rules, splits); err != nil {
			return refuse("%s cannot be split: %s", route, err)
		}
		if err := vetMirror(ctx, c, route, try.Mirror); err != nil {
			return err
		}
		result, err := annotate(ctx, c, route, r.Service, try.String(), patch.DryRun)
		if err != nil {
			return fmt.Errorf("%s: %w", route, workload.Rejection(err))
		}
		if fault := readRoute(route.Kind, result).fault(r.Service); fault != "" {
			return refuse("%s cannot be split: %s", route, fault)
		}
	}
	return nil
}

// vetMirror refuses unless the class of every parent lists the feature. A gateway that lacks it may accept the route,
// and then answer its requests with 500.
func vetMirror(ctx context.Context, c *cluster.Cluster, route route, percent int32) error {
	if percent == 0 {
		return nil
	}
	if route.Kind != api.KindHTTPRoute {
		return refuse("mirror is for HTTPRoutes, as no GatewayClass can list it for %s", route)
	}
	needed := []features.FeatureName{features.SupportHTTPRouteRequestMirror}
	if percent < 100 {
		needed = append(needed, features.SupportHTTPRouteRequestPercentageMirror)
	}
	for _, parent := range route.parents {
		if ptr.Deref(parent.Kind, "Gateway") != "Gateway" {
			return refuse("mirror needs a GatewayClass that lists it, and %s has the parent %s", route, route.parentName(parent))
		}
		class, supported, err := classOf(ctx, c, string(ptr.Deref(parent.Namespace, gatewayv1.Namespace(route.namespace))), string(parent.Name))
		if apierrors.IsNotFound(err) {
			return refuse("mirror needs the GatewayClass of %s, which cannot be read: %s", route.parentName(parent), err)
		} else if err != nil {
			return fmt.Errorf("mirror needs the GatewayClass of %s: %w", route.parentName(parent), err)
		}
		for _, feature := range needed {
			if !slices.Contains(supported, gatewayv1.SupportedFeature{Name: gatewayv1.FeatureName(feature)}) {
				return refuse("mirror needs the feature %s, which GatewayClass %s of %s does not list", feature, class, route)
			}
		}
	}
	return nil
}

func classOf(ctx context.Context, c *cluster.Cluster, namespace, gateway string) (name string, _ []gatewayv1.SupportedFeature, _ error) {
	found, err := c.Documents.In(namespace, gatewayResource("gateways")).Get(ctx, gateway)
	if err != nil {
		return "", nil, err
	}
	if err := decode(found.Spec["gatewayClassName"], &name); err != nil {
		return "", nil, err
	}
	if found, err = c.Documents.In("", gatewayResource("gatewayclasses")).Get(ctx, name); err != nil {
		return "", nil, err
	}
	var status gatewayv1.GatewayClassStatus
	err = decode(found.Status, &status)
	return name, status.SupportedFeatures, err
}
