// Package catalog reads the cluster-wide objects that bear on releases from the manager's cache: classes, cluster policies,
// freezes, and the labels of namespaces. What it returns is the cache's own, and not to be changed.
package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/freeze"
)

// +kubebuilder:rbac:groups=release.kiln.dev,resources=releaseclasses;clusterreleasepolicies;releasefreezes,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=list;watch

// Catalog is shared by the controllers.
type Catalog struct {
	// Namespace has the Secrets and CronJobs that classes name.
	Namespace string

	cache  client.Reader
	checks *check.Runner

	mu sync.Mutex
	// validated caches each class by its generation: validating takes too long to do in every pass of every policy.
	validated map[string]validatedClass
}

type validatedClass struct {
	uid types.UID
	class.Class
}

// New makes a catalog. destinations says where checks may connect.
func New(cache client.Reader, namespace string, destinations egress.Guard) *Catalog {
	return &Catalog{Namespace: namespace, cache: cache, checks: check.NewRunner(destinations, nil, nil), validated: map[string]validatedClass{}}
}

// Class looks up a class, which may turn out to be missing or invalid.
func (c *Catalog) Class(ctx context.Context, name string) (class.Class, error) {
	rc := &api.ReleaseClass{}
	err := c.cache.Get(ctx, client.ObjectKey{Name: name}, rc, client.UnsafeDisableDeepCopy)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch known := c.validated[name]; {
	case apierrors.IsNotFound(err):
		delete(c.validated, name)
		return class.Class{Name: name, Missing: true}, nil
	case err != nil:
		return class.Class{}, err
	case known.uid != rc.UID || known.Generation != rc.Generation:
		c.validated[name] = validatedClass{rc.UID, class.Of(rc, c.checks.Validate)}
	}
	return c.validated[name].Class, nil
}

// ClassesFor finds what bears on the strategy of a release whose workloads have some labels.
func (c *Catalog) ClassesFor(ctx context.Context, br *api.BatchRelease, workloads []map[string]string) (seen class.Seen, err error) {
	var policies api.ClusterReleasePolicyList
	if err := c.cache.List(ctx, &policies, client.UnsafeDisableDeepCopy); err != nil {
		return seen, err
	}
	if slices.ContainsFunc(policies.Items, func(p api.ClusterReleasePolicy) bool { return p.Spec.Required }) {
		labels, err := c.labelsOf(ctx, br.Namespace)
		if err != nil {
			return seen, err
		}
		seen.Required = class.Requirements(policies.Items, labels, workloads)
	}
	return class.LookUp(&br.Spec, seen.Required, func(name string) (class.Class, error) { return c.Class(ctx, name) })
}

// Freezes lists those that select one of some workloads of a namespace, each given by its labels.
func (c *Catalog) Freezes(ctx context.Context, namespace string, workloads []map[string]string) ([]*api.ReleaseFreeze, error) {
	var all api.ReleaseFreezeList
	if err := c.cache.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil || len(all.Items) == 0 {
		return nil, err
	}
	labels, err := c.labelsOf(ctx, namespace)
	return freeze.Covering(all.Items, labels, workloads), err
}

// labelsOf fails for a namespace that is so new that the cache lacks it. To guess could let a release pass a freeze.
func (c *Catalog) labelsOf(ctx context.Context, name string) (map[string]string, error) {
	namespace := NamespaceMetadata()
	if err := c.cache.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("reading the labels of the namespace: %w", err)
	}
	return namespace.Labels, nil
}

// Namespaces has the labels of every namespace that is not being deleted.
func (c *Catalog) Namespaces(ctx context.Context) (map[string]map[string]string, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NamespaceList"))
	if err := c.cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	all := make(map[string]map[string]string, len(list.Items))
	for i := range list.Items {
		if namespace := &list.Items[i]; namespace.DeletionTimestamp == nil {
			all[namespace.Name] = namespace.Labels
		}
	}
	return all, nil
}

// NamespaceMetadata is the object by which to watch namespaces.
func NamespaceMetadata() *metav1.PartialObjectMetadata {
	namespace := &metav1.PartialObjectMetadata{}
	namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	return namespace
}

var (
	// SpecChanged leaves out the writes of a status. A watch that was down shows an object that was created again as an update.
	SpecChanged = builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID()
	}})
	// Relabelled keeps only the edits of labels.
	Relabelled = builder.WithPredicates(predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		DeleteFunc: func(event.DeleteEvent) bool { return false },
		UpdateFunc: func(e event.UpdateEvent) bool { return !maps.Equal(e.ObjectOld.GetLabels(), e.ObjectNew.GetLabels()) },
	})
)
