package class

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// A Requirement is a required ClusterReleasePolicy that covers one of a release's workloads.
type Requirement struct {
	Policy, ClassName string
	Revert            api.Revert
}

// Requirements lists those for some workloads of one namespace, each given by its labels. They are in order of name.
func Requirements(policies []api.ClusterReleasePolicy, namespace map[string]string, workloads []map[string]string) (found []Requirement) {
	for i := range policies {
		p := &policies[i]
		covered := func(labels map[string]string) bool { return p.Spec.Covers(namespace, labels) }
		if p.Spec.Required && p.DeletionTimestamp == nil && slices.ContainsFunc(workloads, covered) {
			found = append(found, Requirement{Policy: p.Name, ClassName: p.Spec.ClassName, Revert: p.Spec.Revert})
		}
	}
	slices.SortFunc(found, func(a, b Requirement) int { return cmp.Compare(a.Policy, b.Policy) })
	return found
}

// Seen is what the cluster has that bears on the strategy of one release.
type Seen struct {
	Required []Requirement
	// Classes has those of Names. One that it lacks is missing.
	Classes map[string]Class
}

// classNames lists the classes that a release may come to use.
func classNames(spec *api.BatchReleaseSpec, required []Requirement) (names []string) {
	if spec.ClassName != "" {
		names = append(names, spec.ClassName)
	}
	for _, r := range required {
		names = append(names, r.ClassName)
	}
	return names
}

func (s Seen) class(name string) Class {
	if c, found := s.Classes[name]; found {
		return c
	}
	return Class{Name: name, Missing: true}
}

// Direction is where a release takes its workloads.
type Direction int

// The directions.
const (
	Forward Direction = iota
	// ToRecent takes each workload to a recently released template, or to its stable one.
	ToRecent
	// ToStable takes each to its stable template, as a cancel would.
	ToStable
)

// A Request is a release that is about to start.
type Request struct {
	Spec      *api.BatchReleaseSpec
	Direction Direction
	// ByPolicy means that a policy has created it. Overridden means that someone with the verb override answers for it.
	ByPolicy, Overridden bool
	// WithoutRouting means that none of its workloads has a Service.
	WithoutRouting bool
}

// RequestOf is the request for a release.
func RequestOf(r *api.BatchRelease, direction Direction, overridden bool) Request {
	return Request{
		Spec: &r.Spec, Direction: direction, Overridden: overridden,
		ByPolicy: releasestatus.MadeByPolicy(r), WithoutRouting: r.Annotations[api.AnnotationWithoutRouting] == "true",
	}
}

// Result is what such a release runs with. Strategy is nil if that is its own, and Class if no class has a part in it.
type Result struct {
	Strategy *api.Strategy
	Class    *api.AppliedClass
	// Warning says what of the release's own spec does not apply.
	Warning string
}

// Resolve works out a release's strategy. If the error is an Unusable, the release is to wait. Any other refuses it.
func Resolve(request Request, seen Seen) (result Result, err error) {
	spec, required := request.Spec, seen.Required
	// Nobody needs leave to go back, or to scale.
	if request.Direction == ToStable || spec.Action == api.ActionScale {
		required = nil
	}
	enforced := len(required) > 0 && !request.Overridden
	name, fast := spec.ClassName, spec.Revert == api.RevertFast
	switch {
	case enforced:
		if i := slices.IndexFunc(required, func(r Requirement) bool { return r.ClassName != required[0].ClassName }); i >= 0 {
			return result, fmt.Errorf("ClusterReleasePolicy %s requires class %s and %s requires class %s, but a release has only one; "+
				"release the workloads apart, or correct the selectors", required[0].Policy, required[0].ClassName, required[i].Policy, required[i].ClassName)
		}
		name, fast = required[0].ClassName, !slices.ContainsFunc(required, func(r Requirement) bool { return r.Revert != api.RevertFast })
	case len(required) > 0:
		name = cmp.Or(name, required[0].ClassName)
	}
	if name != "" {
		if result, err = request.withClass(seen.class(name), required, enforced); err != nil {
			return result, err
		}
	}
	if fast && request.Direction != Forward && !request.immediate() {
		result.Strategy = new(withoutWaits(*cmp.Or(result.Strategy, &spec.Strategy)))
	}
	if result.Strategy != nil {
		if size := sizeOf(*spec) + sizeOf(*result.Strategy); size > maxReleaseBytes {
			return Result{}, fmt.Errorf("its spec and status.strategy would have %d KiB, and %d is the most; split it into several", size>>10, maxReleaseBytes>>10)
		}
	}
	return result, nil
}

// immediate reports whether a policy has made the release because the stable template was applied again.
func (r Request) immediate() bool { return r.ByPolicy && r.Direction == ToStable }

func (r Request) withClass(c Class, required []Requirement, enforced bool) (result Result, err error) {
	c.Strategy = r.partOf(c.Strategy)
	if r.WithoutRouting && !enforced {
		c.Strategy = plan.WithoutRouting(c.Strategy)
	}
	var merged api.Strategy
	var replaced []string
	switch err = c.Err(); {
	case err != nil:
	case enforced:
		merged, replaced, err = c.Enforce(r.Spec.Strategy)
	default:
		merged, err = c.Merge(r.Spec.Strategy)
	}
	switch {
	case err != nil && (r.immediate() || r.Overridden && (r.Spec.ClassName == "" || len(r.Spec.Strategy.Batches) > 0)):
		// Neither a way back nor a hotfix must depend on the class being sound. One that counts on the class for its batches does.
		return Result{Warning: fmt.Sprintf("the release goes without class %s: %s", c.Name, err)}, nil
	case c.Err() != nil:
		return result, err
	case err != nil:
		return result, c.Conflict(err)
	}
	result.Strategy = &merged
	result.Class = &api.AppliedClass{
		Name: c.Name, Generation: c.Generation, Checks: namesOf(c.Strategy.Checks, checkName), Receivers: namesOf(c.Strategy.Notify, receiverName),
	}
	if len(required) > 0 {
		result.Class.RequiredBy = required[0].Policy
	}
	if r.Spec.ClassName != "" && r.Spec.ClassName != c.Name {
		replaced = append([]string{"className"}, replaced...)
	}
	if len(replaced) > 0 {
		result.Warning = fmt.Sprintf("ClusterReleasePolicy %s requires class %s, which takes the place of this release's %s",
			result.Class.RequiredBy, c.Name, strings.Join(replaced, ", "))
	}
	return result, nil
}

// partOf is what a class has for such a release.
func (r Request) partOf(s api.Strategy) api.Strategy {
	if r.immediate() {
		return api.Strategy{Deadline: s.Deadline, Notify: s.Notify}
	}
	if r.Direction != Forward {
		s.Schedule = nil
	}
	if r.Spec.Action == api.ActionRestart || r.Spec.Action == api.ActionCreate {
		// These have only one version, so there is nothing to run side by side or to compare.
		s = plan.WithoutRouting(s)
		s.Style, s.Checks = api.StyleRolling, slices.DeleteFunc(slices.Clone(s.Checks), func(c api.Check) bool { return c.Compare != nil })
	}
	return s
}
