package routing

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/split"
	"github.com/kiln-operator/kiln/internal/workload"
)

// Remains is the Services that a release has made for one of the user's.
type Remains struct {
	Subject
	// Remote means that the release is in another cluster.
	Remote   bool
	services []*corev1.Service
}

// FindRemains lists Kiln's Services in a namespace, or with the empty one in all.
func FindRemains(ctx context.Context, c *cluster.Cluster, namespace string) (found []Remains, err error) {
	list, err := c.Core.Services(namespace).List(ctx, metav1.ListOptions{LabelSelector: api.LabelService + "," + api.LabelRelease})
	if err != nil {
		return nil, fmt.Errorf("listing Kiln's Services: %w", err)
	}
	for i, service := range list.Items {
		s := Subject{Namespace: service.Namespace, Release: service.Labels[api.LabelRelease], Service: service.Labels[api.LabelService]}
		// A copy of one of them under another name is somebody else's.
		if suffix := strings.TrimPrefix(service.Name, s.Service); suffix != split.StableSuffix && suffix != split.NewSuffix {
			continue
		}
		n := slices.IndexFunc(found, func(r Remains) bool {
			return r.Namespace == s.Namespace && r.Release == s.Release && r.Service == s.Service
		})
		if n < 0 {
			n, found = len(found), append(found, Remains{Subject: s, Remote: service.Labels[api.LabelRemote] == "true"})
		}
		found[n].services = append(found[n].services, &list.Items[i])
	}
	return found, nil
}

// RemainsFor finds Kiln's Services for a workload's pods. It goes by the pods, not by the release, which may be gone or in
// another cluster.
func RemainsFor(ctx context.Context, c *cluster.Cluster, namespace string, object *workload.Object) (found []Remains, err error) {
	podLabels, err := labelsOf(object.Template)
	if err != nil {
		return nil, err
	}
	all, err := FindRemains(ctx, c, namespace)
	for _, left := range all {
		selector := maps.Clone(left.services[0].Spec.Selector)
		delete(selector, labelOf(left.services[0]).Key)
		if labels.SelectorFromSet(selector).Matches(podLabels) {
			found = append(found, left)
		}
	}
	return found, err
}

// Delete removes the Services, unless a route is still split between them.
func (r Remains) Delete(ctx context.Context, c *cluster.Cluster) error {
	return deleteUnused(ctx, c, r.Subject, r.services...)
}

// deleteUnused reads the routes from the API server, since a watch of them may lag.
func deleteUnused(ctx context.Context, c *cluster.Cluster, s Subject, services ...*corev1.Service) error {
	routes, err := listRoutes(ctx, c, s.Namespace, metav1.ListOptions{LabelSelector: api.LabelRoute})
	if err != nil {
		return err
	}
	for _, service := range services {
		if i := slices.IndexFunc(routes, func(r route) bool { return r.sendsTo(s.Service) && r.names(service.Name) }); i >= 0 {
			return fmt.Errorf("%s still names Service %s: %w", routes[i], service.Name, workload.ErrStale)
		}
		options := metav1.NewPreconditionDeleteOptions(string(service.UID))
		if err := c.Core.Services(s.Namespace).Delete(ctx, service.Name, *options); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting Service %s: %w", service.Name, err)
		}
	}
	return nil
}
