// Package class works out the strategy of a release from its own, its ReleaseClass, and what cluster policies require.
// It is pure.
package class

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/schedule"
)

// A release's status holds a copy of its class, and of its own strategy again. These bounds leave room for that in etcd.
const (
	maxClassBytes   = 64 << 10
	maxReleaseBytes = 128 << 10
)

// Class is the result of looking up a ReleaseClass by name. Its strategy is shared, and not to be changed.
type Class struct {
	Name       string
	Generation int64
	Strategy   api.Strategy
	// Missing means that there is no such class. Invalid says what is wrong with one that exists.
	Missing bool
	Invalid string
}

// Of judges a class that exists. validateChecks knows where checks may connect to.
func Of(rc *api.ReleaseClass, validateChecks func([]api.Check) error) Class {
	c := Class{Name: rc.Name, Generation: rc.Generation, Strategy: rc.Spec.Strategy}
	_, err := schedule.Parse(c.Strategy.Schedule)
	if err == nil {
		err = validateChecks(c.Strategy.Checks)
	}
	if size := sizeOf(c.Strategy); err == nil && size > maxClassBytes {
		err = fmt.Errorf("its strategy has %d KiB, and every release gets a copy, so %d is the most", size>>10, maxClassBytes>>10)
	}
	if err != nil {
		c.Invalid = err.Error()
	}
	return c
}

func sizeOf[T api.Strategy | api.BatchReleaseSpec](value T) int {
	// Whatever the API server has stored can be encoded.
	encoded, _ := json.Marshal(value)
	return len(encoded)
}

// Unusable is the error for a class that is missing or invalid. It clears when someone corrects the class.
type Unusable string

func (u Unusable) Error() string { return string(u) }

// Err is nil, or an Unusable.
func (c Class) Err() error {
	switch {
	case c.Missing:
		return Unusable(fmt.Sprintf("ReleaseClass %s does not exist", c.Name))
	case c.Invalid != "":
		return Unusable(fmt.Sprintf("ReleaseClass %s is not valid: %s", c.Name, c.Invalid))
	}
	return nil
}

// Describe sums up a strategy, as in "Batches of 1, 50% and the rest; 1 gate; 2 checks".
func Describe(s api.Strategy) string {
	var sizes []string
	gates := 0
	for _, batch := range s.Batches {
		gates += len(batch.Gates)
		switch {
		case batch.Replicas != nil:
			sizes = append(sizes, batch.Replicas.String())
		case batch.Weight != nil:
			sizes = append(sizes, fmt.Sprintf("%d%% of requests", *batch.Weight))
		default:
			sizes = append(sizes, "some nodes")
		}
	}
	parts := []string{"One batch"}
	switch stepped := s.Rest != nil && s.Rest.BatchSize != nil; {
	case len(sizes) > 0 && stepped:
		parts[0] = fmt.Sprintf("Batches of %s and then %s at a time", phrase.List(sizes, 5), s.Rest.BatchSize)
	case stepped:
		parts[0] = fmt.Sprintf("Batches of %s at a time", s.Rest.BatchSize)
	case len(sizes) > 0:
		parts[0] = fmt.Sprintf("Batches of %s and the rest", phrase.List(sizes, 5))
	}
	if s.Rest != nil {
		gates += len(s.Rest.Gates)
	}
	if gates > 0 {
		parts = append(parts, phrase.Plural(gates, "gate", "gates"))
	}
	if len(s.Checks) > 0 {
		parts = append(parts, phrase.Plural(len(s.Checks), "check", "checks"))
	}
	return strings.Join(parts, "; ")
}

// HasCheck reports whether the class has a check with a name.
func (c Class) HasCheck(name string) bool {
	return slices.Contains(namesOf(c.Strategy.Checks, checkName), name)
}

// HasReceiver reports whether the class has a receiver with a name.
func (c Class) HasReceiver(name string) bool {
	return slices.Contains(namesOf(c.Strategy.Notify, receiverName), name)
}

func checkName(c api.Check) string       { return c.Name }
func receiverName(r api.Receiver) string { return r.Name }

func namesOf[T any](entries []T, name func(T) string) (names []string) {
	for _, entry := range entries {
		names = append(names, name(entry))
	}
	return names
}
