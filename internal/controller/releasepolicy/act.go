package releasepolicy

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

func (r *reconciler) act(ctx context.Context, rp *api.ReleasePolicy, m *memory, seen policy.Observation, decision policy.Decision) error {
	errs := []error{r.create(ctx, rp, m, decision.Create), r.label(ctx, rp, m, seen, decision.Goals), r.writeConfig(ctx, rp, m, seen)}
	for _, old := range decision.Prune {
		errs = append(errs, patch.IgnoreGone(r.client.Delete(ctx, old.DeepCopy(), client.Preconditions{UID: &old.UID})))
	}
	return supervisor.WorstError(errs, asksForPass)
}

func (r *reconciler) create(ctx context.Context, rp *api.ReleasePolicy, m *memory, releases []*api.BatchRelease) (failure error) {
	m.problem = ""
	for _, br := range releases {
		err := r.client.Create(ctx, br, client.FieldOwner(api.FieldManager))
		if apierrors.IsAlreadyExists(err) {
			// If it is the policy's own, the cache is about to show it.
			existing := &api.BatchRelease{}
			switch readErr := r.live.Get(ctx, client.ObjectKeyFromObject(br), existing); {
			case apierrors.IsNotFound(readErr):
				failure = cmp.Or(failure, errRequeue)
			case readErr != nil:
				failure = cmp.Or(failure, fmt.Errorf("reading release %s: %w", br.Name, readErr))
			case !metav1.IsControlledBy(existing, rp):
				err = errors.New("another release has that name; delete it")
			}
		}
		switch {
		case err == nil:
			r.emit(ctx, rp, corev1.EventTypeNormal, "ReleaseCreated", "Created release "+br.Name)
		case !apierrors.IsAlreadyExists(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
			m.problem, failure = err.Error(), fmt.Errorf("creating release %s: %w", br.Name, err)
		}
	}
	return failure
}
