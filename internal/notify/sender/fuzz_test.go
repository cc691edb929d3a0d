package sender

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kiln-operator/kiln/internal/notify"
	"github.com/kiln-operator/kiln/internal/notify/format"
)

// A receiver cannot ask for an endless pause, pass a refusal off as a success, or get an echo of its URL into the status.
func FuzzReply(f *testing.F) {
	const secret = "/hooks/T0/s3cret"
	f.Add(uint16(229), "120", `{"retry_after":1e300}`)
	f.Add(uint16(303), "Tue, 01 Jan 2030 12:01:00 GMT", secret)
	f.Add(uint16(200), "NaN", "invalid_blocks")
	f.Add(uint16(200), "+Inf", "Invalid routing key")
	f.Add(uint16(0), "-1", "Microsoft Teams endpoint returned HTTP error 429")
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, above200 uint16, header, body string) {
		g, code := NewWithT(t), 200+int(above200%400)
		if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
			g.Expect(retryAfter(header, now)).To(Equal(min(time.Duration(seconds)*time.Second, notify.LongestRetryAfter)))
		}
		for name, service := range format.All {
			for _, text := range []string{body, body + secret} {
				failure := explainReply(&http.Response{StatusCode: code, Header: http.Header{"Retry-After": {header}}}, now)
				if service.Read != nil {
					service.Read(format.Post{}, []byte(text), &failure)
				}
				g.Expect(failure.RetryAfter).To(And(BeNumerically(">=", 0), BeNumerically("<=", notify.LongestRetryAfter)), string(name))
				g.Expect(failure.Error).NotTo(ContainSubstring(secret), string(name))
				g.Expect(len(failure.Error)).To(BeNumerically("<", 200), string(name))
				if failure.Error == "" {
					g.Expect(code/100).To(Equal(2), string(name))
					g.Expect(failure).To(BeZero(), string(name))
				}
			}
		}
	})
}
