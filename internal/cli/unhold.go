package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/preview"
	"github.com/kiln-operator/kiln/internal/routing"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/breakglass"
)

// unheld is the output of unhold -o json for one workload.
type unheld struct {
	Target   string            `json:"target"`
	Changed  bool              `json:"changed"`
	Revision string            `json:"revision"`
	Images   map[string]string `json:"images"`
}

func newUnhold(e *env) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "unhold (KIND/NAME | RELEASE)",
		Short: "Take a workload away from Kiln, with no operator needed",
		Long: `Take a workload away from Kiln, with no operator needed.

It labels the workload kiln.dev/hold=off, returns the fields that Kiln borrowed and any routes, and
frees pins, gates and canary. The workload's own controller then takes EVERY pod to the template that the
workload has now, which in mid-release is the new one. To go back instead, restore the old template first.`,
		Example: "  kubectl kiln unhold deployment/web",
		Args:    subjects(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			client, subject, err := e.resolve(ctx, args[0])
			if err != nil {
				return err
			}
			refs, err := client.Workloads(ctx, subject)
			if err != nil {
				return err
			}
			var errs []error
			for i, ref := range refs {
				result, err := e.unhold(ctx, client, ref, yes)
				if err == nil {
					err = e.output.print(e.Out, result, i == 0)
				}
				errs = append(errs, err)
			}
			return errors.Join(errs...)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "Do not ask on a terminal")
	return cmd
}

func (e *env) unhold(ctx context.Context, client *kube.Client, ref api.TargetRef, yes bool) (unheld, error) {
	session, state, err := client.Load(ctx, ref)
	if err != nil {
		return unheld{}, fmt.Errorf("%s: %w", ref, err)
	}
	defer session.Close()
	object := state.Object
	switch state.Presence {
	case target.Missing:
		return unheld{}, client.Missing(ref)
	case target.Unusable:
		return unheld{}, fmt.Errorf("%s cannot be used: %s", ref, state.Trouble)
	case target.Unreachable:
		// Someone who may not watch the nodes or the pods can still end the hold.
		found, _, err := client.Get(ctx, ref)
		if found == nil {
			return unheld{}, cmp.Or(err, client.Missing(ref))
		}
		object = workload.Trim()(found, nil)
	}
	result := unheld{Target: ref.String(), Revision: object.Template.Revision, Images: map[string]string{}}
	var images []string
	for _, container := range preview.Containers(object.Template) {
		result.Images[container.Name], images = container.Image, append(images, container.Name+"="+container.Image)
	}
	gated := slices.ContainsFunc(state.Pods, func(pod target.Pod) bool { return pod.Gated })
	if object.Hold() == api.HoldNone && !state.Leftovers && !gated {
		e.say("%s is not held; nothing was changed", ref)
		return result, nil
	}

	e.say("%s goes back to its own controller, which takes every pod to its template: %s", ref, strings.Join(images, ", "))
	if n := len(state.Outdated()); n > 0 {
		e.say("%d of its %d pods are not on that template yet, and will go with no batches, gates or checks", n, len(state.Pods))
	}
	if state.Notes().Rejected(state.Revision) {
		e.warn("That template was rolled back before")
	}
	if !yes && e.interactive() {
		if err := e.confirm(ctx, fmt.Sprintf("Unhold %s?", ref)); err != nil {
			return result, fmt.Errorf("%s: %w", ref, err)
		}
		if now := session.Observe(time.Now()); now.Presence == target.Present && now.Revision != result.Revision {
			return result, fmt.Errorf("the template of %s changed meanwhile, so nothing was done; run this again", ref)
		}
	}
	if err := breakglass.Permitted(ctx, session); err != nil {
		return result, fmt.Errorf("%s was not changed: %w", ref, err)
	}
	// The routes go first, as the stable pods that they send to are about to be replaced. An operator that is running
	// may split them again, and gives them back itself once it sees the label.
	routesErr := e.returnRoutes(ctx, session, object)
	if err := errors.Join(breakglass.Unhold(ctx, session, api.HoldOff), routesErr); err != nil {
		return result, fmt.Errorf("%w\nIt is safe to run this again", err)
	}
	result.Changed = true
	if state.Presence == target.Unreachable {
		e.warn(fmt.Sprintf("Pins, canary and pods that wait for traffic are left for the operator, or for someone with more rights to unhold: %s", state.Trouble))
	}
	e.say("%s is no longer held. Kiln leaves it alone until its label %s is removed", ref, api.LabelHold)
	return result, nil
}

// returnRoutes gives back the routes that the workload's release has split for it.
func (e *env) returnRoutes(ctx context.Context, session *workload.Session, object *workload.Object) error {
	remains, err := routing.RemainsFor(ctx, session.Cluster, session.Namespace, object)
	if apierrors.IsForbidden(err) {
		e.warn(fmt.Sprintf("If its release has routing, the routes are left for the operator, or for someone with more rights to unhold: %s", err))
		return nil
	}
	errs := []error{err}
	for _, left := range remains {
		changed, err := routing.GiveBack(ctx, session.Cluster, left.Subject)
		for _, route := range changed {
			e.say("%s sends to Service %s again. Kiln removes its own two Services later", route, left.Service)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
