package check

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gstruct"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/question"
	"github.com/kiln-operator/kiln/internal/target"
)

// bench is a started runner.
type bench struct {
	*WithT
	*Runner
	notified chan types.NamespacedName
	// shutDown returns once Start has.
	shutDown func()
}

func newBench(t *testing.T, c client.Client, allowed ...string) bench {
	b := bench{WithT: NewWithT(t), notified: make(chan types.NamespacedName, 100)}
	b.SetDefaultEventuallyTimeout(time.Minute)
	guard, err := egress.NewGuard("check-allowed-destinations", allowed...)
	b.Expect(err).NotTo(HaveOccurred())
	b.Runner = NewRunner(guard, c, func(name types.NamespacedName) { b.notified <- name })
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := b.Start(ctx); err != nil {
			t.Error(err)
		}
	}()
	b.shutDown = func() { cancel(); <-stopped }
	t.Cleanup(b.shutDown)
	return b
}

func nameOf(q question.Question) types.NamespacedName {
	return types.NamespacedName{Namespace: q.Namespace, Name: q.Release}
}

func (b bench) open(q question.Question) { b.Ask(nameOf(q), []question.Question{q}) }

// ask opens a question, waits for its answer and withdraws it.
func (b bench) ask(q question.Question) question.Answer {
	b.THelper()
	b.open(q)
	defer b.Ask(nameOf(q), nil)
	for {
		if answer := b.next(q); answer.Verdict != question.Pending && answer.Verdict != "" {
			return answer
		}
	}
}

// next waits for news of an open question.
func (b bench) next(q question.Question) question.Answer {
	b.THelper()
	b.Eventually(b.notified).Should(Receive(Equal(nameOf(q))))
	return b.Answers(nameOf(q))[q.ID]
}

func say(verdict question.Verdict, words string) OmegaMatcher {
	return gstruct.MatchFields(gstruct.IgnoreExtras, gstruct.Fields{"Verdict": Equal(verdict), "Message": ContainSubstring(words)})
}

// questionFor is the question shown in the manual.
func questionFor(check api.Check) question.Question {
	check.Name, check.At = "verify", api.AtSmoke
	return question.Question{
		ID: "1", Key: "3f9c1a7be02d4c65", Expires: time.Now().Add(time.Minute), Check: check,
		Namespace: "shop", SourceNamespace: "shop", Release: "web-v2", ReleaseUID: "6f1d2c1e-8a54-4b0e-9d37-52c7e1a0b9f4", Action: api.ActionUpdate,
		Batch: 1, TotalBatches: 3,
		Targets: []question.Subject{{
			Ref:            api.TargetRef{Kind: "Deployment", Name: "web"},
			StableRevision: "5b8d7c9f64", NewRevision: "84c6d5b7f9", PodRevision: "7d4b9c6f58", Size: 10, Due: 1,
			Pods: []target.Endpoint{{Name: "web-7d4b9c6f58-x2x7k", IP: "192.0.2.17", Node: "node-1"}},
		}},
	}
}

func hook(url string) api.Check {
	return api.Check{Webhook: &api.WebhookCheck{Endpoint: api.Endpoint{URL: url}}}
}

func promQL(url, query string) api.Check {
	return api.Check{Prometheus: &api.PrometheusCheck{Endpoint: api.Endpoint{URL: url}, Query: query, Min: new(0.0), Max: new(1.0)}}
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	s := httptest.NewServer(handler)
	t.Cleanup(func() { s.CloseClientConnections(); s.Close() })
	return s
}

// serveTLS has a certificate for 127.0.0.1 and example.com.
func serveTLS(t *testing.T, handler http.HandlerFunc) (s *httptest.Server, ca string) {
	s = httptest.NewUnstartedServer(handler)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

func reply(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

// hangUp closes the connection in place of an answer.
func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
