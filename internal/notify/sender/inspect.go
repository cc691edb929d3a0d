package sender

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/notify"
)

// Inspect says how a delivery to a receiver would fail before it connects, if it would. It sends nothing. As with
// check.FindDependencies, any error but a check.Missing means that it could not tell.
func Inspect(ctx context.Context, guard egress.Guard, secrets client.Reader, namespace string, receiver api.Receiver) error {
	to, failure := findAddress(ctx, secrets, namespace, receiver)
	if failure.Error == "" {
		if err := guard.JudgeHost(to.URL.Hostname()); err != nil {
			failure = explainError(err)
		}
	}
	switch {
	case failure.Fault == notify.Misconfigured:
		return check.Missing(failure.Error)
	case failure.Error != "":
		return errors.New(failure.Error)
	}
	return nil
}
