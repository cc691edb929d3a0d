package workload

import (
	"context"
	"fmt"
	"maps"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/workload/saved"
)

// templatesSaved is the stable template and the one before it, where a Rollback goes by default.
const templatesSaved = 2

// Adopt saves as the stable template a revision that may have been released without Kiln. The one before it is
// saved too, while the workload's history still tells which that was.
func (s *Session) Adopt(ctx context.Context, state *State, stable string) error {
	var writes InOrder
	if previous, ok := state.before(stable); ok && state.Stable != stable {
		s.templates[previous.Revision] = previous
		writes = append(writes, saveStable{revision: previous.Revision})
	}
	var notes saved.Notes
	// A policy saves the template before it watches. So a workload that a policy holds with none saved was restored
	// from a backup in mid-release, and if every pod has its template, they got it with no release.
	if state.Stable == "" && state.Hold == api.HoldHeld && state.Policy != "" && stable == state.Revision {
		notes = saved.Notes{api.AnnotationBypassed: stable}
	}
	return executor{s, state}.run(ctx, append(writes, saveStable{stable, notes}))
}

// saveStable makes a revision the stable one, and sets some notes on it. An empty value removes one.
type saveStable struct {
	revision string
	notes    saved.Notes
}

func (w saveStable) apply(ctx context.Context, x executor) error {
	state, store := x.state, &x.state.Saved
	notes := state.stableNotes(w.revision, w.notes)
	notes[api.AnnotationWorkloadName] = x.workloadName()
	if err := store.AdoptOrphans(ctx); err != nil {
		return fmt.Errorf("taking over the saved templates of an earlier %s: %w", x.Adapter.Title, err)
	}
	if state.Stable != w.revision {
		found, err := x.Template(state, w.revision)
		if err == nil {
			err = store.SaveStable(ctx, found, notes, state.Policy)
		}
		if err != nil {
			return fmt.Errorf("saving the stable template: %w", err)
		}
		state.Stable = w.revision
	} else if err := store.AnnotateStable(ctx, notes); err != nil {
		return err
	}
	all := store.Templates()
	if err := store.Delete(ctx, all[min(templatesSaved, len(all)):]...); err != nil {
		return fmt.Errorf("removing an old saved template: %w", err)
	}
	return store.SetPolicy(ctx, state.Policy)
}

// stableNotes are the notes that a revision gets as the stable one: what carries over, and some changes.
func (s *State) stableNotes(stable string, changes saved.Notes) saved.Notes {
	was := s.Notes()
	notes := saved.Notes{}
	for _, key := range []string{api.AnnotationRejected, api.AnnotationStopped, api.AnnotationConfigSeen} {
		notes[key] = was[key]
	}
	maps.Copy(notes, changes)
	notes[api.AnnotationRejected] = notes.Edited(api.AnnotationRejected, stable, "")
	if s.Stable != stable {
		notes[api.AnnotationReleased] = strings.Join(s.releasedUpTo(stable), ",")
	}
	if strings.HasPrefix(was[api.AnnotationMutated], stable+",") {
		notes[api.AnnotationMutated] = was[api.AnnotationMutated]
	}
	// In a rollback the stable template returns one write before its field owners do. To record those
	// while the workload is held would lose the true ones.
	if s.HasTemplate(stable) && (s.Stable != stable || s.Hold != api.HoldHeld) {
		notes[api.AnnotationLastApply] = s.Object.lastApplyRecord()
	}
	return notes
}
