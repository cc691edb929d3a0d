package uninstall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/breakglass"
)

// +kubebuilder:rbac:groups=release.kiln.dev,resources=batchreleases;releasepolicies,verbs=get;list;patch

type uninstaller struct {
	options
	out     io.Writer
	client  client.Client
	local   *cluster.Cluster
	remotes remotes
}

// run ends the releases while the managers work, then stops the managers, and only then lets go, so
// that no policy holds a workload again.
func (u *uninstaller) run(ctx context.Context) error {
	// An earlier run may have left the managers idle.
	if err := u.resume(ctx); err != nil {
		return err
	}
	for {
		if err := u.endReleases(ctx); err != nil {
			return err
		}
		done, err := u.stopAndLetGo(ctx)
		if done {
			return nil
		}
		if err := errors.Join(err, u.resume(ctx)); err != nil {
			return err
		}
	}
}

func (u *uninstaller) leases() leases { return leases{u.client, u.leaseNamespace} }

func (u *uninstaller) resume(ctx context.Context) error {
	if u.rulesOnly {
		return nil
	}
	return u.leases().giveBack(ctx)
}

func (u *uninstaller) endReleases(ctx context.Context) error {
	var waiting []api.BatchRelease
	for {
		s, err := u.survey(ctx)
		if ctx.Err() != nil && len(waiting) > 0 {
			return stillWaiting(context.Cause(ctx), waiting)
		} else if err != nil {
			return err
		}
		if err := s.refusal(u.mode); err != nil {
			return err
		}
		waiting = s.unfinished()
		if len(waiting) == 0 {
			return nil
		}
		for _, release := range waiting {
			if err := u.cancel(ctx, &release); err != nil {
				return err
			}
		}
		if err := pause(ctx, time.Second); err != nil {
			return stillWaiting(err, waiting)
		}
	}
}

func (u *uninstaller) cancel(ctx context.Context, release *api.BatchRelease) error {
	how := cancelMode(release, u.mode)
	if how == "" {
		return nil
	}
	name := client.ObjectKeyFromObject(release)
	// The null test spares a cancel that somebody has given since.
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/spec/cancel","value":null},{"op":"add","path":"/spec/cancel","value":%q}]`, how)
	if err := u.client.Patch(ctx, release, client.RawPatch(types.JSONPatchType, patch)); err != nil {
		// The release may have been deleted, finished or canceled meanwhile, which is as good.
		getErr := u.client.Get(ctx, name, release)
		if apierrors.IsNotFound(getErr) || getErr == nil && cancelMode(release, u.mode) == "" {
			return nil
		}
		return fmt.Errorf("canceling release %s: %w", name, err)
	}
	fmt.Fprintf(u.out, "Canceled release %s with %s.\n", name, how)
	return nil
}

// stopAndLetGo is not done, with no error, if something began before the managers stopped.
func (u *uninstaller) stopAndLetGo(ctx context.Context) (done bool, err error) {
	if !u.rulesOnly {
		if err := u.leases().take(ctx); err != nil {
			return false, err
		}
	}
	s, err := u.survey(ctx)
	if err != nil || len(s.unfinished()) > 0 || s.refusal(u.mode) != nil {
		return false, err
	}
	// Stable pods must not be replaced while routes send to them alone.
	if err := u.returnRoutes(ctx); err != nil {
		return false, err
	}
	if !u.rulesOnly {
		if err := u.restoreOriginals(ctx); err != nil {
			return false, err
		}
	}
	if err := u.letGo(ctx, s.workloads); err != nil {
		return false, err
	}
	for _, object := range s.finalized() {
		if err := u.removeFinalizer(ctx, object); err != nil {
			return false, fmt.Errorf("removing the finalizer of %s: %w", client.ObjectKeyFromObject(object), err)
		}
	}
	for _, note := range s.notes {
		fmt.Fprintln(u.out, note)
	}
	fmt.Fprintln(u.out, "Kiln holds nothing now, and can be removed.")
	return true, nil
}

func (u *uninstaller) letGo(ctx context.Context, workloads []labelled) error {
	errs := make([]error, len(workloads))
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 5}
	// Every workload is tried even once ctx has ended, so that each has its own error.
	workqueue.ParallelizeUntil(context.Background(), 8, len(workloads), func(i int) {
		errs[i] = retry.OnError(backoff, func(error) bool { return ctx.Err() == nil }, func() error { return unhold(ctx, workloads[i]) })
	})
	for i, w := range workloads {
		if errs[i] != nil {
			errs[i] = fmt.Errorf("letting go of %s, which kubectl kiln unhold can finish: %w", w, errs[i])
		} else {
			fmt.Fprintf(u.out, "Let go of %s.\n", w)
		}
	}
	return errors.Join(errs...)
}

func unhold(ctx context.Context, w labelled) error {
	session, _, err := workload.Load(ctx, w.cluster, w.adapter, w.namespace, w.ref.Name)
	if err != nil {
		return err
	}
	defer session.Close()
	return client.IgnoreNotFound(breakglass.Unhold(ctx, session, api.HoldNone))
}

func (u *uninstaller) removeFinalizer(ctx context.Context, object client.Object) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := u.client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil || !slices.Contains(object.GetFinalizers(), api.Finalizer) {
			return err
		}
		patch := client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		controllerutil.RemoveFinalizer(object, api.Finalizer)
		return u.client.Patch(ctx, object, patch)
	}))
}
