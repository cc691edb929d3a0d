package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/render"
	"github.com/kiln-operator/kiln/internal/next"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload/copies"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// releaseDiff is what diff prints with --output.
type releaseDiff struct {
	Release string       `json:"release"`
	Targets []targetDiff `json:"targets"`
}

// targetDiff has a Diff, or an Error, or neither if the template does not change.
type targetDiff struct {
	Target       string `json:"target"`
	FromRevision string `json:"fromRevision,omitempty"`
	ToRevision   string `json:"toRevision,omitempty"`
	Diff         string `json:"diff,omitempty"`
	// Config has an entry for each ConfigMap or Secret whose copy changes.
	Config []configDiff `json:"config,omitempty"`
	Error  string       `json:"error,omitempty"`
}

func newDiff(e *env) *cobra.Command {
	return &cobra.Command{
		Use:   "diff (RELEASE | KIND/NAME)",
		Short: "Show how a release changes the pod template",
		Long: `Show how a release changes the pod template of each of its workloads, as a unified diff of YAML.
Given a workload, it shows that workload's part in its unfinished release, or else in its last one.

Unlike the release's status, the diff has values, such as those of environment variables. It is read
from the workload's revisions with your own rights, and can be shown for as long as those are kept.
Config that is released with the pods follows. Of a Secret, only the keys are named.`,
		Example: "  kubectl kiln diff deployment/web",
		Args:    subjects(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return e.diff(cmd.Context(), args[0]) },
	}
}

func (e *env) diff(ctx context.Context, arg string) error {
	client, subject, err := e.resolve(ctx, arg)
	if err != nil {
		return err
	}
	br, err := client.Current(ctx, subject)
	switch {
	case err != nil:
		return err
	case br.Spec.Action == api.ActionCreate:
		return fmt.Errorf("release %s creates its workloads, so there is no template to compare with; theirs are in %s",
			br.Name, next.Scope(e.scope()).Kubectl("get br", br.Name, "-o yaml"))
	case len(br.Status.Targets) == 0 && br.Finished():
		return fmt.Errorf("release %s ended before it had looked at a template: %s", br.Name, br.Status.Message)
	case len(br.Status.Targets) == 0:
		return fmt.Errorf("release %s has not started, so it is not known yet which template it replaces; see %s", br.Name, e.command("status", br.Name))
	}
	if subject.Release == "" && br.Finished() {
		// A template that has been applied since has no release yet, or gets none, and this must not pass for its diff.
		e.warn(fmt.Sprintf("No release of %s is running; this is the change of its last one, %s (%s)", subject.Workload, br.Name, br.Status.Result))
	}
	all, failed := releaseDiff{Release: br.Name}, []error(nil)
	for i, asked := range br.Spec.Targets {
		if subject.Release == "" && !asked.Same(subject.Workload) {
			continue
		}
		status := releasestatus.Target(&br.Status, i)
		d := targetDiff{Target: asked.String(), FromRevision: comparedWith(status), ToRevision: status.NewRevision}
		if d.FromRevision == d.ToRevision {
			e.say("Release %s does not change the template of %s", br.Name, d.Target)
		} else if err := d.read(ctx, client, asked, status); err != nil {
			d.Error, failed = err.Error(), append(failed, fmt.Errorf("the change of %s cannot be shown: %w%s", d.Target, err, recorded(status.Change)))
		} else if e.output == "" {
			d.show(e)
		}
		all.Targets = append(all.Targets, d)
	}
	return errors.Join(append(failed, e.print(all))...)
}

// comparedWith is the revision that a release takes pods away from. A release that an older Kiln ran has no status.change.
func comparedWith(t api.TargetStatus) string {
	switch {
	case t.Change != nil && t.Change.FromRevision != "":
		return t.Change.FromRevision
	case t.StableRevision == t.NewRevision:
		return t.StartRevision
	}
	return t.StableRevision
}

func (d *targetDiff) read(ctx context.Context, client *kube.Client, asked api.Target, status api.TargetStatus) error {
	cluster, err := client.Cluster(ctx, asked.Cluster)
	if err != nil {
		return err
	}
	object, _, err := client.Get(ctx, asked.TargetRef)
	switch {
	case err != nil:
		return unreadable(err)
	case object == nil:
		return errors.New("the workload has been deleted, and its revisions with it")
	}
	from, to := comparedWith(status), status.NewRevision
	adapter := kinds.For(asked.GroupKind())
	found, err := adapter.FindTemplates(ctx, cluster, object, from, to, status.StartRevision)

	// Until the first batch begins, the new template exists only as the release's images and patch.
	toNote := ""
	if start := found[status.StartRevision]; found[to].Revision == "" && start.Revision != "" && (len(asked.Images) > 0 || asked.Patch != "") {
		changed, err := start.Change(asked)
		if err != nil {
			return err
		}
		found[to] = changed
		if changed.Revision != to {
			toNote = ", without what the API server and admission rules add"
		}
	}
	if missing := slices.DeleteFunc([]string{from, to}, func(revision string) bool { return found[revision].Revision != "" }); len(missing) > 0 {
		return cmp.Or(unreadable(err), fmt.Errorf("the workload no longer keeps revision %s", strings.Join(missing, " or ")))
	}
	store := copies.Store{Cluster: cluster, Namespace: object.Namespace, Workload: adapter.WorkloadName(object.Name)}
	for _, swap := range found[from].Swaps(found[to]) {
		d.Config = append(d.Config, diffOfConfig(ctx, store, swap, status.Change))
	}
	unified := difflib.UnifiedDiff{FromFile: asked.String(), FromDate: "revision " + from, ToFile: asked.String(), ToDate: "revision " + to + toNote, Context: 3}
	if unified.A, err = templateLines(found[from]); err != nil {
		return err
	}
	if unified.B, err = templateLines(found[to]); err != nil {
		return err
	}
	d.Diff, err = difflib.GetUnifiedDiffString(unified)
	return err
}

func (d *targetDiff) show(e *env) {
	if d.Diff != "" {
		fmt.Fprint(e.Out, render.Diff(d.Diff, e.renderOptions()))
	}
	for _, c := range d.Config {
		if c.Diff != "" {
			fmt.Fprint(e.Out, render.Diff(c.Diff, e.renderOptions()))
		} else {
			e.say("%s changes %s", d.Target, strings.Join(c.Paths, ", "))
		}
	}
}

func unreadable(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("you may not read its templates: %w", err)
	}
	return err
}

// templateLines leaves out the names of the copies of config, whose content is shown instead.
func templateLines(t template.Template) ([]string, error) {
	t, err := t.WithCopies(nil, false)
	if err != nil {
		return nil, err
	}
	return yamlLines(t)
}

func yamlLines[T template.Template | map[string]string](value T) ([]string, error) {
	raw, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	text, err := yaml.JSONToYAML(escapeControls(raw))
	return slices.Collect(strings.Lines(string(text))), err
}

// recorded is what the release's status still tells of a change, as further lines of an error.
func recorded(change *api.Change) string {
	if change == nil {
		return ""
	}
	var parts []string
	for _, image := range change.Images {
		parts = append(parts, fmt.Sprintf("%s: %s → %s", image.Container, cmp.Or(image.Old, "none"), cmp.Or(image.New, "none")))
	}
	parts = append(parts, change.Paths...)
	if change.Omitted > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", change.Omitted))
	}
	return "\nThe release has recorded: " + strings.Join(parts, ", ")
}
