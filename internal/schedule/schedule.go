// Package schedule says whether a time lies in one of the windows of a strategy or a freeze.
package schedule

import (
	"fmt"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Schedule is a set of recurring windows. The zero value is always open.
type Schedule struct {
	windows []window
}

// Parse reads the windows of a strategy. Its error names the field at fault.
func Parse(windows []api.Window) (Schedule, error) { return ParseField("strategy.schedule", windows) }

// ParseField is Parse for the windows in another field.
func ParseField(field string, windows []api.Window) (Schedule, error) {
	var s Schedule
	for i, given := range windows {
		w, err := parseWindow(given)
		if err != nil {
			return Schedule{}, fmt.Errorf("%s[%d].%w", field, i, err)
		}
		s.windows = append(s.windows, w)
	}
	return s, nil
}

// At reports whether a window is open, and when to ask again. If none is, changes is the next
// opening, in that window's zone. Otherwise it lies after now and no later than the closing.
// An empty schedule is open, with a zero time.
func (s Schedule) At(now time.Time) (open bool, changes time.Time) {
	var opens, closes time.Time
	for _, w := range s.windows {
		start := w.opening(now.Add(-w.duration))
		if start.After(now) {
			if opens.IsZero() || start.Before(opens) {
				opens = start
			}
		} else if end := start.Add(w.duration); end.After(closes) {
			closes = end
		}
	}
	if !opens.IsZero() && closes.IsZero() {
		return false, opens
	}
	return true, closes
}

// Closes is the first time from now on at which no window is open. It goes from the end of one window to the next, and
// returns zero after as many as a week has minutes: "0 * * * *" for 2h never closes, and "* * * 1 *" opens 44,640 times.
func (s Schedule) Closes(now time.Time) time.Time {
	for range 7 * 24 * 60 {
		open, changes := s.At(now)
		if !open {
			return now
		}
		if changes.IsZero() {
			break
		}
		now = changes
	}
	return time.Time{}
}
