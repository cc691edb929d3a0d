package uninstall

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/controller/leftover"
	"github.com/kiln-operator/kiln/internal/routing"
)

// returnRoutes cleans up after releases that ended without giving their routes back. Every release has ended by now, and
// the managers, which would do this, have stopped.
func (u *uninstaller) returnRoutes(ctx context.Context) error {
	var remains []routing.Remains
	for _, namespace := range u.namespaces {
		found, err := routing.FindRemains(ctx, u.local, namespace)
		if err != nil {
			return err
		}
		remains = append(remains, found...)
	}
	var longest time.Duration
	for _, left := range remains {
		settle, err := u.settleOf(ctx, left)
		if err != nil {
			return err
		}
		longest = max(longest, settle)
		if _, err := routing.GiveBack(ctx, u.local, left.Subject); err != nil {
			return err
		}
		fmt.Fprintf(u.out, "The routes of Service %s in namespace %s send to it again.\n", left.Service, left.Namespace)
	}
	if err := pause(ctx, longest); err != nil {
		return err
	}
	for _, left := range remains {
		if err := left.Delete(ctx, u.local); err != nil {
			return err
		}
	}
	return nil
}

// settleOf is how long proxies get to stop using some Services. A release in another cluster cannot be asked.
func (u *uninstaller) settleOf(ctx context.Context, left routing.Remains) (time.Duration, error) {
	if u.rulesOnly || left.Remote {
		return api.DefaultSettle, nil
	}
	_, settle, err := leftover.HasEnded(ctx, u.client, types.NamespacedName{Namespace: left.Namespace, Name: left.Release})
	return settle, err
}
