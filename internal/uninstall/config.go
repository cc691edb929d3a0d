package uninstall

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/copies"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// restoreOriginals sees to it that pods can start without the rule that points them at their copies. The copies stay, as
// the pods that exist still use them.
func (u *uninstaller) restoreOriginals(ctx context.Context) error {
	for _, namespace := range u.namespaces {
		for _, adapter := range kinds.All {
			found, _, err := adapter.List(ctx, u.local, namespace, metav1.ListOptions{LabelSelector: api.LabelHasConfigCopies})
			if err != nil {
				return fmt.Errorf("listing the workloads that have copies of config: %w", err)
			}
			for i := range found {
				w := labelled{namespace: found[i].Namespace, ref: refOf("", adapter, found[i].ObjectMeta), adapter: adapter}
				_, used := workload.Trim()(&found[i], nil).Template.Config()
				for _, id := range used.Originals() {
					if err := u.restoreOriginal(ctx, w, id, used.Used(id)); err != nil {
						return fmt.Errorf("%s could not start a pod without Kiln; create %s from %s yourself: %w", w, id, used.Used(id), err)
					}
				}
			}
		}
	}
	return nil
}

func (u *uninstaller) restoreOriginal(ctx context.Context, w labelled, id, copyID podconfig.ID) error {
	store := copies.Store{Cluster: u.local, Namespace: w.namespace, Workload: w.adapter.WorkloadName(w.ref.Name)}
	made, err := store.GetCopy(ctx, copyID)
	if err != nil || made == nil {
		return err
	}
	switch original, err := store.Get(ctx, id); {
	case err != nil:
		return err
	case original == nil:
		if err := store.CreateOriginal(ctx, id.Name, made); err != nil {
			return err
		}
		fmt.Fprintf(u.out, "Created %s again from its copy, as %s refers to it.\n", id, w)
	case len(original.ChangedKeys(made.Content)) > 0:
		fmt.Fprintf(u.out, "New pods of %s will get the present content of %s, which is not what its pods have now.\n", w, id)
	}
	return nil
}
