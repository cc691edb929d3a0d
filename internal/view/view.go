// Package view is what a person sees of releases and policies, as data. It is pure: it has no client, and knows
// no terminal. Text from the cluster is passed on as it is, so whoever shows it must escape it for their medium.
package view

import (
	"time"

	"github.com/kiln-operator/kiln/internal/phrase"
)

// State is how far a release, a batch or a check has come.
type State struct {
	Text string
	Mark Mark
}

// Mark sorts states, for the choice of a colour or a symbol.
type Mark int

// The marks.
const (
	MarkNotReached Mark = iota
	MarkRunning
	// MarkWaiting waits for a person, or for the end of a freeze.
	MarkWaiting
	MarkPassed
	MarkSkipped
	MarkFailed
	MarkStopped
)

// brief prints a duration. One that is negative, because two clocks differ, is zero.
func brief(d time.Duration) string { return phrase.Duration(max(d, 0)) }
