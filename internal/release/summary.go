package release

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// changeWidth leaves 46 of 120 columns for the names of a release and its target.
const changeWidth = 22

// summary is the columns of kubectl get, for the wait that ends the pass.
func (r report) summary(o outcome) api.Summary {
	summary := api.Summary{Target: r.spec.Targets[0].String() + phrase.More(len(r.spec.Targets)-1), State: r.state(o), Change: r.briefChange()}
	if len(r.status.Targets) == 0 {
		return summary
	}
	size, updated, ready := r.totals()
	summary.Updated, summary.Ready = fmt.Sprintf("%d/%d", updated, size), fmt.Sprintf("%d/%d", ready, updated)
	if r.status.CurrentBatch > 0 {
		summary.Batch = fmt.Sprintf("%d/%d", r.status.CurrentBatch, r.status.TotalBatches)
	}
	return summary
}

// state is one word for what a person would ask first: does it need me, and how did it end? The phase does not tell,
// since a release waits at its Finish gate in the phase Baking, and fails in any.
func (r report) state(o outcome) api.State {
	s, reverts := r.status, releasestatus.Reverts(r.spec, r.status)
	switch {
	case s.Result == api.ResultSucceeded && reverts:
		return api.StateReverted
	case s.Result == api.ResultFailed && s.Ending.Reason == api.ReasonRefused:
		return api.StateRefused
	case s.Result != "":
		return api.State(s.Result)
	case o.person == api.ReasonApproval:
		return api.StateAwaitingApproval
	case o.person == api.ReasonPaused:
		return api.StatePaused
	case o.person == api.ReasonFrozen:
		return api.StateFrozen
	case o.stalled == api.ReasonBlocked:
		return api.StateBlocked
	case o.stalled != "" && s.Ending != nil:
		return api.StateStuck
	case o.stalled != "":
		return api.StateBatchFailed
	case o.shown != "":
		return o.shown
	case s.Phase == api.PhaseRollingBack:
		return api.StateRollingBack
	case s.Phase == api.PhaseFinalizing:
		return api.StateFinalizing
	case s.StartTime == nil:
		return api.StatePending
	case reverts:
		return api.StateReverting
	}
	return api.StateProgressing
}

// briefChange names the first thing that the release changes, images before other fields, and counts the others.
func (r report) briefChange() string {
	var images []api.ImageChange
	var others []string
	var omitted int
	for i, asked := range r.spec.Targets {
		t := releasestatus.Target(r.status, i)
		if t.Change != nil {
			images, omitted = append(images, t.Change.Images...), omitted+int(t.Change.Omitted)
			for _, changed := range t.Change.Paths {
				others = append(others, withinParent(changed))
			}
		} else if t.NewRevision == "" || t.NewRevision != t.StableRevision {
			// What they replace is not known before the release has its turn.
			for _, name := range slices.Sorted(maps.Keys(asked.Images)) {
				images = append(images, api.ImageChange{New: string(asked.Images[name])})
			}
		}
		if asked.Replicas != nil {
			others = append(others, fmt.Sprintf("size %d", *asked.Replicas))
		}
	}
	rest := phrase.More(len(images) + len(others) + omitted - 1)
	switch room := changeWidth - len(rest); {
	case len(images) > 0:
		return phrase.Clip(briefImage(images[0], room), room) + rest
	case len(others) > 0:
		return phrase.Clip(others[0], room) + rest
	case r.spec.Action != api.ActionUpdate:
		return strings.ToLower(string(r.spec.Action))
	}
	return ""
}

// briefImage is the longest of "web:1 → 2", "1 → 2" and "→ 2" that fits.
func briefImage(image api.ImageChange, room int) string {
	oldName, oldVersion := splitImage(image.Old)
	name, version := splitImage(image.New)
	if oldVersion == version || oldName != name {
		// The tag does not tell them apart.
		if _, digest, pinned := strings.Cut(image.New, "@"); pinned && oldName == name {
			return fmt.Sprintf("%s@%s", name, shortDigest(digest))
		}
		if image.New == "" {
			return "without " + image.Container
		}
		return firstThatFits(room, name+":"+version, "→ "+version)
	}
	return firstThatFits(room, fmt.Sprintf("%s:%s → %s", name, oldVersion, version), oldVersion+" → "+version, "→ "+version)
}

func firstThatFits(room int, texts ...string) string {
	i := slices.IndexFunc(texts, func(text string) bool { return utf8.RuneCountInString(text) <= room })
	if i < 0 {
		i = len(texts) - 1
	}
	return texts[i]
}

// splitImage gives web and 2 for example.com:5000/shop/web:2. With no tag, the version is the start of the digest.
func splitImage(image string) (name, version string) {
	image, digest, _ := strings.Cut(image, "@")
	name, tag, _ := strings.Cut(path.Base(image), ":")
	return name, cmp.Or(tag, shortDigest(digest), "latest")
}

func shortDigest(digest string) string {
	_, sum, _ := strings.Cut(digest, ":")
	return fmt.Sprintf("%.7s", sum)
}

// withinParent is a path without the start that most have: env[MODE] for spec.containers[app].env[MODE]. What kubectl
// rollout restart writes is too long for the column, and gets the name of the action.
func withinParent(changed string) string {
	if changed == releasestatus.RestartedAtPath {
		return "restart"
	}
	if podconfig.IsPath(changed) {
		_, name, _ := strings.Cut(changed, "/")
		return name
	}
	if _, field, found := strings.Cut(changed, "]."); found && strings.HasPrefix(changed, "spec.containers[") {
		return field
	}
	return changed[strings.Index(changed, ".")+1:]
}
