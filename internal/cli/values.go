package cli

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/steer"
)

// selectorFlag is the value of --selector. The Selector is nil if the flag was not given.
type selectorFlag struct{ labels.Selector }

func (*selectorFlag) Type() string { return "selector" }

func (f *selectorFlag) String() string {
	if f.Selector == nil {
		return ""
	}
	return f.Selector.String()
}

func (f *selectorFlag) Set(text string) (err error) {
	if f.Selector != nil {
		// kubectl would keep only the last, and so act on more than was meant.
		return errors.New("it is given twice; join the two with a comma")
	}
	f.Selector, err = labels.Parse(text)
	return err
}

// inAPI is the selector as a manifest has it.
func (f *selectorFlag) inAPI(flag string) (*api.Selector, error) {
	requirements, _ := f.Requirements()
	if len(requirements) == 0 {
		// An unset variable in a script must not stand for everything.
		return nil, fmt.Errorf("--%s is empty", flag)
	}
	operators := map[selection.Operator]metav1.LabelSelectorOperator{
		selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
		selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
		selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
	}
	selector := &api.Selector{}
	for _, r := range requirements {
		converted := api.Requirement{Key: r.Key(), Operator: operators[r.Operator()]}
		if converted.Operator == "" {
			return nil, fmt.Errorf("--%s cannot compare numbers, as in %s", flag, &r)
		}
		for _, value := range r.ValuesUnsorted() {
			converted.Values = append(converted.Values, api.LabelValue(value))
		}
		selector.MatchExpressions = append(selector.MatchExpressions, converted)
	}
	return selector, nil
}

// reasonFlag is the value of --reason.
type reasonFlag string

func (*reasonFlag) Type() string     { return "text" }
func (f *reasonFlag) String() string { return string(*f) }

func (f *reasonFlag) Set(text string) error {
	text, err := steer.Reason(text)
	if err != nil {
		return err
	}
	*f = reasonFlag(text)
	return nil
}
