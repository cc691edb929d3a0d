// Package expression finds numbers in a JSON reply, by a CEL expression that a user wrote. Neither the expression nor the
// reply is trusted, so the work that they can cause is bounded.
package expression

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

const (
	variable   = "reply"
	maxNumbers = 10_000
)

// environment is made on first use, so an operator with no json check does not pay for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	// The macros of optional values are left out: each one in a chain doubles the expression as it is parsed.
	return cel.NewEnv(cel.Variable(variable, cel.DynType), cel.OptionalTypes(), cel.ClearMacros(), cel.Macros(cel.StandardMacros...),
		cel.CrossTypeNumericComparisons(true), cel.ParserRecursionLimit(64))
})

// An Expression is ready to be evaluated.
type Expression struct {
	program cel.Program
	// fields are the fields of the reply that it names.
	fields []string
}

// Compile refuses an expression that is not CEL, or that could never give numbers.
func Compile(text string) (Expression, error) {
	env, err := environment()
	if err != nil {
		return Expression{}, err
	}
	parsed, issues := env.Parse(text)
	if issues.Err() != nil {
		return Expression{}, firstOf(issues)
	}
	// This comes before the types are checked, since an expression can double its type as it can its value.
	if err := refuseUnbounded(ast.NavigateAST(parsed.NativeRep())); err != nil {
		return Expression{}, err
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return Expression{}, firstOf(issues)
	}
	if !mayBeNumbers(checked.OutputType()) {
		return Expression{}, notNumbers(checked.OutputType().String())
	}
	program, err := env.Program(checked, cel.CostLimit(costLimit), cel.CostTracking(costs{}), cel.InterruptCheckFrequency(100))
	return Expression{program: program, fields: fieldsNamed(ast.NavigateAST(checked.NativeRep()))}, err
}

func firstOf(issues *cel.Issues) error {
	first := issues.Errors()[0]
	return fmt.Errorf("line %d, column %d: %s", first.Location.Line(), first.Location.Column()+1, first.Message)
}

func mayBeNumbers(t *types.Type) bool {
	switch t.Kind() {
	case types.ListKind, types.OpaqueKind:
		return len(t.Parameters()) == 1 && mayBeNumbers(t.Parameters()[0])
	case types.DynKind, types.DoubleKind, types.IntKind, types.UintKind, types.NullTypeKind:
		return true
	}
	return false
}

func notNumbers(kind string) error {
	return fmt.Errorf("must give a number or a list of numbers, but gives a %s", kind)
}

// fieldsNamed finds the x of reply.x, reply.?x and reply["x"].
func fieldsNamed(root ast.NavigableExpr) (fields []string) {
	for _, ident := range ast.MatchDescendants(root, ast.KindMatcher(ast.IdentKind)) {
		switch parent, found := ident.Parent(); {
		case !found || ident.AsIdent() != variable:
		case parent.Kind() == ast.SelectKind:
			fields = append(fields, parent.AsSelect().FieldName())
		case parent.Kind() == ast.CallKind && len(parent.AsCall().Args()) == 2:
			if name, ok := parent.AsCall().Args()[1].AsLiteral().(types.String); ok {
				fields = append(fields, string(name))
			}
		}
	}
	return fields
}

// Reads reports whether the expression names a field at the top of the reply.
func (e Expression) Reads(field string) bool { return slices.Contains(e.fields, field) }

// Numbers evaluates the expression over decoded JSON. A null in a list is nil, and a null by itself gives no numbers.
func (e Expression) Numbers(ctx context.Context, reply any) ([]*float64, error) {
	result, _, err := e.program.ContextEval(ctx, map[string]any{variable: reply})
	if err != nil {
		return nil, err
	}
	list, isList := present(result).(traits.Lister)
	if !isList {
		value, err := number(result)
		if value == nil {
			return nil, err
		}
		return []*float64{value}, nil
	}
	var numbers []*float64
	for items := list.Iterator(); items.HasNext() == types.True; {
		if len(numbers) == maxNumbers {
			return nil, errors.New("gives more than 10,000 numbers")
		}
		value, err := number(items.Next())
		if err != nil {
			return nil, fmt.Errorf("%w within a list", err)
		}
		numbers = append(numbers, value)
	}
	return numbers, nil
}

// present unwraps an optional value, however deeply it is wrapped. One that is absent is null.
func present(value ref.Val) ref.Val {
	optional, is := value.(*types.Optional)
	switch {
	case !is:
		return value
	case optional.HasValue():
		return present(optional.GetValue())
	}
	return types.NullValue
}

func number(value ref.Val) (*float64, error) {
	switch value := present(value).(type) {
	case types.Null:
		return nil, nil
	case types.Double:
		return new(float64(value)), nil
	case types.Int:
		return new(float64(value)), nil
	case types.Uint:
		return new(float64(value)), nil
	default:
		return nil, notNumbers(value.Type().TypeName())
	}
}
