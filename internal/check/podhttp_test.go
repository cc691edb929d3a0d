package check

import (
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/question"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/test/harness/receiver"
)

// podQuestion has a pod for each server: web-0, web-1 and so on.
func podQuestion(servers ...*httptest.Server) question.Question {
	q := questionFor(api.Check{PodHTTP: &api.PodHTTPCheck{Port: intstr.FromString("http")}})
	q.Targets[0].Pods = nil
	for i, s := range servers {
		address := s.Listener.Addr().(*net.TCPAddr)
		q.Targets[0].Pods = append(q.Targets[0].Pods, target.Endpoint{
			Name: "web-" + strconv.Itoa(i), IP: address.IP.String(), Ports: map[string]int32{"http": int32(address.Port)},
		})
	}
	return q
}

func TestPodHTTP(t *testing.T) {
	b := newBench(t, nil)
	good, bad, hanging := serve(t, reply(200, "")), serve(t, reply(503, "")), serve(t, receiver.Hang)
	b.Expect(b.ask(podQuestion())).To(say(question.Pass, "nothing was tested"))
	b.Expect(b.ask(podQuestion(good, good))).To(say(question.Pass, "2 of 2 pods"))
	b.Expect(b.ask(podQuestion(good, hanging, bad))).To(say(question.Fail, "pod web-2: HTTP 503"))
	b.Expect(b.ask(podQuestion(good, serve(t, reply(429, ""))))).To(say(question.Undecided, "pod web-1: HTTP 429"))
	b.Expect(b.ask(podQuestion(serve(t, http.RedirectHandler(good.URL, http.StatusFound).ServeHTTP)))).To(say(question.Fail, "redirect"))

	q := podQuestion(good, good)
	q.Targets[0].Pods[1].IP = ""
	b.Expect(b.ask(q)).To(say(question.Undecided, "pod web-1 has no address"))
	q.Targets = append(q.Targets, podQuestion(bad).Targets...)
	q.Targets[1].Ref.Name = "api"
	b.Expect(b.ask(q)).To(And(say(question.Fail, "HTTP 503"), HaveField("Target.Name", "api")))

	q = podQuestion(good)
	q.Check.PodHTTP.Port = intstr.FromString("admin")
	b.Expect(b.ask(q)).To(say(question.Broken, "pod web-0 has no port named admin"))

	q = podQuestion(hanging)
	q.Expires = time.Now().Add(50 * time.Millisecond)
	b.Expect(b.ask(q)).To(say(question.Broken, "pod web-0: no reply in time"))
}

func TestAPodIsNotBlamedForItsMesh(t *testing.T) {
	b := newBench(t, nil)
	reset := httptest.NewUnstartedServer(nil)
	reset.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			b.Expect(conn.(*net.TCPConn).SetLinger(0)).To(Succeed())
			b.Expect(conn.Close()).To(Succeed())
		}
	}
	reset.Start()
	t.Cleanup(reset.Close)
	for _, s := range []*httptest.Server{reset, serve(t, hangUp)} {
		b.Expect(b.ask(podQuestion(s))).To(say(question.Broken, "pod web-0 closed the connection without an answer; its handler crashed, or a service mesh"))
	}

	// Nothing listens on the same port of another loopback address.
	q := podQuestion(reset)
	q.Targets[0].Pods[0].IP = "127.0.0.2"
	b.Expect(b.ask(q)).To(say(question.Fail, "connection refused"))
}

func TestPodHTTPSByPortNumber(t *testing.T) {
	b := newBench(t, nil)
	asked := make(chan string, 1)
	s, ca := serveTLS(t, func(_ http.ResponseWriter, r *http.Request) { asked <- r.Method + " " + r.RequestURI })
	q := podQuestion(s)
	check := q.Check.PodHTTP
	check.Scheme, check.Path, check.Port = "HTTPS", "//self%20test?deep=1", intstr.FromInt32(q.Targets[0].Pods[0].Ports["http"])
	b.Expect(b.ask(q)).To(say(question.Broken, "certificate"))
	check.CA, check.ServerName = ca, "other.test"
	b.Expect(b.ask(q)).To(say(question.Broken, "other.test"))
	check.ServerName = "example.com"
	b.Expect(b.ask(q)).To(say(question.Pass, "1 of 1"))
	b.Expect(asked).To(Receive(Equal("GET //self%20test?deep=1")))
}

func TestPodsAreAskedAFewAtATime(t *testing.T) {
	b := newBench(t, nil)
	var asked atomic.Int32
	proceed := make(chan struct{})
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		select {
		case <-proceed:
		case <-r.Context().Done():
		}
	})
	q := podQuestion(slices.Repeat([]*httptest.Server{s}, 100)...)
	b.open(q)
	b.Eventually(asked.Load).Should(BeEquivalentTo(podsAtOnce))
	b.Consistently(asked.Load).Should(BeEquivalentTo(podsAtOnce))
	close(proceed)
	b.Expect(b.ask(q)).To(say(question.Pass, "100 of 100"))
	b.Expect(asked.Load()).To(BeEquivalentTo(100))
}
