// Package compare tests whether new pods have more bad requests than stable ones. It is a sequential test: its chance
// of a false alarm is bounded however often it looks. It is pure.
//
// In a window, the new pods have x bad requests of n, and the stable ones y of m. The new pods may be ρ times as bad.
// If they are exactly that, each of the x+y bad requests is theirs with the chance p = ρn / (ρn + m). The guess that
// they are g times worse still is then more likely by the factor
//
//	f = g^x / (1 + p(g-1))^(x+y)
//
// While the new pods are within ρ, f has a mean of at most 1, for Poisson and for binomial counts. That is so whatever the
// window's traffic and rate of errors, and so also in an outage that hits both versions.
//
// Think of f as the return on a bet. A stake of 1 is split evenly between five guesses, and the share 1/(t(t+1)) of it
// is first put down in window t. Those shares add up to 1. By Ville's inequality, the chance that the winnings ever
// reach 1/α is at most α.
//
// If all of the stake were put down in the first window, an outage or a good hour would lose so much of it that a
// version which turned bad afterwards would go unnoticed.
package compare

import (
	"math"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// DefaultRatio is how much worse the new pods may be if a check does not say.
const DefaultRatio = 1.5

// guesses are the values of g.
var guesses = [...]float64{1.5, 2, 4, 8, 16}

// Evidence has the logarithm of the winnings of each guess. It is empty before the first window.
type Evidence []float64

// Comparable reports whether a window says anything: both versions must have had requests.
func Comparable(fresh, stable api.RequestCounts) bool { return fresh.Total > 0 && stable.Total > 0 }

// With adds a comparable window. Windows must not overlap, and their numbers must rise, from 1.
func (e Evidence) With(number int32, ratio float64, fresh, stable api.RequestCounts) Evidence {
	t := float64(number)
	stake := -math.Log(t * (t + 1))
	p := ratio * fresh.Total / (ratio*fresh.Total + stable.Total)
	next := make(Evidence, len(guesses))
	for i, g := range guesses {
		held := stake
		if i < len(e) {
			held = logOfSum(e[i], stake)
		}
		next[i] = held + fresh.Bad*math.Log(g) - (fresh.Bad+stable.Bad)*math.Log1p(p*(g-1))
		// A status stores it, so it is cut short. Rounding down cannot add an alarm.
		next[i] = math.Floor(next[i]*1e4) / 1e4
	}
	return next
}

// Alarms reports whether the new pods are worse than allowed. Over all windows, the chance that it says so wrongly is at
// most alpha.
func (e Evidence) Alarms(alpha float64) bool {
	sum := math.Inf(-1)
	for _, winnings := range e {
		sum = logOfSum(sum, winnings)
	}
	return sum-math.Log(float64(len(guesses))) >= -math.Log(alpha)
}

// Share is the part of a release's chance of a false alarm that one target may use in one batch. The first batch has
// 1/2, the second 1/6, the third 1/12. So the sum stays within the whole, even if batches are added later.
func Share(falseAlarms float64, batch int32, targets int) float64 {
	return falseAlarms / (float64(batch) * float64(batch+1) * float64(targets))
}

// logOfSum is log(exp(a) + exp(b)), without overflow.
func logOfSum(a, b float64) float64 { return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b))) }
