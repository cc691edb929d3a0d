package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/preview"
	"github.com/kiln-operator/kiln/internal/cli/render"
	"github.com/kiln-operator/kiln/internal/cli/track"
	"github.com/kiln-operator/kiln/internal/view"
)

const maxTargets = 32

var starters = map[api.Action]struct{ verb, short, example string }{
	api.ActionUpdate: {"start", "Release a new template in batches", `  kubectl kiln start deployment/web --image app=web:2 --batches 1,50% --bake 5m --wait

  # Send 1%, 10% and 50% of a Gateway API route's requests to the new pods
  kubectl kiln start deployment/web --image web:2 --style Surge --weights 1,10,50 --bake 5m

  # Under a policy, keep its batches, gates and checks, and change only the deadline
  kubectl kiln start deployment/web --image web:2 --with-policy --deadline 20m

  # Release the template that a held workload already has
  kubectl kiln start deployment/web --batches 1 --gates 1:Finish`},
	api.ActionRestart:  {"restart", "Replace pods with fresh ones in batches", "  kubectl kiln restart statefulset/db --batch-size 1 --bake 1m"},
	api.ActionScale:    {"scale", "Change a workload's size in steps", "  kubectl kiln scale deployment/web --replicas 40 --batches 25%,50%"},
	api.ActionRollback: {"rollback", "Go to an earlier template in batches", "  kubectl kiln rollback deployment/web --batches 1,50%"},
}

// starter is start, restart, scale or rollback.
type starter struct {
	*env
	action api.Action
	spec   *releaseFlags
	dryRun string
	reason reasonFlag
	wait   bool
	yes    bool
	waiter waiter
}

func newStart(e *env, action api.Action) *cobra.Command {
	s, about := &starter{env: e, action: action}, starters[action]
	cmd := &cobra.Command{
		Use: about.verb + " (KIND/NAME | RELEASE)...", Short: about.short, Example: about.example, Args: subjects(1, maxTargets),
		Long: about.short + ". A release's name stands for its workloads.",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if s.dryRun, err = oneOf("dry-run", s.dryRun, "none", "client", "server"); err != nil {
				return usageError(cmd, err)
			}
			if s.spec.override {
				if err := needsReason(cmd, "--override"); err != nil {
					return err
				}
			}
			switch {
			case s.reason != "" && !s.spec.override:
				return usageError(cmd, errors.New("--reason is the reason for --override"))
			case s.wait && s.dryRun != "none":
				return usageError(cmd, errors.New("--dry-run leaves nothing to --wait for"))
			case !s.wait && s.waiter != waiter{}:
				return usageError(cmd, errors.New("--timeout and --to-end need --wait"))
			}
			return s.run(cmd.Context(), args)
		},
	}
	s.spec = newReleaseFlags(cmd, action)
	s.waiter.bind(cmd)
	cmd.Flags().Var(&s.reason, "reason", "Why --override is needed, in one line; the release keeps it with your name")
	cmd.Flags().BoolVar(&s.wait, "wait", false, "Follow the release, and exit as wait does")
	if action == api.ActionUpdate {
		cmd.Flags().BoolVarP(&s.yes, "yes", "y", false, "Do not ask on a terminal before going without a policy's strategy")
	}
	cmd.Flags().StringVar(&s.dryRun, "dry-run", "none", "Create nothing. The `mode` server prints the plan, and client the manifest")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = "server"
	return cmd
}

func (s *starter) run(ctx context.Context, args []string) error {
	client, err := s.connect(ctx)
	if err != nil {
		return err
	}
	br, bypassed, err := describe(ctx, client, s.spec, s.action, args)
	if err != nil {
		return err
	}
	if s.flags.Changed("namespace") {
		br.Namespace = client.Namespace
	}
	if s.reason != "" {
		metav1.SetMetaDataAnnotation(&br.ObjectMeta, api.AnnotationReason, string(s.reason))
	}
	if s.dryRun == "client" {
		s.warnAll(bypassed)
		return cmp.Or(s.output, "yaml").print(s.Out, typed(br), true)
	}
	if br.Name != "" {
		if _, err := client.Releases().Get(ctx, br.Name, metav1.GetOptions{}); err == nil {
			return fmt.Errorf("release %s exists already; choose another --name, or look at it with %s", br.Name, s.command("status", br.Name))
		}
	}
	report, err := s.check(ctx, client, br)
	bypassed = append(bypassed, bypassesByFlags(ctx, client, s.spec, br)...)
	report.Warnings = append(report.Warnings, bypassed...)
	switch {
	case err != nil:
		return err
	case s.dryRun == "server" && s.output == "":
		fmt.Fprint(s.Out, render.Plan(report, s.renderOptions()))
		return nil
	}
	s.warnAll(report.Warnings)
	if s.dryRun == "server" {
		return s.print(typed(br))
	}
	// A policy is about changes of the template, and nobody should have to answer a question to go back.
	if len(bypassed) > 0 && s.action == api.ActionUpdate && !s.yes && s.interactive() {
		if err := s.confirm(ctx, "Release without them?"); err != nil {
			return err
		}
	}
	if br, err = client.Create(ctx, br, false); err != nil {
		return err
	}
	s.say("Created release %s", br.Name)
	if s.wait {
		return s.waiter.wait(ctx, s.env, func(ctx context.Context) (*track.Tracker, error) { return track.OfRelease(ctx, client, br), nil })
	}
	s.say("Next: %s", s.command("status", br.Name, "--watch"))
	return s.print(typed(br))
}

func (s *starter) warnAll(warnings []string) {
	for _, warning := range warnings {
		s.warn(warning)
	}
}

// check spares the user a release that would only be refused. What cannot be told here is left to the operator.
func (s *starter) check(ctx context.Context, client *kube.Client, br *api.BatchRelease) (view.Plan, error) {
	limited, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	report, err := preview.Release(limited, client, br)
	if errors.Is(err, preview.ErrNotNow) && s.dryRun == "none" && ctx.Err() == nil {
		return view.Plan{Warnings: []string{err.Error()}}, nil
	}
	return report, err
}
