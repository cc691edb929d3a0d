package egress

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// The values of a stream come through unchanged and in order, up to one that is too large.
func FuzzLimitEach(f *testing.F) {
	f.Add("{\"a\":\n1}\n[2] \"three\" 4", uint8(100))
	f.Add(`{"a":"long"}`, uint8(4))
	f.Add(`{}{"a"`, uint8(100))
	// The first value ends where its allowance does.
	f.Add(`{}{""`, uint8(1))
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		g, limit := NewWithT(t), 1+int64(size)
		passed, err := io.ReadAll(LimitEach(io.NopCloser(strings.NewReader(stream)), limit))
		rest, whole := string(passed), json.NewDecoder(strings.NewReader(stream))
		for {
			var value json.RawMessage
			start := whole.InputOffset()
			if end := whole.Decode(&value); end != nil {
				g.Expect(rest).To(BeEmpty())
				g.Expect(err != nil || errors.Is(end, io.EOF)).To(BeTrue(), "a broken stream must not seem to have ended")
				return
			}
			if rest == "" {
				g.Expect(err).To(MatchError(TooLargeError{limit}))
				g.Expect(whole.InputOffset()-start).To(BeNumerically(">=", limit), "%s fits", value)
				return
			}
			g.Expect(rest).To(HavePrefix("%s\n", value))
			g.Expect(len(value)).To(BeNumerically("<=", 2*limit), "its allowance, and what was read ahead on the last one")
			rest = rest[len(value)+1:]
		}
	})
}
