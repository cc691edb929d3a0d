package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/promise"
	"github.com/kiln-operator/kiln/test/harness/record"
)

const leadUpLines = 60

// A line is something that happened, at or just after a resource version.
type line struct {
	version uint64
	text    string
}

// note puts what the story is about to do in its diary.
func (s *story) note(format string, args ...any) {
	s.diary = append(s.diary, line{s.now(), ">>> " + time.Now().Format("15:04:05.000 ") + fmt.Sprintf(format, args...)})
}

// now is the newest resource version that the story has seen.
func (s *story) now() (version uint64) {
	for _, resource := range append([]schema.GroupVersionResource{record.Pods, record.ReplicaSets, record.Releases}, record.Workloads...) {
		for _, object := range s.recorder.Cached(resource) {
			version = max(version, versionOf(object))
		}
	}
	return version
}

// countReleases reports those that are new in the record, whoever made them. A restored one is no new release.
func (s *story) countReleases(events []record.Event) {
	for _, event := range slices.Backward(events) {
		r, ok := event.Object.(*api.BatchRelease)
		if !ok || s.counted[r.UID] || r.Restored() {
			continue
		}
		s.counted[r.UID] = true
		strategy := r.EffectiveStrategy()
		s.report.add(releasesMade, 1)
		s.report.count("actions", r.Spec.Action)
		s.report.count("styles", strategy.Style)
		for _, w := range s.workloads {
			if slices.ContainsFunc(r.Spec.Targets, func(t api.Target) bool { return t.Name == w.name }) {
				s.report.count("targets", w.kind)
			}
		}
		for what, is := range map[string]bool{
			"with several targets": len(r.Spec.Targets) > 1, "with deferred traffic": ptr.Deref(r.Status.DeferTraffic, false), "with routing": strategy.Routing != nil,
			"with a class": r.Status.Class != nil, "of a policy": r.Labels[api.LabelPolicy] != "", "in another cluster": s.remote,
		} {
			if is {
				s.report.count("releases", what)
			}
		}
	}
}

// conclude counts what the story's record has, and reports the first thing that went wrong, if anything did.
func (s *story) conclude(ctx context.Context, failure error) {
	var events []record.Event
	if s.recorder != nil {
		var err error
		events, err = s.events(ctx)
		failure = errors.Join(failure, err, s.judge(ctx))
	}
	s.tally(events)
	if failure == nil && len(s.breaches) == 0 {
		return
	}
	slices.SortStableFunc(s.breaches, func(a, b promise.Breach) int { return cmp.Compare(a.Version, b.Version) })
	all := s.transcript(events)
	headline, leadUp := fmt.Sprintf("story %d broke down: %v", s.number, failure), all
	if failure == nil {
		first := s.breaches[0]
		headline = fmt.Sprintf("story %d: %s (%d in all)", s.number, first, len(s.breaches))
		leadUp = slices.DeleteFunc(slices.Clone(all), func(l line) bool { return l.version > first.Version })
	}
	details := "The story:\n" + join(s.diary) + "Leading up to it:\n" + join(leadUp[max(len(leadUp)-leadUpLines, 0):])
	if s.Transcripts != "" {
		whole := fmt.Sprintf("%s\n%v\n%s%s\n", headline, s.breaches, join(all), strings.Join(s.operatorLog(s.namespace), "\n"))
		path := filepath.Join(s.Transcripts, fmt.Sprintf("seed-%d-%s.txt", s.Seed, s.namespace))
		if err := errors.Join(os.MkdirAll(s.Transcripts, 0o700), os.WriteFile(path, []byte(whole), 0o600)); err != nil {
			path = err.Error()
		}
		details += "The whole record: " + path + "\n"
	}
	s.report.found(headline, details)
}

func (s *story) tally(events []record.Event) {
	s.report.count("stories", "played")
	s.report.add("events: recorded", len(events))
	ended := map[types.UID]bool{}
	for _, event := range events {
		if event.Unsure {
			s.report.count("events", "in a gap, and not judged")
		}
		r, ok := event.Object.(*api.BatchRelease)
		if !ok || ended[r.UID] || !r.Finished() && !event.Deleted {
			continue
		}
		ended[r.UID] = true
		s.report.count("results", cmp.Or(string(r.Status.Result), "deleted with none seen"))
		if ending := r.Status.Ending; ending != nil && ending.Reason == api.ReasonRefused {
			s.report.count("refusals", deserved.FindString(ending.Message))
		}
	}
}

// transcript merges the diary with the events that changed something worth showing.
func (s *story) transcript(events []record.Event) (lines []line) {
	last := map[types.UID]string{}
	for _, event := range events {
		text := harness.DescribeEvent(event)
		if w, ok := event.Object.(*record.Workload); ok && w.Status.CurrentRevision != "" {
			text += fmt.Sprintf(" current=%s update=%s", w.Status.CurrentRevision, w.Status.UpdateRevision)
		}
		if text == last[event.Object.GetUID()] {
			continue
		}
		if last[event.Object.GetUID()] = text; event.Unsure {
			text += " (in a gap)"
		}
		lines = append(lines, line{event.Version, text})
	}
	lines = append(lines, s.diary...)
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.version, b.version) })
	return lines
}

func join(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		fmt.Fprintf(&text, "%7d %s\n", l.version, l.text)
	}
	return text.String()
}
