package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
)

// describe makes the release that a command line asks for. The warnings are of gates that --with-policy does not keep.
func describe(ctx context.Context, client *kube.Client, flags *releaseFlags, action api.Action, args []string) (br *api.BatchRelease, warnings []string, err error) {
	refs, err := workloadsOf(ctx, client, action, args)
	if err == nil {
		br, err = flags.release(action, refs)
	}
	if image := flags.bareImage(); err == nil && image != "" {
		err = setBareImage(ctx, client, br.Spec.Targets, image)
	}
	switch {
	case err != nil:
	case flags.inherits(action):
		warnings, err = inherit(ctx, client, flags, br)
	case flags.class != "":
		if br.Spec.Strategy, err = baseForFlags(ctx, client, flags, br.Spec, api.Strategy{}); err == nil {
			br.Spec.Strategy, err = flags.strategyOver(br.Spec.Strategy)
		}
	}
	return br, warnings, err
}

// bypassesByFlags is bypasses, for a release that describe has made.
func bypassesByFlags(ctx context.Context, client *kube.Client, flags *releaseFlags, br *api.BatchRelease) []string {
	switch {
	case flags.inherits(br.Spec.Action):
		return nil
	case applies("with-policy", br.Spec.Action):
		return bypasses(ctx, client, br, "; to keep them, add --with-policy")
	}
	return bypasses(ctx, client, br, "")
}

// workloadsOf lists the workloads that some arguments name, each once.
func workloadsOf(ctx context.Context, client *kube.Client, action api.Action, args []string) (refs []api.TargetRef, err error) {
	for i, arg := range args {
		if strings.Contains(arg, "=") && action == api.ActionUpdate {
			return nil, fmt.Errorf("%q is not a workload; for a new image, write --image %s", arg, arg)
		}
		subject, err := kube.ParseSubject(arg)
		if err != nil {
			return nil, err
		}
		named, err := client.Workloads(ctx, subject)
		if err != nil && i+1 < len(args) {
			if joined, bad := kube.ParseSubject(arg + "/" + args[i+1]); bad == nil && joined.Release == "" {
				return nil, fmt.Errorf("a workload is written KIND/NAME, as in %s", joined.Workload)
			}
		}
		if err == nil && subject.Release != "" && action == api.ActionRollback {
			err = isLatest(ctx, client, subject.Release, named)
		}
		if err != nil {
			return nil, err
		}
		for _, ref := range named {
			// An earlier release's Service belongs to its strategy, which is not taken over.
			ref.Service = ""
			if !slices.ContainsFunc(refs, ref.Same) {
				refs = append(refs, ref)
			}
		}
	}
	return refs, nil
}

// isLatest keeps "rollback RELEASE" from undoing another release than the named one.
func isLatest(ctx context.Context, client *kube.Client, name string, refs []api.TargetRef) error {
	history, err := client.History(ctx, refs...)
	if err != nil {
		return err
	}
	for _, br := range slices.Backward(history) {
		moved := br.Status.StartTime != nil && br.Status.Result != api.ResultRolledBack &&
			slices.ContainsFunc(br.Status.Targets, func(t api.TargetStatus) bool { return t.NewRevision != t.StableRevision })
		switch {
		case br.Name == name && moved:
			return nil
		case br.Name == name:
			return fmt.Errorf("release %s has left no change of template to roll back; to go further back, name the workload: %s", name, refs[0])
		case moved:
			return fmt.Errorf("release %s came after %s; roll that one back, or name the workload and --to-revision", br.Name, name)
		}
	}
	return nil
}
