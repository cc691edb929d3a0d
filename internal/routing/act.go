package routing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/split"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// Act makes the writes that bring the Services and routes to a goal. The next Observe shows them, and shows an error as
// the problem. A Service is made before a route names it, and deleted only once none does.
func (s *Session) Act(ctx context.Context, goal target.RoutingGoal) error {
	if !goal.Drive {
		return nil
	}
	stableErr, newErr := s.ensureService(ctx, split.StableSuffix, goal.Stable), s.ensureService(ctx, split.NewSuffix, goal.New)
	errs := []error{stableErr, newErr}
	if goal.Split == nil || s.has(split.StableSuffix) && (!goal.Split.HasNew || s.has(split.NewSuffix)) {
		for _, r := range s.watchedRoutes() {
			errs = append(errs, s.setSplit(ctx, r, goal.Split))
		}
	}
	if goal.Stable == nil {
		errs = append(errs, s.deleteService(ctx, split.StableSuffix))
	}
	if goal.New == nil {
		errs = append(errs, s.deleteService(ctx, split.NewSuffix))
	}
	err := errors.Join(errs...)
	// A stale write says nothing about whether the problem has cleared.
	if err == nil {
		s.problem = ""
	} else if !workload.IsStale(err) {
		s.problem = err.Error()
	}
	return err
}

// has reports whether one of the two Services exists, and is this release's.
func (s *Session) has(suffix string) bool {
	service := s.own.Get(s.Namespace, s.Service+suffix)
	return service != nil && service.Labels[api.LabelRelease] == s.Release
}

// ensureService creates a Service that is wanted, and keeps its ports those of the user's.
func (s *Session) ensureService(ctx context.Context, suffix string, label *target.PodLabel) error {
	services, name := s.cluster.Core.Services(s.Namespace), s.Service+suffix
	user, existing := s.user.Get(s.Namespace, s.Service), s.own.Get(s.Namespace, name)
	switch {
	case label == nil || user == nil:
	case existing == nil:
		created, err := services.Create(ctx, versionService(user, suffix, *label, s.Release, s.cluster.Remote), patch.CreateOptions)
		if apierrors.IsAlreadyExists(err) {
			if created, err = services.Get(ctx, name, metav1.GetOptions{}); err == nil && created.Labels[api.LabelService] != s.Service {
				err = errors.New("its name is taken")
			}
		}
		if err != nil {
			return fmt.Errorf("creating Service %s: %w", name, err)
		}
		s.own.Wrote(created)
	case s.has(suffix) && !equality.Semantic.DeepEqual(existing.Spec.Ports, portsOf(user)):
		body, err := json.Marshal([]patch.Edit{patch.Test("/metadata/uid", existing.UID), patch.Set("/spec/ports", portsOf(user))})
		if err == nil {
			existing, err = services.Patch(ctx, name, types.JSONPatchType, body, patch.Options)
		}
		if err != nil {
			return fmt.Errorf("giving Service %s the ports of %s: %w", name, s.Service, err)
		}
		s.own.Wrote(existing)
	}
	return nil
}

func (s *Session) deleteService(ctx context.Context, suffix string) error {
	service := s.own.Get(s.Namespace, s.Service+suffix)
	if service == nil || !s.has(suffix) {
		return nil
	}
	if err := deleteUnused(ctx, s.cluster, s.Subject, service); err != nil {
		return err
	}
	s.own.Removed(service.Name, service.UID)
	return nil
}

// setSplit gives a route a split, or with nil gives the route back.
func (s *Session) setSplit(ctx context.Context, r route, want *split.Split) (err error) {
	var written *document.Document
	switch have := r.splitBy(s.Release, s.Service); {
	case (r.off || want == nil) && have == "":
		return nil
	case r.off || want == nil:
		// A route that is off still has a split if the webhook was down when a person took it over.
		written, err = giveBack(ctx, s.cluster, r, s.Service)
	case have != want.String() || r.fault(s.Service) == ruleMissed:
		// The mirror, or the route, may have been added since the release was vetted.
		if err = vetMirror(ctx, s.cluster, r, want.Mirror); err == nil {
			written, err = annotate(ctx, s.cluster, r, s.Service, want.String(), patch.Options)
		}
	default:
		return nil
	}
	if err == nil {
		s.routes[r.Kind].Wrote(written)
	}
	if patch.IgnoreGone(err) != nil {
		return fmt.Errorf("changing %s: %w", r, err)
	}
	return nil
}

// annotate sets a route's annotation for a Service, or with an empty value removes it. The route rule does the rest.
func annotate(ctx context.Context, c *cluster.Cluster, r route, service, value string, options metav1.PatchOptions) (*document.Document, error) {
	change := patch.Metadata{UID: r.uid, Annotations: map[string]string{split.Key(service): value}}
	if value != "" {
		change.Labels = map[string]string{api.LabelRoute: api.RouteSplit}
	}
	body, err := change.JSON()
	if err != nil {
		return nil, err
	}
	return routesOf(c, r.namespace, r.Kind).Patch(ctx, r.Name, types.MergePatchType, body, options)
}
