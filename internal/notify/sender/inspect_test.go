package sender

import (
	"flag"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/egress"
)

func TestInspectingSendsNothing(t *testing.T) {
	eachFormat(t, func(b *bench) {
		var guard egress.Guard
		isMissing := BeAssignableToTypeOf(check.Missing(""))
		inspect := func() error { return Inspect(t.Context(), guard, b, "shop", b.message.Receiver) }
		b.Expect(inspect()).To(Succeed())
		b.Expect(b.server.Accepted()).To(BeEmpty())

		flags := flag.NewFlagSet("", flag.ContinueOnError)
		guard.BindFlag(flags, egress.Flag, "")
		b.Expect(flags.Set(egress.Flag, "127.0.0.2")).To(Succeed())
		b.Expect(inspect()).To(And(isMissing, MatchError(And(ContainSubstring(egress.Flag), Not(ContainSubstring("127."))))))

		b.secret.Data = nil
		b.Expect(inspect()).To(And(isMissing, MatchError(HavePrefix("Secret hook needs the key"))))
	})
}
