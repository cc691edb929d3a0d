package workload

import (
	"context"
	"errors"
	"fmt"
	"maps"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload/saved"
)

// TryHold shows by a dry run that the hold rule acts on the workload.
func (s *Session) TryHold(ctx context.Context, state *State) error {
	_, err := executor{s, state}.tryOut(ctx, state.Object.Template)
	return err
}

// Arm puts a workload under a policy, so that the next change of its template is held. earlier is the stable revision
// of a workload of the same name that was deleted while it was held, if there was one.
func (s *Session) Arm(ctx context.Context, state *State, policy, earlier string) error {
	if state.Hold == api.HoldOff {
		return ErrStale
	}
	x := executor{s, state}
	stored, err := x.tryOut(ctx, state.Object.Template)
	if err != nil {
		return err
	}
	labels := map[string]string{api.LabelPolicy: policy, api.LabelAfterRelease: string(api.HoldWatching)}
	if state.Hold == api.HoldHeld {
		return errors.Join(state.Saved.SetPolicy(ctx, policy), x.run(ctx, editWorkload{edits: state.Object.SetLabels(labels)}))
	}
	if !state.Synced {
		return ErrStale
	}
	state.Policy = policy
	stable, notes := state.FindStable(), map[string]string{}
	recreated := earlier != "" && !state.AtRest(earlier)
	if recreated && stable == state.Revision && stable != earlier {
		notes[api.AnnotationBypassed] = stable
	}
	if _, copies := state.Object.Template.Config(); len(copies) == 0 && state.Hold == api.HoldNone {
		// It has lost any copies while it was not watched, which is no going back.
		notes[api.AnnotationConfigSeen] = ""
	}
	mutated := stored.Revision != state.Revision
	if mutated {
		notes[api.AnnotationMutated] = state.Revision + "," + stored.Revision
	}
	if err := s.Adopt(ctx, state, stable); err != nil {
		return err
	}
	if err := state.Saved.AnnotateStable(ctx, notes); err != nil {
		return err
	}
	maps.Copy(labels, unlockLabels())
	var cleanUp Write
	// A person took it over with 2 of 10 pods new, and its fields are still borrowed. To watch it would return
	// them, and its controller would update the other 8.
	if recreated || mutated || hasBorrowedFields(state.Object.Labels, state.Object.Annotations) && !state.AtRest(stable) {
		labels[api.LabelHold] = string(api.HoldHeld)
	} else {
		labels[api.LabelHold], labels[api.LabelAfterRelease] = string(api.HoldWatching), ""
		// A takeover leaves the name of the person on a ReplicaSet.
		if state.CopyingAuthors {
			return ErrStale
		}
		if state.Leftovers && state.Hold == api.HoldNone {
			cleanUp = state.driver.CleanUp()
		}
	}
	return x.run(ctx, InOrder{cleanUp, editWorkload{edits: append(state.Object.SetLabels(labels), holdEdits(state.Object, nil)...)}})
}

// PausedByOwner says how the workload's owner keeps its template from going out, if they do, and how to go on.
func (s *State) PausedByOwner() string {
	switch partition := s.Object.Annotations[api.AnnotationBorrowedPartition]; {
	case s.Object.Labels[api.LabelBorrowedPaused] == "true":
		return "its owner has paused it; resume it"
	case s.Problem == OwnPause:
		return OwnPause + "; go on by resuming that"
	case partition != "" && partition != "0" && partition != "0%":
		return fmt.Sprintf("its owner has set a partition of %s; go on by setting that to 0", partition)
	}
	return ""
}

// MarkStopped remembers that a person has stopped the release of the template.
func (s *Session) MarkStopped(ctx context.Context, state *State) error {
	if err := s.Adopt(ctx, state, state.FindStable()); err != nil {
		return err
	}
	return state.Saved.AnnotateStable(ctx, saved.Notes{api.AnnotationStopped: state.Notes().Edited(api.AnnotationStopped, "", state.Revision)})
}

// Disarm takes a workload from under its policy, and reports whether it stays held: one that has a change does, and so
// does one whose template an admission rule would change. An idle one loses every label and, with forget, its saved
// templates, unless they tell of a template that was rolled back or stopped.
func (s *Session) Disarm(ctx context.Context, state *State, forget bool) (held bool, err error) {
	x, labels := executor{s, state}, map[string]string{api.LabelPolicy: "", api.LabelAfterRelease: ""}
	atRest := state.Idle(state.FindStable())
	held = state.Hold == api.HoldHeld
	switch {
	case state.Hold == api.HoldOff:
		return false, ErrStale
	case held && state.LockedBy == "" && state.Object.Labels[api.LabelAfterRelease] != "" && atRest:
		// Held for nothing: it goes back to being watched, and then comes here again.
		goal := state.IdleGoal()
		goal.Intent = target.HandBack
		return false, x.act(ctx, goal)
	case !held:
		labels[api.LabelHold] = ""
		_, held, err = x.dryRun(ctx, state.Object.SetLabels(labels), "")
		if err != nil {
			return false, err
		}
		if held {
			labels[api.LabelHold], atRest = string(api.HoldHeld), false
		}
	}
	// The labels go last, so that an operator that dies on the way finds this still to do.
	if forget && !held && state.Notes()[api.AnnotationRejected]+state.Notes()[api.AnnotationStopped] == "" {
		if err := state.Saved.Delete(ctx, state.Saved.Templates()...); err != nil {
			return false, fmt.Errorf("removing a saved template: %w", err)
		}
	}
	if err := state.Saved.SetPolicy(ctx, ""); err != nil {
		return false, err
	}
	return held && !atRest, x.run(ctx, editWorkload{edits: state.Object.SetLabels(labels)})
}
