package check

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/question"
)

// inMemory is a transport that calls a handler, and opens no connection.
type inMemory http.HandlerFunc

func (handler inMemory) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handler(recorder, request)
	return recorder.Result(), nil
}

// A json check passes, and a compare check counts, only on a successful reply whose numbers allow it.
func FuzzJSONReply(f *testing.F) {
	for _, body := range []string{
		`{"bad":1,"total":50}`, "\ufeff" + `{"bad":[0.5,null,2],"total":[1e15,-1]}`, `{"bad":-0.5,"total":null,"errors":[]}`,
		`{"bad":0,"total":1,"errors":[{"message":"partial"}]}`, `{"bad":[1e308,1e308],"total":"1","error":false}`, "<html>",
	} {
		f.Add(uint16(0), body)
	}
	f.Add(uint16(229), `{"bad":0,"total":1}`)
	requestFor := func(value string) jsonRequest {
		request, err := parseJSONRequest(api.JSONRequest{Endpoint: api.Endpoint{URL: "http://metrics.test"}, Value: value}, inJSON)
		NewWithT(f).Expect(err).NotTo(HaveOccurred())
		return request
	}
	c := comparison{bad: requestFor("reply.bad"), total: requestFor("reply.total")}
	f.Fuzz(func(t *testing.T, above200 uint16, body string) {
		g, code := NewWithT(t), 200+int(above200%400)
		s := server{url: &url.URL{Host: "metrics.test"}, client: &http.Client{Transport: inMemory(reply(code, body))}}
		var fields map[string]any
		sound := json.Unmarshal([]byte(strings.TrimPrefix(body, "\ufeff")), &fields) == nil && code/100 == 2
		if complaint, _ := fields["error"].(string); complaint != "" {
			sound = false
		}

		answer := askWithin(t.Context(), s, question.Question{}, c.bad, bounds{max: new(1.0)})
		g.Expect(answer.Message).NotTo(BeEmpty())
		if !sound {
			g.Expect(answer.Verdict).To(BeElementOf(question.Broken, question.Undecided))
		}
		if answer.Verdict == question.Pass {
			g.Expect(fields["bad"]).To(Or(BeAssignableToTypeOf(0.0), Not(BeEmpty())))
			numbers, isList := fields["bad"].([]any)
			if !isList {
				numbers = []any{fields["bad"]}
			}
			g.Expect(numbers).To(HaveEach(BeNumerically("<=", 1)))
		}

		counts, trouble := c.count(t.Context(), s, nil, question.Window{})
		if trouble.Verdict != "" {
			g.Expect(trouble.Message).To(Or(HavePrefix("bad"), HavePrefix("total")), "it names the query")
			return
		}
		g.Expect(sound).To(BeTrue())
		g.Expect(0 <= counts.Bad && counts.Bad <= counts.Total && counts.Total <= maxRequests).To(BeTrue(), "%+v", counts)
	})
}
