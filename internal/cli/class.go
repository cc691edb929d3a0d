package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/plan"
)

// baseForFlags is a strategy of a release that has a class, ready for the flags to be laid over it. A field wins over the
// class's as a whole, so the flags that change only part of one need the rest: --bake 1m must not lose the class's gates.
func baseForFlags(ctx context.Context, client *kube.Client, flags *releaseFlags, spec api.BatchReleaseSpec, own api.Strategy) (api.Strategy, error) {
	partial := slices.ContainsFunc([]string{"batches", "weights", "batch-size", "bake", "gates"}, flags.set.Changed)
	rolling := strings.EqualFold(flags.style, string(api.StyleRolling))
	if spec.ClassName == "" || !partial && !rolling {
		return own, nil
	}
	c, err := client.Class(ctx, spec.ClassName)
	if err == nil && c.Err() != nil && flags.override && flags.set.Changed("batches") {
		return own, nil
	}
	if err = cmp.Or(err, c.Err()); err != nil {
		return own, fmt.Errorf("the flags cannot be laid over the class: %w", err)
	}
	if style := c.Strategy.Style; rolling && spec.Action != api.ActionRestart && style != api.StyleRolling && style != "" {
		return own, fmt.Errorf("class %s has the style %s, and Rolling, which is the default, gives way to that; use another class or none", c.Name, style)
	}
	if !partial {
		return own, nil
	}
	if !applies("weights", spec.Action) {
		c.Strategy = plan.WithoutRouting(c.Strategy)
	}
	merged, err := c.Merge(own)
	if err != nil {
		return own, c.Conflict(err)
	}
	own.Batches, own.Rest = merged.Batches, merged.Rest
	if slices.ContainsFunc(own.Batches, api.Batch.Routes) {
		own.Routing = merged.Routing
	}
	return own, nil
}
