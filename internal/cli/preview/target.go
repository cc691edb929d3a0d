package preview

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/routing"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/view"
	"github.com/kiln-operator/kiln/internal/workload"
)

// unknown stands for the revision of a template that cannot be told yet. No pod is on it.
const unknown = "unknown"

// lacksRight is the authorizer's wording. An admission rule's denial has the same status code.
var lacksRight = regexp.MustCompile(`User ".*" (cannot \w+ resource "[^"]*")`)

// warnIfForbidden turns an error that is only about the user's rights into a warning.
func (p *previewer) warnIfForbidden(err error, consequence string) error {
	found := lacksRight.FindStringSubmatch(err.Error())
	if found == nil {
		return err
	}
	p.warn("%s, as you %s", consequence, found[1])
	return nil
}

// observe adds a target to the observation, the vetting and the report.
func (p *previewer) observe(ctx context.Context, i int) error {
	wanted := p.br.Spec.Targets[i]
	session, state, err := p.client.Load(ctx, wanted.TargetRef)
	switch {
	case errors.Is(err, cluster.ErrKubeconfig):
		return workload.Refusal(fmt.Sprintf("%s cannot be used: %v", wanted.TargetRef, err))
	case err != nil:
		return fmt.Errorf("%w: %s: %w", ErrNotNow, wanted.TargetRef, err)
	}
	defer session.Close()
	session.Change = workload.Change{Release: "plan", Style: p.br.EffectiveStrategy().Style, Target: wanted}

	var revisions target.Revisions
	creating, vetted := p.br.Spec.Action == api.ActionCreate, false
	switch {
	case state.Presence == target.Unreachable:
		state, revisions, err = p.readSizeOnly(ctx, wanted, errors.New(state.Trouble))
	case state.Presence == target.Unusable, state.Hold == api.HoldOff, state.Presence == target.Present && (creating || !state.Synced):
		// release.Decide says what is wrong with these.
	default:
		revisions, err = p.vet(ctx, session, state, i)
		vetted = true
	}
	if err != nil {
		return fmt.Errorf("%s: %w", wanted.TargetRef, err)
	}
	if p.policy && revisions.New == revisions.Stable {
		revisions.New = unknown
	}
	p.labels = append(p.labels, nil)
	if state.Object != nil {
		p.labels[i] = state.Object.Labels
	}
	p.seen.Targets, p.vetting.Targets = append(p.seen.Targets, state.Target), append(p.vetting.Targets, revisions)

	entry := view.PlannedTarget{Name: wanted.String(), Size: state.Size, StableRevision: revisions.Stable}
	if state.Object != nil && revisions.New != unknown {
		entry.NewRevision = revisions.New
		// A template that is no longer to be found has no images to show.
		from, _ := session.Template(state, revisions.Stable)
		if p.br.Spec.Action == api.ActionRollback {
			// In mid-release it is the stable template that is gone to.
			from = state.Object.Template
		}
		to, _ := session.Template(state, revisions.New)
		entry.Images = imageChanges(from, to)
	}
	// With no new version there is nothing to split.
	if service := routing.SubjectOf(p.client.Namespace, "plan", p.br.EffectiveSpec(), i).Service; service != "" && revisions.New != revisions.Stable {
		entry.Service, entry.RoutesUnknown = service, true
	}
	if entry.Service != "" && vetted {
		if err := p.vetRouting(ctx, session, state, i, revisions, &entry); err != nil {
			return fmt.Errorf("%s: %w", wanted.TargetRef, err)
		}
	}
	if p.config != nil && vetted {
		if err := p.planConfig(ctx, session, state, &entry); err != nil {
			return fmt.Errorf("%s: %w", wanted.TargetRef, err)
		}
	}
	p.report.Targets = append(p.report.Targets, entry)
	p.warnOfTarget(wanted, state, revisions)
	if p.br.Spec.Action == api.ActionRollback {
		p.warnOfSameImages(wanted.TargetRef, session, state, revisions.New)
	}
	return nil
}

func (p *previewer) vet(ctx context.Context, session *workload.Session, state *workload.State, i int) (target.Revisions, error) {
	op, err := workload.OperationOf(p.br.EffectiveSpec(), i, state.Size)
	if err != nil {
		return target.Revisions{}, err
	}
	if op.Action == api.ActionCreate && op.Target.Spec == nil {
		return target.Revisions{}, workload.Refusal("action Create needs a spec")
	}
	revisions, err := session.Vet(ctx, state, op)
	// The dry run is tied to the version that was read, which a busy workload soon leaves behind.
	for tries := 0; workload.IsStale(err) && tries < 10; tries++ {
		if now := session.Observe(p.now); now.Presence == target.Present && now.Synced {
			*state = *now
		}
		revisions, err = session.Vet(ctx, state, op)
	}
	if err == nil {
		return revisions, nil
	}
	if workload.IsStale(err) {
		return revisions, fmt.Errorf("%w: it keeps changing", ErrNotNow)
	}
	if err = p.warnIfForbidden(err, fmt.Sprintf("The change to %s was not tried out", op.Target.TargetRef)); err != nil {
		return revisions, err
	}
	return p.guess(state, op.Target)
}

// guess does without a dry run.
func (p *previewer) guess(state *workload.State, wanted api.Target) (target.Revisions, error) {
	revisions := target.Revisions{Stable: state.FindStable(), New: state.Revision}
	switch p.br.Spec.Action {
	case api.ActionCreate:
		spec := struct{ Replicas int32 }{1}
		err := json.Unmarshal(wanted.Spec.Raw, &spec)
		return target.Revisions{Size: spec.Replicas}, err
	case api.ActionUpdate:
		changed, err := state.Object.Template.Change(wanted)
		if err != nil {
			return revisions, workload.Refusal(err.Error())
		}
		if changed.Revision != state.Revision {
			revisions.New = unknown
		}
	case api.ActionRollback:
		switch {
		case wanted.Revision != nil:
			revisions.New = unknown
		case state.AtRest(revisions.Stable):
			revisions.New = cmp.Or(state.Previous(revisions.Stable), unknown)
		default:
			revisions.New = revisions.Stable
		}
		for _, r := range state.History {
			if wanted.Revision != nil && r.Number == *wanted.Revision {
				revisions.New = r.Template.Revision
			}
		}
	}
	return revisions, nil
}

// readSizeOnly makes do with the workload itself, for a user who may not watch its pods or the nodes.
func (p *previewer) readSizeOnly(ctx context.Context, wanted api.Target, cause error) (*workload.State, target.Revisions, error) {
	var none target.Revisions
	if p.warnIfForbidden(cause, fmt.Sprintf("Only the size of %s was looked at", wanted.TargetRef)) != nil {
		return nil, none, fmt.Errorf("%w: %w", ErrNotNow, cause)
	}
	found, _, err := p.client.Get(ctx, wanted.TargetRef)
	switch {
	case err != nil || found == nil && p.br.Spec.Action == api.ActionCreate:
		return nil, none, fmt.Errorf("%w: %w", ErrNotNow, cause)
	case found == nil:
		return nil, none, workload.Refusal("it does not exist")
	}
	object := workload.Trim()(found, nil)
	size, err := sizeOf(object)
	if err != nil {
		return nil, none, err
	}
	state := &workload.State{Object: object, Target: target.Target{
		Presence: target.Present, Synced: true, UID: object.UID, Hold: object.Hold(), Revision: object.Template.Revision,
		Size: size,
	}}
	if p.br.Spec.Action == api.ActionCreate {
		return state, none, nil
	}
	revisions, err := p.guess(state, wanted)
	if state.Hold == api.HoldHeld {
		revisions.Stable, revisions.New = "", unknown
	}
	return state, revisions, err
}

func imageChanges(from, to template.Template) []view.ImageChange {
	var changes []view.ImageChange
	before := Containers(from)
	for _, container := range Containers(to) {
		change := view.ImageChange{Container: container.Name, To: container.Image}
		if i := slices.IndexFunc(before, func(c corev1.Container) bool { return c.Name == container.Name }); i >= 0 {
			change.From = before[i].Image
		}
		if change.From != change.To {
			changes = append(changes, change)
		}
	}
	return changes
}

// Containers lists a template's containers and init containers. One that does not decode has none.
func Containers(t template.Template) []corev1.Container {
	typed, _ := t.Typed()
	return slices.Concat(typed.Spec.Containers, typed.Spec.InitContainers)
}
