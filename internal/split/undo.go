package split

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"
)

// undo returns the user's own rules. It goes by the names of Kiln's Services, so it needs no record of the split, and
// keeps what someone has edited in the split form.
func (r route) undo(sent []rule) []rule {
	own := []rule{}
	for _, one := range sent {
		if r.isCopy(one) {
			continue
		}
		one.known.Backends = r.join(one.known.Backends)
		if slices.ContainsFunc(one.known.Filters, r.mirrorsToNew) {
			one.known.Filters = slices.DeleteFunc(one.known.Filters, r.mirrorsToNew)
			if len(one.known.Filters) == 0 {
				one.known.Filters = nil
			}
		}
		own = append(own, one)
	}
	return own
}

func (r route) mirrorsToNew(f filter) bool {
	return f.known.Mirror != nil && r.standsFor(f.known.Mirror.known.Backend, NewSuffix) != ""
}

// isCopy reports whether Kiln added a rule for a match. CRDs before Gateway API 1.4 drop the names of rules. There a
// copy is known by NAME-kiln-new without NAME-kiln-stable. The rest spares a preview rule that a user has written.
func (r route) isCopy(one rule) bool {
	if one.known.Name != "" {
		return strings.HasPrefix(one.known.Name, copyPrefix)
	}
	unconditional := func(m match) bool { return len(m.known.Headers)+len(m.known.QueryParams) == 0 }
	return !slices.ContainsFunc(matchesOf(one), unconditional) && slices.ContainsFunc(one.known.Backends, func(b backend) bool {
		return r.standsFor(b, NewSuffix) != "" && weightOf(b)%scale == 0 && len(r.partners(one.known.Backends, b)) == 0
	})
}

// partners are the indices of NAME-kiln-stable, if b is NAME-kiln-new. Where some have b's port, they are only those.
func (r route) partners(backends []backend, b backend) []int {
	var all, onPort []int
	name := r.standsFor(b, NewSuffix)
	for i, other := range backends {
		if name != "" && r.standsFor(other, StableSuffix) == name {
			all = append(all, i)
			if ptr.Equal(other.known.Port, b.known.Port) {
				onPort = append(onPort, i)
			}
		}
	}
	if len(onPort) > 0 {
		return onPort
	}
	return all
}

// join makes one backend of each NAME-kiln-stable and its NAME-kiln-new. It divides the weights by the scale, unless
// someone has edited them so that this would change their ratio.
func (r route) join(backends []backend) []backend {
	if !slices.ContainsFunc(backends, func(b backend) bool { return r.standsFor(b, StableSuffix) != "" }) {
		return backends
	}
	weights, joined := make([]int32, len(backends)), make([]bool, len(backends))
	for i, b := range backends {
		into := i
		for _, partner := range r.partners(backends, b) {
			// The nearest before it, or else the first.
			if !joined[i] || partner < i {
				into, joined[i] = partner, true
			}
		}
		weights[into] += weightOf(b)
	}
	divisor := int32(scale)
	if slices.ContainsFunc(weights, func(weight int32) bool { return weight%scale != 0 }) {
		divisor = 1
	}
	var own []backend
	for i, b := range backends {
		if name := r.standsFor(b, StableSuffix); name != "" {
			b = withName(b, name)
		}
		if !joined[i] {
			own = append(own, withWeight(b, min(weights[i]/divisor, maxWeight)))
		}
	}
	return own
}
