package routing

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/split"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// A Request is a target's routing, to be tried out.
type Request struct {
	Subject
	strategy api.Strategy
	// others are the Services of the release's other targets.
	others []string
	// selector is the workload's, and podLabels has the labels of its stable and of its new template.
	selector  labels.Selector
	podLabels []labels.Set
	// refusal is what is wrong whatever the cluster has.
	refusal error
}

func refuse(format string, args ...any) error { return workload.Refusal(fmt.Sprintf(format, args...)) }

// SubjectOf is the routing of one of a release's targets. Its Service is empty if the target has none.
func SubjectOf(namespace, release string, spec api.BatchReleaseSpec, index int) Subject {
	refs := releasestatus.Refs(spec)
	subject := Subject{Namespace: namespace, Release: release, Service: spec.Strategy.ServiceOf(refs[index], refs)}
	if subject.Service != "" {
		subject.Routes = spec.Strategy.Routing.Routes
	}
	return subject
}

// RequestFor describes the routing of a target that has been vetted. It reports false if the target has none.
func RequestFor(
	namespace, release string, spec api.BatchReleaseSpec, index int, session *workload.Session, state *workload.State, revisions target.Revisions,
) (Request, bool) {
	r := Request{Subject: SubjectOf(namespace, release, spec, index), strategy: spec.Strategy}
	if r.Service == "" {
		return r, false
	}
	for i, other := range spec.Targets {
		if service := SubjectOf(namespace, release, spec, i).Service; i != index && service != "" && other.Cluster == spec.Targets[index].Cluster {
			r.others = append(r.others, service)
		}
	}
	r.refusal = cmp.Or(unsuited(spec, index, state), r.readPods(session, state, revisions))
	return r, true
}

func (r *Request) readPods(session *workload.Session, state *workload.State, revisions target.Revisions) error {
	common, err := workload.Decode[workload.Common](state.Object)
	if err == nil {
		r.selector, err = metav1.LabelSelectorAsSelector(common.Spec.Selector)
	}
	if err != nil {
		return err
	}
	for _, revision := range []string{revisions.Stable, revisions.New} {
		template, err := session.Template(state, revision)
		if err != nil {
			return err
		}
		podLabels, err := labelsOf(template)
		if err != nil {
			return err
		}
		r.podLabels = append(r.podLabels, podLabels)
	}
	return nil
}

// unsuited refuses a workload that cannot keep pods on both sides.
func unsuited(spec api.BatchReleaseSpec, index int, state *workload.State) error {
	if state.ReplacesWithNewest {
		return refuse("routing needs pods that come back on the stable template, and a pod that it loses always comes back on the newest")
	}
	if state.Size != 1 || spec.Strategy.Style != api.StyleRolling {
		return nil
	}
	targets := make([]plan.Target, len(spec.Targets))
	for i, t := range spec.Targets {
		targets[i] = plan.Target{Ref: t.TargetRef, Size: state.Size}
	}
	batches, err := plan.New(spec.Action, spec.Strategy, targets, 0)
	if err != nil {
		return workload.Refusal(err.Error())
	}
	for n, listed := range spec.Strategy.Batches {
		if step := batches.Batch(int32(n + 1)).Steps[index]; listed.Weight != nil && step.Moves && step.Weight < 100 {
			return refuse("it has one pod, which style Rolling replaces, so no stable pod would be left for %d%% of the requests; use style Surge", 100-step.Weight)
		}
	}
	return nil
}

// Vet tries a target's routing out, changing nothing, and returns the routes that it would split. A workload.Refusal
// says why it cannot be done. Any other error may pass.
func Vet(ctx context.Context, c *cluster.Cluster, r Request) ([]api.RouteRef, error) {
	if r.refusal != nil {
		return nil, r.refusal
	}
	user, err := r.vetService(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := r.vetNames(ctx, c, user); err != nil {
		return nil, err
	}
	routes, err := r.findRoutes(ctx, c)
	if err != nil || len(routes) == 0 {
		return nil, err
	}
	if err := r.vetTLSPolicies(ctx, c); err != nil {
		return nil, err
	}
	var refs []api.RouteRef
	for _, route := range routes {
		if err := r.vetRoute(ctx, c, route); err != nil {
			return nil, err
		}
		refs = append(refs, route.RouteRef)
	}
	return refs, nil
}

func (r Request) vetService(ctx context.Context, c *cluster.Cluster) (*corev1.Service, error) {
	if longest := validation.DNS1035LabelMaxLength - len(split.StableSuffix); len(r.Service) > longest {
		return nil, refuse("the name of Service %s has more than %d characters, which leaves no room for %s", r.Service, longest, split.StableSuffix)
	}
	if slices.Contains(r.others, r.Service) {
		return nil, refuse("Service %s is that of another target too", r.Service)
	}
	service, err := c.Core.Services(r.Namespace).Get(ctx, r.Service, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, refuse("Service %s does not exist; routing needs the Service that selects its pods", r.Service)
	} else if err != nil {
		return nil, fmt.Errorf("reading Service %s: %w", r.Service, err)
	}
	selector := labels.SelectorFromSet(service.Spec.Selector)
	switch {
	case service.Spec.ClusterIP == corev1.ClusterIPNone:
		return nil, refuse("Service %s is headless, and routing needs one with a cluster IP", r.Service)
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return nil, refuse("Service %s is of type ExternalName, so it selects no pods", r.Service)
	case selector.Empty():
		return nil, refuse("Service %s has no selector", r.Service)
	case !selector.Matches(r.podLabels[0]):
		return nil, refuse("Service %s does not select its pods, as its selector is %s", r.Service, selector)
	case !selector.Matches(r.podLabels[1]):
		return nil, refuse("Service %s would not select its new pods, as its selector is %s", r.Service, selector)
	}
	pods, err := c.Core.Pods(r.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String(), ResourceVersion: "0"})
	if err != nil {
		return nil, fmt.Errorf("listing the pods of Service %s: %w", r.Service, err)
	}
	for _, pod := range pods.Items {
		if running := pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil; running && !r.selector.Matches(labels.Set(pod.Labels)) {
			return nil, refuse("Service %s also selects pod %s of another workload, which would get no requests during the release", r.Service, pod.Name)
		}
	}
	return service, nil
}

// vetNames tries to create Kiln's Services. Those of another release will be gone by the time that they are needed.
func (r Request) vetNames(ctx context.Context, c *cluster.Cluster, user *corev1.Service) error {
	services := c.Core.Services(r.Namespace)
	for _, suffix := range []string{split.StableSuffix, split.NewSuffix} {
		wanted := versionService(user, suffix, target.PodLabel{Key: api.LabelCanary, Value: "true"}, r.Release, c.Remote)
		existing, err := services.Get(ctx, wanted.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			_, err = services.Create(ctx, wanted, metav1.CreateOptions{FieldManager: api.FieldManager, DryRun: patch.DryRun.DryRun})
		case err == nil && existing.Labels[api.LabelService] != r.Service:
			return refuse("the name %s is taken by a Service that is not Kiln's", wanted.Name)
		}
		// The release before this one may have created it just now.
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("creating Service %s: %w", wanted.Name, workload.Rejection(err))
		}
	}
	return nil
}
