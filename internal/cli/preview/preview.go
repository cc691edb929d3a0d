// Package preview works out what a release would do to the live workloads, changing nothing. It asks
// the operator's own code, so that the two agree.
package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/internal/release"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/view"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// ErrNotNow marks a release that cannot be planned at present, though the operator might run it.
var ErrNotNow = errors.New("no plan can be made now")

// previewer is the state of one preview.
type previewer struct {
	client *kube.Client
	br     *api.BatchRelease
	// policy means that the release stands for a policy's next one, whose template is not known.
	policy  bool
	now     time.Time
	report  view.Plan
	seen    release.Observation
	vetting release.Vetting
	// labels has those of each target.
	labels []map[string]string
	// config is the policy's, if this is its plan.
	config *api.Config
}

// Release plans a release. If the operator would refuse it, the error says why.
func Release(ctx context.Context, client *kube.Client, br *api.BatchRelease) (view.Plan, error) {
	p := &previewer{client: client, br: &api.BatchRelease{ObjectMeta: withoutServerFields(br.ObjectMeta), Spec: *br.Spec.DeepCopy()}}
	stored, err := client.Create(ctx, p.br, true)
	if apierrors.IsAlreadyExists(err) {
		p.warn("Release %s exists already; this is the plan of a new one like it", br.Name)
		p.br.Name, p.br.GenerateName = "", "plan-"
		stored, err = client.Create(ctx, p.br, true)
	}
	if err == nil {
		p.br.Spec = stored.Spec
	} else if err = p.warnIfForbidden(err, "The release was not validated"); err != nil {
		return view.Plan{}, err
	}
	p.report.Name = br.Name
	return p.run(ctx)
}

// Policy plans the next change to a policy's workloads: one release for its targets, or one for each
// workload that its selector matches.
func Policy(ctx context.Context, client *kube.Client, rp *api.ReleasePolicy) ([]view.Plan, error) {
	blank := &api.ReleasePolicy{ObjectMeta: withoutServerFields(rp.ObjectMeta), Spec: rp.Spec}
	_, err := client.Policies().Create(ctx, blank, dryRun)
	warnings, err := validated(err, "policy")
	if err != nil {
		return nil, err
	}
	if rp.Spec.Suspend {
		warnings = append(warnings, "spec.suspend is set, so the change would be held until it is not")
	}
	groups, err := Covered(ctx, client, rp)
	if err == nil {
		err = policy.Invalid(rp, slices.Concat(groups...))
	}
	if err != nil {
		return nil, err
	}
	var reports []view.Plan
	for _, refs := range groups {
		spec := api.BatchReleaseSpec{Targets: policy.TargetsFor(rp, refs), Strategy: policy.StrategyFor(rp, refs), ClassName: rp.Spec.ClassName}
		p := &previewer{client: client, br: &api.BatchRelease{Spec: spec}, policy: true, config: rp.Spec.Config}
		policy.NoteRouting(rp, p.br)
		p.report = view.Plan{Name: rp.Name, Policy: true, Warnings: slices.Clone(warnings)}
		report, err := p.run(ctx)
		if err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	return reports, nil
}

// Covered lists a policy's workloads, in the groups that are released together.
func Covered(ctx context.Context, client *kube.Client, rp *api.ReleasePolicy) ([][]api.TargetRef, error) {
	if rp.Spec.Selector == nil {
		return [][]api.TargetRef{rp.Spec.Targets}, nil
	}
	var groups [][]api.TargetRef
	for _, adapter := range kinds.All {
		refs, err := client.Siblings(ctx, kube.RefOf(adapter, ""), rp.Spec.Selector)
		// Kruise adds nothing to the built-in roles, and the answer is the same whether or not it is installed.
		if err != nil && (adapter.GroupKind.Group != api.GroupKruise || !apierrors.IsForbidden(err)) {
			return nil, err
		}
		groups = slices.AppendSeq(groups, slices.Chunk(refs, 1))
	}
	if len(groups) == 0 {
		return nil, unmatchedWorkloads(ctx, client, rp.Spec.Selector)
	}
	return groups, nil
}

// withoutServerFields drops what an exported object has from the cluster.
func withoutServerFields(m metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: m.Name, GenerateName: m.GenerateName, Labels: m.Labels, Annotations: m.Annotations}
}

func (p *previewer) run(ctx context.Context) (view.Plan, error) {
	spec := &p.br.Spec
	if len(spec.Targets) == 0 {
		return view.Plan{}, errors.New("spec.targets is empty")
	}
	spec.Action, spec.Strategy.Style = cmp.Or(spec.Action, api.ActionUpdate), cmp.Or(spec.Strategy.Style, api.StyleRolling)
	// No workload is locked under this name, and no release is newer.
	p.now = time.Now()
	p.br.Name, p.br.CreationTimestamp = "(plan)", metav1.NewTime(p.now.Add(24*time.Hour))
	// A real release gets its author in admission. Without one, the operator's code warns of that.
	p.br.Status.Author = "(you)"
	if spec.Cancel != "" {
		return view.Plan{}, errors.New("spec.cancel is set, so it would end at once")
	}
	if spec.Paused {
		spec.Paused = false
		p.warn("spec.paused is set, so it would not start until it is resumed")
	}
	queued, err := p.queue(ctx)
	if err == nil {
		err = p.decide(ctx)
	}
	if errors.As(err, new(workload.Refusal)) {
		if queued != "" {
			return view.Plan{}, fmt.Errorf("%w: it would be queued behind release %s, and as things stand %w", ErrNotNow, queued, err)
		}
		return view.Plan{}, fmt.Errorf("the release would be refused: %w", err)
	}
	return p.report, err
}

// queue warns of the unfinished releases of the same targets, and names one that this would wait for.
func (p *previewer) queue(ctx context.Context) (behind string, err error) {
	if p.policy {
		return "", nil
	}
	others, err := p.client.History(ctx, releasestatus.Refs(p.br.Spec)...)
	if err != nil {
		return "", p.warnIfForbidden(err, "Other releases were not looked at")
	}
	for _, other := range slices.DeleteFunc(others, (*api.BatchRelease).Finished) {
		// With nothing else in the way, release.Decide asks for vetting exactly if it is this release's turn.
		absent := slices.Repeat([]target.Target{{Presence: target.Missing}}, len(p.br.Spec.Targets))
		switch decision := release.Decide(p.br, release.Observation{Targets: absent, Rivals: []*api.BatchRelease{other}}, p.now); {
		case decision.Status.Ending != nil || other.Status.Phase == api.PhaseFinalizing:
		case decision.Vet:
			p.warn("It would supersede release %s", other.Name)
		default:
			behind = other.Name
			p.warn("It would be queued behind release %s, and the counts may differ by then", other.Name)
		}
	}
	return behind, nil
}

func (p *previewer) decide(ctx context.Context) error {
	if err := check.NewRunner(egress.Guard{}, nil, nil).Validate(p.br.EffectiveStrategy().Checks); err != nil {
		return workload.Refusal(err.Error())
	}
	if err := p.passes(ctx); err != nil {
		return err
	}
	ending, s := p.br.Status.Ending, *p.br.EffectiveStrategy()
	switch {
	case ending != nil && ending.Reason == api.ReasonRefused:
		return workload.Refusal(ending.Message + p.unmatchedNodes(ending.Message))
	case len(p.br.Status.Targets) == 0:
		return fmt.Errorf("%w: %s", ErrNotNow, p.br.Status.Message)
	}
	r := &p.report
	r.Namespace, r.Action, r.Style, r.Interval = p.client.Namespace, p.br.Spec.Action, s.Style, s.Interval
	r.OnFailure, r.DeferTraffic, r.Batches = cmp.Or(s.OnFailure, api.OnFailurePause), plan.DefersTraffic(s), []view.PlannedBatch{}
	if applied := p.br.Status.Class; applied != nil {
		r.Class, r.RequiredBy = applied.Name, applied.RequiredBy
	}
	if ending != nil {
		p.warn("%s", p.br.Status.Message)
		return nil
	}
	p.recordRoutes()
	batches, err := view.PlannedBatches(p.br, release.Nodes(p.br, p.seen))
	if err != nil {
		return err
	}
	r.Batches = batches
	r.Warnings = append(r.Warnings, p.br.Status.Warnings...)
	p.warnOfStrategy()
	return errors.Join(p.warnOfFreeze(ctx), p.warnOfLoad())
}

// passes goes on until the release has been vetted with the strategy that it would run with, as the operator does.
func (p *previewer) passes(ctx context.Context) error {
	warnings, status := p.report.Warnings, &p.br.Status
	for {
		vetted := status.Strategy
		p.report.Warnings = slices.Clone(warnings)
		err := p.pass(ctx)
		if errors.As(err, new(workload.Refusal)) && vetted == nil && p.copyClass(ctx) {
			continue
		}
		if err != nil || status.Ending != nil || equality.Semantic.DeepEqual(vetted, status.Strategy) {
			return err
		}
	}
}

// copyClass gives the release its class before it is vetted, and reports whether it has one.
func (p *previewer) copyClass(ctx context.Context) bool {
	if seen, err := p.client.ClassesFor(ctx, &p.br.Spec, labelsOf(ctx, p.client, p.br)); err == nil {
		result, _ := class.Resolve(class.RequestOf(p.br, class.Forward, p.br.Spec.Override), seen)
		p.br.Status.Strategy, p.br.Status.Class = result.Strategy, result.Class
	}
	return p.br.Status.Strategy != nil
}

// pass reads the targets and the classes, and decides once. Freezes are left out, as they would leave no plan to show.
func (p *previewer) pass(ctx context.Context) (err error) {
	p.seen, p.vetting, p.report.Targets, p.labels = release.Observation{Vetting: &p.vetting}, release.Vetting{}, nil, nil
	for i := range p.br.Spec.Targets {
		if err := p.observe(ctx, i); err != nil {
			return err
		}
	}
	if p.seen.Classes, err = p.client.ClassesFor(ctx, &p.br.Spec, p.labels); err != nil {
		return fmt.Errorf("%w: %w", ErrNotNow, err)
	}
	p.br.Status = release.Decide(p.br, p.seen, p.now).Status
	return nil
}
