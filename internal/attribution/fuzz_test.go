package attribution_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/attribution"
)

var spaced = strings.NewReplacer("\t", " ", "\n", " ").Replace

// A name adds one author, whatever is in it.
func FuzzAuthors(f *testing.F) {
	f.Add("ana\n\nbo\ncy", "ana", uint8(3))
	f.Add("", "bo\nana\t", uint8(0))
	f.Fuzz(func(t *testing.T, annotation, user string, more uint8) {
		if user == "" {
			t.Skip("the API server names every user")
		}
		g, keep := NewWithT(t), 1+int(more)
		others := slices.DeleteFunc(attribution.Authors(annotation), func(other string) bool { return other == spaced(user) })
		added := attribution.WithAuthors(annotation, keep, user)
		g.Expect(attribution.Authors(added)).To(Equal(append(others[max(len(others)-int(more), 0):], spaced(user))))
		g.Expect(attribution.WithAuthors(added, keep, user)).To(Equal(added), "added again")
	})
}

// Neither a damaged annotation nor a user's text can forge a write, or hide the latest.
func FuzzDecisions(f *testing.F) {
	f.Add("3\t2026-03-02T10:04:05Z\tApprove:2:Finish Resume\tana\tflat\n4\t\tSkip:1 Explode\t\t", "bo", "ok\n9\t\tPromote\tana\t")
	f.Add(strings.Repeat("1\t\tPause\t\t\n", 20), "a\tb", strings.Repeat("é", 257))
	f.Fuzz(func(t *testing.T, annotation, user, reason string) {
		g, before := NewWithT(t), attribution.Writes(annotation)
		for _, w := range before {
			for _, d := range w.Decisions {
				g.Expect(d.Verb).To(BeElementOf(api.VerbApprove, api.VerbPromote, api.VerbSkip, api.VerbRetry,
					api.VerbPause, api.VerbResume, api.VerbCancel, api.VerbStop, api.VerbOverride))
				g.Expect(d.Gate).To(BeElementOf(api.Gate(""), api.GateStart, api.GateTraffic, api.GateFinish))
			}
		}
		write := attribution.Write{
			Generation: 5, Time: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), User: user, Reason: reason,
			Decisions: []api.Decision{{Verb: api.VerbApprove, Batch: 2, Gate: api.GateStart}, {Verb: api.VerbResume}},
		}
		after := attribution.Writes(attribution.WithWrite(annotation, write))
		kept := []rune(spaced(reason))
		write.User, write.Reason = spaced(user), string(kept[:min(len(kept), api.MaxReasonLength)])
		all := append(slices.Clip(before), write)
		g.Expect(len(after)).To(And(BeNumerically(">=", 1), BeNumerically("<=", min(len(all), 20))))
		g.Expect(after).To(Equal(all[len(all)-len(after):]))
	})
}
