// Package freeze says when a ReleaseFreeze stops releases, and which. It is pure.
package freeze

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/release/clock"
	"github.com/kiln-operator/kiln/internal/schedule"
)

// Period is the present or the next time in which a freeze stops releases.
type Period struct {
	Active bool
	// From is zero unless the period is still to come. Until is zero if it has no end, or if there is no period left.
	From, Until time.Time
	// Invalid says why the windows cannot be read. The freeze is then active: its author meant to stop releases at some time,
	// and this may be it.
	Invalid error
	// lookAgain is the end of the window that is open now. It stands in for an Until that is too far off to be worked out,
	// as with windows that open every minute of a month.
	lookAgain time.Time
}

// PeriodOf works out a freeze's period.
func PeriodOf(spec api.ReleaseFreezeSpec, now time.Time) Period {
	p, windows := periodSoFar(spec, now)
	if len(spec.Windows) > 0 && !p.Active {
		p.Until = windows.Closes(p.From)
	}
	return p
}

// periodSoFar is PeriodOf without the end of windows that have yet to open. Finding that can take thousands of steps, and
// Active, which runs in every pass of a release, does not need it.
func periodSoFar(spec api.ReleaseFreezeSpec, now time.Time) (Period, schedule.Schedule) {
	if len(spec.Windows) == 0 {
		return fixedPeriod(spec, now), schedule.Schedule{}
	}
	windows, err := schedule.ParseField("windows", spec.Windows)
	if err != nil {
		return Period{Active: true, Invalid: err}, windows
	}
	open, changes := windows.At(now)
	if !open {
		return Period{From: changes}, windows
	}
	return Period{Active: true, Until: windows.Closes(now), lookAgain: changes}, windows
}

// fixedPeriod is the period of a freeze that has no windows.
func fixedPeriod(spec api.ReleaseFreezeSpec, now time.Time) (p Period) {
	if spec.Until != nil && !now.Before(spec.Until.Time) {
		return p
	}
	if spec.Until != nil {
		p.Until = spec.Until.Time
	}
	if spec.From != nil && now.Before(spec.From.Time) {
		p.From = spec.From.Time
	}
	p.Active = p.From.IsZero()
	return p
}

// Changes is when Active may change by itself, or zero for never.
func (p Period) Changes() time.Time { return cmp.Or(p.From, p.Until, p.lookAgain) }

// Covering lists the freezes that select one of some workloads of a namespace, each given by its labels.
func Covering(all []api.ReleaseFreeze, namespace map[string]string, workloads []map[string]string) (found []*api.ReleaseFreeze) {
	for i := range all {
		if slices.ContainsFunc(workloads, func(labels map[string]string) bool { return all[i].Spec.Covers(namespace, labels) }) {
			found = append(found, &all[i])
		}
	}
	return found
}

// Active returns the active freeze that ends last, or nil, and when one of them next begins or ends.
func Active(freezes []*api.ReleaseFreeze, now time.Time) (last *api.ActiveFreeze, changes time.Time) {
	c := clock.Clock{Now: now}
	for _, f := range freezes {
		p, _ := periodSoFar(f.Spec, now)
		c.WakeAt(p.Changes())
		if !p.Active {
			continue
		}
		this := &api.ActiveFreeze{Name: f.Name, Reason: phrase.Clip(f.Spec.Reason, api.MaxReasonLength), Until: stamp(p.Until)}
		if p.Invalid != nil {
			this.Reason += phrase.Because("it applies at all times until this is corrected: " + p.Invalid.Error())
		}
		if last == nil || cmp.Or(endOf(this).Compare(endOf(last)), cmp.Compare(last.Name, this.Name)) > 0 {
			last = this
		}
	}
	return last, c.Wake
}

func endOf(f *api.ActiveFreeze) time.Time {
	if f.Until == nil {
		return time.Unix(1<<40, 0)
	}
	return f.Until.Time
}

// stamp is a time as a status keeps it, or nil for the zero time.
func stamp(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return &metav1.Time{Time: t.Truncate(time.Second)}
}

// Describe gives "freeze holiday until 2030-01-02 08:00 UTC: no changes over the new year".
func Describe(f *api.ActiveFreeze) string {
	return fmt.Sprintf("freeze %s %s: %s", f.Name, until(f.Until), f.Reason)
}

func until(end *metav1.Time) string {
	if end == nil {
		return "until it is deleted"
	}
	return "until " + date(end)
}

func date(t *metav1.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
