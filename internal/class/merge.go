package class

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/plan"
)

// The most that a strategy and a status can list.
const maxChecks, maxReceivers = 16, 8

// Merge lays a strategy over the class's. Each field that it sets wins as a whole. Its checks and receivers are added.
func (c Class) Merge(own api.Strategy) (api.Strategy, error) {
	merged, _ := overlay(c.Strategy, own)
	return c.complete(merged, own)
}

// Enforce is Merge for a class that is required: each field that the class sets wins. replaced names those that had
// another value. It keeps what holds a release back, such as a gate, and fails where it cannot.
func (c Class) Enforce(own api.Strategy) (merged api.Strategy, replaced []string, err error) {
	if len(own.Schedule) > 0 && len(c.Strategy.Schedule) > 0 && !equality.Semantic.DeepEqual(own.Schedule, c.Strategy.Schedule) {
		return merged, nil, errors.New("both have a schedule; leave out strategy.schedule")
	}
	merged, replaced = overlay(own, c.Strategy)
	if len(c.Strategy.Batches) > 0 || c.Strategy.Rest != nil {
		if n := slices.IndexFunc(own.Batches, func(b api.Batch) bool { return len(b.Targets)+len(b.NodeSelector) > 0 }); n >= 0 {
			return merged, nil, fmt.Errorf("strategy.batches[%d] is for particular workloads or nodes, and the class's batches would lose that order", n)
		}
		// The two only make sense together: own batches of 100% would leave nothing for the class's rest.
		if len(own.Batches) > 0 && len(c.Strategy.Batches) == 0 {
			replaced = append(replaced, "batches")
		}
		if own.Rest != nil && c.Strategy.Rest == nil && (own.Rest.BatchSize != nil || own.Rest.Bake != "") {
			replaced = append(replaced, "rest")
		}
		ofClass := c.Strategy.DeepCopy()
		merged.Batches, merged.Rest = ofClass.Batches, ofClass.Rest
		keepGates(&merged, own)
	}
	if own.NeedsOthers() {
		merged.Approval = own.Approval.DeepCopy()
	}
	if c.Strategy.DeferTraffic == nil && plan.DefersTraffic(c.Strategy) && !plan.DefersTraffic(merged) {
		merged.DeferTraffic, replaced = nil, append(replaced, "deferTraffic")
	}
	merged, err = c.complete(merged, own)
	return merged, replaced, err
}

// overlay gives each field the value that it has in top, if it has one there. It goes through the fields of the type, so
// one that is added later is never dropped. replaced names those that have another value in base.
func overlay(base, top api.Strategy) (merged api.Strategy, replaced []string) {
	merged, top = *base.DeepCopy(), *top.DeepCopy()
	merged.Checks, merged.Notify = nil, nil
	for _, s := range []*api.Strategy{&merged, &top} {
		// The API server fills this in, so it cannot be told from no style.
		if s.Style == api.StyleRolling {
			s.Style = ""
		}
	}
	if merged.Routing != nil && top.Routing != nil {
		// A class names no Service or route, so those are kept from whichever side has them.
		top.Routing.Service, top.Routing.Settle = cmp.Or(top.Routing.Service, merged.Routing.Service), cmp.Or(top.Routing.Settle, merged.Routing.Settle)
		top.Routing.Routes = slices.Concat(top.Routing.Routes, merged.Routing.Routes)
		merged.Routing.Settle = cmp.Or(merged.Routing.Settle, top.Routing.Settle)
	}
	from, to := reflect.ValueOf(top), reflect.ValueOf(&merged).Elem()
	for i := range from.NumField() {
		if unset(from.Field(i)) {
			continue
		}
		if !unset(to.Field(i)) && !equality.Semantic.DeepEqual(from.Field(i).Interface(), to.Field(i).Interface()) {
			name, _, _ := strings.Cut(from.Type().Field(i).Tag.Get("json"), ",")
			replaced = append(replaced, name)
		}
		to.Field(i).Set(from.Field(i))
	}
	merged.Style = cmp.Or(merged.Style, api.StyleRolling)
	return merged, replaced
}

func unset(field reflect.Value) bool {
	return field.IsZero() || field.Kind() == reflect.Slice && field.Len() == 0
}

// keepGates gives each batch the gates that own has for the batch with its number.
func keepGates(s *api.Strategy, own api.Strategy) {
	add := func(to *[]api.Gate, gates []api.Gate) {
		for _, gate := range gates {
			if !slices.Contains(*to, gate) {
				*to = append(*to, gate)
			}
		}
	}
	ownRest, rest := cmp.Or(own.Rest, &api.Rest{}), cmp.Or(s.Rest, &api.Rest{})
	for i := range s.Batches {
		if i < len(own.Batches) {
			add(&s.Batches[i].Gates, own.Batches[i].Gates)
		} else {
			add(&s.Batches[i].Gates, ownRest.Gates)
		}
	}
	for _, batch := range own.Batches[min(len(s.Batches), len(own.Batches)):] {
		add(&rest.Gates, batch.Gates)
	}
	add(&rest.Gates, ownRest.Gates)
	if len(rest.Gates) > 0 {
		s.Rest = rest
	}
}

// complete joins the checks and receivers, and refuses what the schema would have if the result had been written as one.
func (c Class) complete(merged, own api.Strategy) (_ api.Strategy, err error) {
	ofClass, ofOwn := c.Strategy.DeepCopy(), own.DeepCopy()
	if merged.Checks, err = join("checks", ofClass.Checks, ofOwn.Checks, checkName, maxChecks); err != nil {
		return merged, err
	}
	if merged.Notify, err = join("notify", ofClass.Notify, ofOwn.Notify, receiverName, maxReceivers); err != nil {
		return merged, err
	}
	if !plan.DefersTraffic(merged) && plan.DefersTraffic(api.Strategy{Batches: merged.Batches, Rest: merged.Rest}) {
		return merged, errors.New("one has a Traffic gate, and the other sets deferTraffic to false")
	}
	return merged, nil
}

// join refuses a name that both have. The name tells whose Secret an entry gets, so it must mean one entry only.
func join[T any](field string, ofClass, own []T, name func(T) string, most int) ([]T, error) {
	for _, entry := range own {
		if slices.Contains(namesOf(ofClass, name), name(entry)) {
			return nil, fmt.Errorf("both have %s in strategy.%s; give it another name, or leave it out", name(entry), field)
		}
	}
	if len(ofClass)+len(own) > most {
		return nil, fmt.Errorf("together they have %d entries in strategy.%s, and %d is the most", len(ofClass)+len(own), field, most)
	}
	return slices.Concat(ofClass, own), nil
}

// Conflict words the error of Merge or Enforce.
func (c Class) Conflict(err error) error {
	return fmt.Errorf("the strategy does not go with ReleaseClass %s: %w", c.Name, err)
}

// withoutWaits is a strategy for revert: Fast. A Bake check goes with its bake, or it would still be waited for.
func withoutWaits(s api.Strategy) api.Strategy {
	s = *s.DeepCopy()
	for i := range s.Batches {
		s.Batches[i].Gates, s.Batches[i].Bake = nil, ""
	}
	if s.Rest != nil {
		s.Rest.Gates, s.Rest.Bake = nil, ""
	}
	s.Interval, s.Checks = "", slices.DeleteFunc(s.Checks, func(c api.Check) bool { return c.At == api.AtBake })
	return s
}
