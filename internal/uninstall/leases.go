package uninstall

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	leasePrefix = "kiln-manager"
	leaseRole   = "kiln-leader-election"
	holder      = "kiln-uninstall"

	// holdFor is how long the managers stay idle if nobody removes them.
	holdFor = 10 * time.Minute
)

// leases stops the managers' controllers by taking their leases. Unlike scaling them to zero, this
// leaves the webhook served and wears off by itself, so an uninstall that dies halfway does no harm.
type leases struct {
	client    client.Client
	namespace string
}

// take returns once every leader must have stepped down. If it fails, call giveBack.
func (l leases) take(ctx context.Context) error {
	var role rbacv1.Role
	if err := l.client.Get(ctx, client.ObjectKey{Namespace: l.namespace, Name: leaseRole}, &role); err != nil {
		return fmt.Errorf("looking for Kiln in namespace %s: %w", l.namespace, err)
	}
	var longestLease time.Duration
	err := l.update(ctx, func(lease *coordinationv1.Lease) bool {
		if h := ptr.Deref(lease.Spec.HolderIdentity, ""); h != "" && h != holder {
			longestLease = max(longestLease, time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second)
		}
		lease.Spec.HolderIdentity, lease.Spec.LeaseDurationSeconds = new(holder), new(int32(holdFor.Seconds()))
		lease.Spec.RenewTime = new(metav1.NowMicro())
		// Or a later install would wait for the lease to run out.
		lease.OwnerReferences = []metav1.OwnerReference{{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "Role", Name: role.Name, UID: role.UID}}
		return true
	})
	if err != nil {
		return fmt.Errorf("taking the managers' leases: %w", err)
	}
	// A leader may act until the lease that it last renewed runs out.
	return pause(ctx, longestLease)
}

// giveBack lets the managers lead again at once.
func (l leases) giveBack(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	err := l.update(ctx, func(lease *coordinationv1.Lease) bool {
		if ptr.Deref(lease.Spec.HolderIdentity, "") != holder {
			return false
		}
		lease.Spec.HolderIdentity, lease.Spec.LeaseDurationSeconds = new(""), new(int32(1))
		return true
	})
	if err != nil {
		return fmt.Errorf("making sure that the managers may lead: %w", err)
	}
	return nil
}

func (l leases) update(ctx context.Context, change func(*coordinationv1.Lease) bool) error {
	var list coordinationv1.LeaseList
	if err := l.client.List(ctx, &list, client.InNamespace(l.namespace)); err != nil {
		return err
	}
	var errs []error
	for _, listed := range list.Items {
		if !strings.HasPrefix(listed.Name, leasePrefix) {
			continue
		}
		errs = append(errs, retry.RetryOnConflict(retry.DefaultRetry, func() error {
			var lease coordinationv1.Lease
			if err := l.client.Get(ctx, client.ObjectKeyFromObject(&listed), &lease); err != nil || !change(&lease) {
				return client.IgnoreNotFound(err)
			}
			return l.client.Update(ctx, &lease)
		}))
	}
	return errors.Join(errs...)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
