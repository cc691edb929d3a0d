package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/steer"
	"github.com/kiln-operator/kiln/internal/view"
)

func newApprove(e *env) *cobra.Command {
	var batch int32
	var gate string
	cmd := &cobra.Command{
		Use: "approve", Short: "Open the gate at which a release waits",
		Long: `Open the gate at which a release waits, and no other.

The first gate of a release needs no name. For a later one, a command without --batch could be a
repeat of the last approval, so it asks on a terminal and is refused elsewhere. With --batch it
can be repeated freely.`,
		Example: "  kubectl kiln approve web-v2 --batch 2 --gate Finish\n" +
			"  kubectl kiln approve -l app.kubernetes.io/part-of=shop --reason CHG-1042",
	}
	cmd.Flags().Int32Var(&batch, "batch", 0, "The `number` of the batch whose gate is meant")
	cmd.Flags().StringVar(&gate, "gate", "", "The `gate`: Start, Traffic or Finish (default: the batch's first)")
	complete(cmd, "gate", words(allGates...))
	var named api.Gate
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		switch numbered := cmd.Flags().Changed("batch"); {
		case !numbered && cmd.Flags().Changed("gate"):
			return usageError(cmd, errors.New("--gate needs --batch"))
		case numbered && batch < 1:
			return errors.New("--batch counts from 1")
		case gate != "":
			named, err = oneOf("gate", gate, allGates...)
		}
		return err
	}
	return steering(e, cmd, func(br *api.BatchRelease) (meant intent, err error) {
		var at api.Approval
		if batch > 0 {
			at, err = namedGate(br, batch, named)
		} else {
			at, meant.doubt, err = e.waitingGate(br)
		}
		meant.Intent = e.verbs().Approve(at)
		return meant, err
	})
}

// namedGate depends on the spec alone, so that one command always means one gate.
func namedGate(br *api.BatchRelease, batch int32, named api.Gate) (api.Approval, error) {
	var gates []api.Gate
	switch s := br.EffectiveStrategy(); {
	case int(batch) <= len(s.Batches):
		gates = s.Batches[batch-1].Gates
	case s.Rest != nil:
		gates = s.Rest.Gates
	}
	wanted, text := allGates, ""
	if named != "" {
		wanted, text = []api.Gate{named}, string(named)+" "
	}
	for _, gate := range wanted {
		if slices.Contains(gates, gate) {
			return api.Approval{Batch: batch, Gate: gate}, nil
		}
	}
	return api.Approval{}, fmt.Errorf("batch %d of release %s has no %sgate; kubectl kiln status shows the gates", batch, br.Name, text)
}

func (e *env) waitingGate(br *api.BatchRelease) (api.Approval, *doubt, error) {
	at := br.Status.WaitingFor
	switch err := e.verbs().Steerable(br); {
	case err != nil:
		return api.Approval{}, nil, err
	case at == nil:
		return api.Approval{}, nil, e.verbs().NotNow(br, "is not waiting at a gate")
	case br.Spec.Approved == nil || br.Spec.Promote || br.Spec.Approved.Opens(at.Batch, at.Gate):
		return *at, nil, nil
	}
	return *at, &doubt{
		state:    "has been approved before, and now waits at " + steer.GateName(*at),
		question: "Open this gate too?", exact: view.ApproveCommand(e.scope(), br.Name, *at),
	}, nil
}

func newSkip(e *env) *cobra.Command {
	var batch int32
	cmd := &cobra.Command{
		Use: "skip", Short: "Accept the failed batch and go on",
		Long: `Accept the failed batch and go on.

As with approve, after a release's first skip the batch must be named, or confirmed on a terminal.`,
	}
	cmd.Flags().Int32Var(&batch, "batch", 0, "The `number` of the failed batch")
	return steering(e, cmd, func(br *api.BatchRelease) (meant intent, _ error) {
		number := batch
		if !cmd.Flags().Changed("batch") {
			number = br.Status.CurrentBatch
			if len(br.Spec.Skip) > 0 && !slices.Contains(br.Spec.Skip, number) {
				meant.doubt = &doubt{
					state:    fmt.Sprintf("has had a batch skipped before, and now batch %d has failed", number),
					question: "Skip this batch too?", exact: e.command("skip", br.Name, "--batch", fmt.Sprint(number)),
				}
			}
		}
		meant.Intent = e.verbs().Skip(number)
		return meant, nil
	})
}
