package workload

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kiln-operator/kiln/internal/objectname"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// ReplaceLostRevision gives the workload's controller a ControllerRevision of the stable template again, if it has lost its own.
// Without one, every pod that it creates is on the new template. Kruise loses them all when an Advanced StatefulSet is deleted
// with --cascade=orphan: it adopts them once more while that is being deleted.
func (s *State) ReplaceLostRevision() Write {
	if s.Stable == "" || s.Stable == s.Revision || s.RevisionName(s.Stable) != "" {
		return nil
	}
	for _, pod := range s.Outdated() {
		if !slices.ContainsFunc(s.History, func(r Revision) bool { return shortHash(r.Name) == shortHash(pod.Hash) }) {
			return Described{Doing: "saving the stable template for its controller", Write: createStableRevision{lostHash: shortHash(pod.Hash)}}
		}
	}
	return nil
}

// createStableRevision does not take the name of the revision that was lost: nothing proves that its pods are stable.
type createStableRevision struct{ lostHash string }

func (w createStableRevision) apply(ctx context.Context, x executor) error {
	client, owner, stable := x.state.Saved.Client, x.state.Object.Reference(), x.state.Saved.Stable().Template
	// The watch may only be behind.
	if _, err := client.Get(ctx, owner.Name+"-"+w.lostHash, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	typed, err := stable.Typed()
	if err != nil {
		return err
	}
	data, err := stable.RevisionPatch()
	if err != nil {
		return err
	}
	owner.Controller = new(true)
	_, err = client.Create(ctx, &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{
			Name: objectname.Suffixed(owner.Name, "-"+stable.Revision), Labels: typed.Labels, OwnerReferences: []metav1.OwnerReference{owner},
		},
		Data: runtime.RawExtension{Raw: data},
	}, patch.CreateOptions)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
