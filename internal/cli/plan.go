package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/manifest"
	"github.com/kiln-operator/kiln/internal/cli/preview"
	"github.com/kiln-operator/kiln/internal/cli/render"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/view"
)

var flagActions = []api.Action{api.ActionUpdate, api.ActionRestart, api.ActionScale, api.ActionRollback}

type planner struct {
	*env
	spec   *releaseFlags
	files  []string
	action string
	shown  int
}

func newPlan(e *env) *cobra.Command {
	p := &planner{env: e}
	cmd := &cobra.Command{
		Use:   "plan (-f FILE | KIND/NAME... | RELEASE)",
		Short: "Show what each batch would do, changing nothing",
		Long: `Show what each batch would do to the live workloads, changing nothing.

A file may hold BatchReleases and ReleasePolicies among other objects. For a ReleaseClass,
ClusterReleasePolicy or ReleaseFreeze, it lists what that would apply to. A release's name
with no flags gives the plan of its spec as if it were created now.`,
		Example: `  kubectl kiln plan -f release.yaml
  kubectl kiln plan deployment/web --image app=web:2 --batches 1,50%
  kubectl kiln plan deployment/web --action Scale --batches 20,40`,
		RunE: func(cmd *cobra.Command, args []string) error {
			hasFlags := len(p.spec.given()) > 0 || cmd.Flags().Changed("action")
			switch {
			case len(p.files) > 0 && (hasFlags || len(args) > 0):
				return usageError(cmd, errors.New("a file is a whole release; give either -f, or a workload and flags"))
			case len(p.files) > 0:
				return p.fromFiles(cmd.Context())
			case len(args) == 0:
				return usageError(cmd, errors.New("give -f FILE, KIND/NAME of a workload, or a release's name"))
			}
			return p.fromFlags(cmd.Context(), args, hasFlags)
		},
	}
	p.spec = newReleaseFlags(cmd, "")
	cmd.Flags().StringArrayVarP(&p.files, "filename", "f", nil, "A `file` of manifests, or - for standard input; may be repeated")
	cmd.Flags().StringVar(&p.action, "action", string(api.ActionUpdate), "The `action`: Update, Restart, Scale or Rollback")
	complete(cmd, "action", words(flagActions...))
	return cmd
}

func (p *planner) fromFlags(ctx context.Context, args []string, hasFlags bool) error {
	action, err := oneOf("action", p.action, flagActions...)
	if err != nil {
		return err
	}
	client, subject, err := p.resolve(ctx, args[0])
	if err != nil {
		return err
	}
	var br *api.BatchRelease
	var bypassed []string
	if subject.Release != "" && len(args) == 1 && !hasFlags {
		br, err = client.Release(ctx, subject.Release)
		if err == nil {
			br.Spec = api.BatchReleaseSpec{
				Action: br.Spec.Action, Targets: br.Spec.Targets, Strategy: br.Spec.Strategy, Preempt: br.Spec.Preempt,
				ClassName: br.Spec.ClassName, Revert: br.Spec.Revert,
			}
			bypassed = bypasses(ctx, client, br, "")
		}
	} else if br, bypassed, err = describe(ctx, client, p.spec, action, args); err == nil {
		bypassed = append(bypassed, bypassesByFlags(ctx, client, p.spec, br)...)
	}
	if err != nil {
		return err
	}
	report, err := preview.Release(ctx, client, br)
	if err != nil {
		return err
	}
	report.Warnings = append(report.Warnings, bypassed...)
	return p.show(report)
}

func (p *planner) fromFiles(ctx context.Context) error {
	all, err := p.readManifests(p.files)
	if err != nil {
		return err
	}
	if others := phrase.List(all.Others, 5); others != "" {
		p.warn("The plan is for the workloads as they are now, and leaves out " + others)
	}
	client, err := p.connect(ctx)
	if err != nil {
		return err
	}
	client.Planned = all.Classes
	errs := p.clusterWide(ctx, client, all)
	plan := func(what, namespace string, reportsIn func(*kube.Client) ([]view.Plan, error)) {
		in, err := p.clientFor(client, what, namespace)
		if err != nil {
			errs = append(errs, err)
			return
		}
		reports, err := reportsIn(in)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", what, err))
			return
		}
		errs = append(errs, p.show(reports...))
	}
	for _, br := range all.Releases {
		plan("release "+cmp.Or(br.Name, br.GenerateName, "without a name"), br.Namespace, func(c *kube.Client) ([]view.Plan, error) {
			report, err := preview.Release(ctx, c, br)
			if err == nil {
				report.Warnings = append(report.Warnings, bypasses(ctx, c, br, "")...)
			}
			return []view.Plan{report}, err
		})
	}
	for _, policy := range all.Policies {
		plan("policy "+policy.Name, policy.Namespace, func(c *kube.Client) ([]view.Plan, error) { return preview.Policy(ctx, c, policy) })
	}
	return errors.Join(errs...)
}

// clusterWide shows what the classes, cluster policies and freezes of a file would apply to.
func (p *planner) clusterWide(ctx context.Context, client *kube.Client, all manifest.Contents) (errs []error) {
	show := func(report view.Coverage, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s %s: %w", report.Kind, report.Name, err))
			return
		}
		errs = append(errs, p.write(report, render.Coverage(report, p.renderOptions())))
	}
	for _, rc := range all.Classes {
		show(preview.Class(ctx, client, rc))
	}
	for _, crp := range all.ClusterPolicies {
		show(preview.ClusterPolicy(ctx, client, crp))
	}
	for _, f := range all.Freezes {
		show(preview.Freeze(ctx, client, f))
	}
	return errs
}

func (p *planner) show(reports ...view.Plan) error {
	for _, report := range reports {
		if err := p.write(report, render.Plan(report, p.renderOptions())); err != nil {
			return err
		}
	}
	return nil
}

// write prints one report: as its text, or with --output as data.
func (p *planner) write(report any, text string) error {
	if p.output == "" {
		fmt.Fprint(p.Out, strings.Repeat("\n", min(p.shown, 1))+text)
	}
	p.shown++
	return p.output.print(p.Out, report, p.shown == 1)
}
