package cluster

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// inMemory is a transport that calls a handler, and opens no connection.
type inMemory http.HandlerFunc

func (handler inMemory) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handler(recorder, request)
	return recorder.Result(), nil
}

// A body reaches client-go whole or not at all, and that of a failure only if client-go can decode it as a Status.
func FuzzReplies(f *testing.F) {
	failure := &metav1.Status{TypeMeta: metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}, Status: metav1.StatusFailure}
	for _, body := range []string{
		`{"kind":"Status","apiVersion":"v1","status":"Failure","message":"no"}`, inProtobuf(NewWithT(f), failure),
		`{"kind":"Pod","apiVersion":"v1"}`, "<html>",
	} {
		for _, above200 := range []uint16{0, 102, 204} {
			f.Add(above200, body)
		}
	}
	f.Fuzz(func(t *testing.T, above200 uint16, body string) {
		g, code := NewWithT(t), 200+int(above200%400)
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api", nil)
		response, err := checkedReplies{inMemory(reply(code, "text/html", body))}.RoundTrip(request)
		if err != nil {
			g.Expect(err).To(MatchError(errNotKubernetes))
			g.Expect(code/100).To(Equal(2), "a failure keeps its code")
			return
		}
		defer func() { _ = response.Body.Close() }()
		passed, err := io.ReadAll(response.Body)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(response.StatusCode).To(Equal(code))
		g.Expect(response.ContentLength).To(BeEquivalentTo(len(passed)))
		if code/100 == 2 {
			g.Expect(string(passed)).To(Equal(body))
			g.Expect(strings.TrimSpace(body)).To(Or(HavePrefix("{"), HavePrefix("k8s\x00")))
			return
		}
		g.Expect(response.Header).NotTo(HaveKey("Location"))
		if string(passed) != fmt.Sprintf("HTTP %d, with no Kubernetes Status", code) {
			g.Expect(string(passed)).To(Equal(body))
			object, _, err := scheme.Codecs.UniversalDeserializer().Decode(passed, nil, nil)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(object).To(HaveField("Status", metav1.StatusFailure))
		}
	})
}
