package uninstall

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/freeze"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// unfinished lists the newest first, so that canceling one does not start another that is queued behind it.
func (s survey) unfinished() []api.BatchRelease {
	releases := slices.DeleteFunc(slices.Clone(s.releases), func(r api.BatchRelease) bool { return r.Finished() })
	slices.SortFunc(releases, func(a, b api.BatchRelease) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	return releases
}

// refusal names what the mode does not allow to be touched.
func (s survey) refusal(m mode) error {
	if m == handOver {
		return s.frozen()
	}
	unfinished := s.unfinished()
	var found []string
	if m == refuse {
		for _, release := range unfinished {
			found = append(found, fmt.Sprintf("release %s/%s is unfinished", release.Namespace, release.Name))
		}
	}
	for _, w := range s.workloads {
		if w.hold == api.HoldHeld && (m == refuse || !slices.ContainsFunc(unfinished, w.targetOf)) {
			found = append(found, w.String()+" is held")
		}
	}
	if len(found) == 0 {
		return nil
	}
	advice := "Finish or cancel the releases and free the workloads, or set uninstall.unfinished (--unfinished) to Rollback or HandOver"
	if m == rollBack {
		advice = "No release here would roll these back. Release them, roll them back or free them with kubectl kiln unhold, " +
			"or set uninstall.unfinished (--unfinished) to HandOver"
	}
	return errors.New(strings.Join(found, "; ") + ". " + advice)
}

// frozen refuses to let a change out that a freeze stops.
func (s survey) frozen() error {
	for _, w := range s.workloads {
		if w.hold == api.HoldHeld && w.freeze != nil {
			return fmt.Errorf("%s is held, and would roll out in spite of %s. Roll it back, or delete the freeze", w, freeze.Describe(w.freeze))
		}
	}
	return nil
}

func (w labelled) targetOf(release api.BatchRelease) bool {
	return release.Namespace == w.namespace && releasestatus.HasTarget(&release, w.ref)
}

// cancelMode is empty for a release that has ended, or is ending in a way that somebody chose.
func cancelMode(release *api.BatchRelease, m mode) api.CancelMode {
	switch {
	case release.Finished() || release.Spec.Cancel != "" || release.DeletionTimestamp != nil:
		return ""
	// Going back to the starting size could take away capacity that is in use by now.
	case m == handOver || release.Spec.Action == api.ActionScale:
		return api.CancelStop
	default:
		return api.CancelRollback
	}
}

func stillWaiting(cause error, releases []api.BatchRelease) error {
	var names []string
	for _, release := range releases {
		names = append(names, fmt.Sprintf("%s/%s (%q)", release.Namespace, release.Name, release.Status.Message))
	}
	return fmt.Errorf("%w, and these releases have not ended: %s. They stay canceled; try again when they have finished", cause, strings.Join(names, "; "))
}
