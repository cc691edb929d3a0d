package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/preview"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// inherits reports whether a release is to have its policy's strategy. An update with no strategy of its own does,
// or it would pass the policy by in one batch.
func (s *releaseFlags) inherits(action api.Action) bool {
	return s.withPolicy || action == api.ActionUpdate && !s.hasStrategy()
}

// inherit gives a release the labels and the strategy of the policy that its workloads are under, with the flags laid
// over that. It returns a warning if the flags leave out a gate.
func inherit(ctx context.Context, client *kube.Client, flags *releaseFlags, br *api.BatchRelease) (warnings []string, err error) {
	refs, instead := releasestatus.Refs(br.Spec), "give --batches"
	if flags.withPolicy {
		instead = "leave out --with-policy"
	}
	found, err := sharedPolicy(ctx, client, refs)
	switch {
	case errors.Is(err, errNotSamePolicy):
		return nil, fmt.Errorf("%w; release them apart, or %s", err, instead)
	case err == nil && found == nil && flags.withPolicy:
		return nil, cmp.Or(firstMissing(ctx, client, refs), fmt.Errorf("%s is under no policy; %s", refs[0], instead))
	case err != nil || found == nil:
		return nil, err
	}
	var groups [][]api.TargetRef
	// Listing what a selector matches takes more rights, so it is done only if a batch names a workload.
	if slices.ContainsFunc(found.Spec.Strategy.Batches, func(b api.Batch) bool { return len(b.Targets) > 0 }) {
		if groups, err = preview.Covered(ctx, client, found); err != nil {
			return nil, err
		}
	}
	if err := policy.Invalid(found, slices.Concat(groups...)); err != nil {
		return nil, fmt.Errorf("the strategy of policy %s is not valid: %w; correct it, or %s", found.Name, err, instead)
	}
	base := strategyOf(found, br.Spec)
	if br.Spec.Action == api.ActionRestart {
		// A restart has no other style.
		base.Style = api.StyleRolling
	}
	br.Spec.ClassName = cmp.Or(flags.class, found.Spec.ClassName)
	if br.Spec.Action != api.ActionRestart {
		br.Spec.Revert = found.Spec.Revert
	}
	if base, err = baseForFlags(ctx, client, flags, br.Spec, base); err != nil {
		return nil, err
	}
	if br.Spec.Strategy, err = flags.strategyOver(base); err != nil {
		return nil, fmt.Errorf("with policy %s: %w", found.Name, err)
	}
	flags.setServices(&br.Spec, policy.TargetsFor(found, refs))
	policy.NoteRouting(found, br)
	br.Labels = labels.Merge(policy.LabelsFor(found), br.Labels)
	if lost := policy.LostGates(base, br.Spec.Strategy); len(lost) > 0 {
		flag, count := flags.listed()
		warnings = append(warnings, fmt.Sprintf("Policy %s lists %d batches and %s only %d, so this release goes without its gates (%s)",
			found.Name, len(base.Batches), flag, count, phrase.FirstFew(lost)))
	}
	return warnings, nil
}

// strategyOf is a policy's strategy for a release's workloads. An action that has no new version has no routing.
func strategyOf(rp *api.ReleasePolicy, spec api.BatchReleaseSpec) api.Strategy {
	strategy := policy.StrategyFor(rp, releasestatus.Refs(spec))
	if !applies("weights", spec.Action) {
		return plan.WithoutRouting(strategy)
	}
	return strategy
}

// firstMissing is the error for the first workload that does not exist or cannot be read, or nil.
func firstMissing(ctx context.Context, client *kube.Client, refs []api.TargetRef) error {
	for _, ref := range refs {
		if found, _, err := client.Get(ctx, ref); found == nil {
			return cmp.Or(err, client.Missing(ref))
		}
	}
	return nil
}

var errNotSamePolicy = errors.New("are not under the same policy")

// sharedPolicy returns the policy of those of some workloads that are in this cluster. It is nil if they have none, or if one does not exist.
func sharedPolicy(ctx context.Context, client *kube.Client, refs []api.TargetRef) (found *api.ReleasePolicy, err error) {
	refs = slices.DeleteFunc(slices.Clone(refs), func(ref api.TargetRef) bool { return ref.Cluster != "" })
	for i, ref := range refs {
		object, _, err := client.Get(ctx, ref)
		if object == nil {
			return nil, err
		}
		own, err := client.PolicyFor(ctx, ref, object.GetLabels())
		switch {
		case err != nil:
			return nil, err
		case i > 0 && (own == nil) != (found == nil), own != nil && found != nil && own.Name != found.Name:
			return nil, fmt.Errorf("%s and %s %w", refs[0], ref, errNotSamePolicy)
		}
		found = own
	}
	return found, nil
}

// bypasses says, for each policy of a release's workloads, what of its strategy the release goes without.
// advice is how to keep it.
func bypasses(ctx context.Context, client *kube.Client, br *api.BatchRelease, advice string) (warnings []string) {
	refs, seen := releasestatus.Refs(br.Spec), map[string]bool{}
	for _, ref := range refs {
		if ref.Cluster != "" {
			continue
		}
		// The preview reports a workload that is missing or cannot be read.
		object, _, _ := client.Get(ctx, ref)
		if object == nil {
			continue
		}
		// A policy that cannot be read cannot be shown to agree.
		name, lost := object.GetLabels()[api.LabelPolicy], []string{"batches, gates, checks, approval rules and notifications"}
		if found, err := client.PolicyFor(ctx, ref, object.GetLabels()); found != nil {
			name, lost = found.Name, policy.Departures(strategyOf(found, br.Spec), br.Spec.Strategy)
			// A release gets a required class whether or not it asks for it.
			if c := found.Spec.ClassName; c != "" && c != br.Spec.ClassName && !found.Required() && br.Spec.Action != api.ActionScale {
				lost = append(lost, "class ("+c+")")
			}
			if service := policy.ServiceOf(found, ref); service != "" && br.Spec.Strategy.Routing != nil && service != br.Spec.Strategy.ServiceOf(ref, refs) {
				lost = append(lost, "service ("+service+")")
			}
		} else if err == nil {
			continue
		}
		if name != "" && len(lost) > 0 && !seen[name] {
			seen[name] = true
			warnings = append(warnings, fmt.Sprintf("%s is under policy %s, but this release goes without the policy's %s%s", ref, name, strings.Join(lost, ", "), advice))
		}
	}
	return warnings
}
