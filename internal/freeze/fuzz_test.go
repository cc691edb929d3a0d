package freeze_test

import (
	"testing"
	"time"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/freeze"
)

// A freeze begins and ends when it says that it will. One that cannot be read is active, and names the field.
func FuzzWindows(f *testing.F) {
	f.Add("0 18 * * FRI", "62h", "Europe/Berlin", uint32(1774746000))
	f.Add("30 2 * 3 0", "90m", "America/New_York", uint32(1772900000))
	f.Add("0 0 29 2 *", "1ms", "", uint32(4102444800))
	f.Add("@daily", "0s", "Local", uint32(0))
	f.Fuzz(func(t *testing.T, cron, duration, zone string, seconds uint32) {
		g, at, r := NewWithT(t), time.Unix(int64(seconds), 0), &api.ReleaseFreeze{}
		r.Spec.Windows = []api.Window{{Cron: "0 12 * * MON", Duration: "1h"}, {Cron: cron, Duration: api.Duration(duration), TimeZone: zone}}
		status, changes := freeze.Status(r, 1, at)
		g.Expect(utf8.RuneCountInString(status.Message)).To(BeNumerically("<=", api.MaxMessageLength))
		p := freeze.PeriodOf(r.Spec, at)
		if p.Invalid != nil {
			g.Expect(p.Active).To(BeTrue())
			g.Expect(status.Message).To(ContainSubstring("windows[1]."))
			return
		}
		g.Expect(changes).To(BeTemporally(">", at))
		g.Expect(p.From.IsZero()).To(Equal(p.Active))
		for _, edge := range []struct {
			at     time.Time
			begins bool
		}{{p.From, true}, {p.Until, false}} {
			if !edge.at.IsZero() {
				g.Expect(freeze.PeriodOf(r.Spec, edge.at.Add(-time.Nanosecond)).Active).To(Equal(!edge.begins), "just before %v", edge.at)
				g.Expect(freeze.PeriodOf(r.Spec, edge.at).Active).To(Equal(edge.begins), "at %v", edge.at)
			}
		}
	})
}
