package expression_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kiln-operator/kiln/internal/check/expression"
)

// Whatever the expression and the reply, the work ends soon, with a bounded list of numbers or with a cause.
func FuzzExpression(f *testing.F) {
	for _, text := range []string{
		`reply.a[0] / 2.0`, `reply.?b.?c`, `reply["a"].filter(x, x != null).map(x, x * 2.0)`, `reply.a + [size(reply.s)]`,
		`reply.a.exists(x, x in reply.a) ? 1u : 0u`, `double(reply.s)`, `reply.s`, `reply.`,
	} {
		f.Add(text, `{"a":[1,null,2.5],"b":{},"s":"1e3"}`)
	}
	// Each step makes the value four times as large, inside two optionals.
	f.Add("[1]"+strings.Repeat(".map(a,optional.of(optional.of([a]+[a]+[a]+[a])))", 18)+".map(a,a==a?1:0)", "{}")
	f.Fuzz(func(t *testing.T, text, body string) {
		var reply any
		// The API allows no longer expression.
		if len(text) > 1024 || json.Unmarshal([]byte(body), &reply) != nil {
			return
		}
		g, start := NewWithT(t), time.Now()
		var numbers []*float64
		compiled, err := expression.Compile(text)
		if err == nil {
			numbers, err = compiled.Numbers(t.Context(), reply)
		}
		g.Expect(time.Since(start)).To(BeNumerically("<", 5*time.Second))
		g.Expect(len(numbers)).To(BeNumerically("<=", 10_000))
		if err != nil {
			g.Expect(err.Error()).To(And(Not(BeEmpty()), Not(HavePrefix("internal error"))), "CEL reports a panic in those words")
			g.Expect(numbers).To(BeEmpty())
		}
	})
}
