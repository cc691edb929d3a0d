package uninstall

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/controller/catalog"
	"github.com/kiln-operator/kiln/internal/freeze"
	"github.com/kiln-operator/kiln/internal/phrase"
)

// surveyClusterWide says which classes, cluster policies and freezes stay without effect, and marks the held workloads
// that a freeze stops. None of the three has a finalizer.
func (u *uninstaller) surveyClusterWide(ctx context.Context, s *survey) error {
	var (
		classes  api.ReleaseClassList
		policies api.ClusterReleasePolicyList
		freezes  api.ReleaseFreezeList
	)
	for _, list := range []client.ObjectList{&classes, &policies, &freezes} {
		// An upgrade that failed may not have got as far as these kinds.
		if err := u.client.List(ctx, list); err != nil && !meta.IsNoMatchError(err) {
			return fmt.Errorf("listing classes, cluster policies and freezes: %w", err)
		}
	}
	if len(classes.Items) > 0 {
		s.notes = append(s.notes, fmt.Sprintf("Kept %s.", phrase.Plural(len(classes.Items), "ReleaseClass", "ReleaseClasses")))
	}
	for _, p := range policies.Items {
		s.notes = append(s.notes, fmt.Sprintf("Kept ClusterReleasePolicy %s and its ReleasePolicies, which hold no change without Kiln.", p.Name))
	}
	for _, f := range freezes.Items {
		s.notes = append(s.notes, fmt.Sprintf("Kept ReleaseFreeze %s, which stops nothing without Kiln.", f.Name))
	}
	if len(freezes.Items) == 0 {
		return nil
	}
	namespaces, err := catalog.New(u.client, u.leaseNamespace, u.destinations).Namespaces(ctx)
	for i, w := range s.workloads {
		s.workloads[i].freeze, _ = freeze.Active(freeze.Covering(freezes.Items, namespaces[w.namespace], []map[string]string{w.labels}), time.Now())
	}
	return err
}
