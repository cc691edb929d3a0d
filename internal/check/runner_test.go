package check

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/question"
	"github.com/kiln-operator/kiln/test/harness/receiver"
)

func TestAQuestionIsAskedOnceWhileItIsListed(t *testing.T) {
	b := newBench(t, nil)
	var calls atomic.Int32
	q := questionFor(hook(serve(t, func(http.ResponseWriter, *http.Request) { calls.Add(1) }).URL))

	b.Ask(nameOf(q), []question.Question{q, q})
	b.open(q)
	b.Eventually(b.notified).Should(Receive(Equal(nameOf(q))))
	b.open(q)
	b.running.Wait()
	b.Expect(calls.Load()).To(BeEquivalentTo(1))
	b.Expect(b.Answers(nameOf(q))).To(HaveKeyWithValue("1", say(question.Pass, "OK")))

	q.ID = "2"
	b.open(q)
	b.Eventually(b.notified).Should(Receive())
	b.Expect(b.Answers(nameOf(q))).To(And(HaveLen(1), HaveKey("2")))

	b.Ask(nameOf(q), nil)
	b.Expect(b.calls).To(BeEmpty())
}

func TestHangingChecksDelayNoOtherAndEndUnanswered(t *testing.T) {
	for name, end := range map[string]func(bench, question.Question){
		"withdrawn": func(b bench, q question.Question) { b.Ask(nameOf(q), nil) },
		"shut down": func(b bench, q question.Question) { b.shutDown(); q.ID = "late"; b.open(q) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, nil)
			var hanging atomic.Int32
			q := questionFor(hook(serve(t, func(w http.ResponseWriter, r *http.Request) {
				hanging.Add(1)
				defer hanging.Add(-1)
				receiver.Hang(w, r)
			}).URL))
			q.Release = "stuck"
			var stuck []question.Question
			for i := range 50 {
				q.ID = strconv.Itoa(i)
				stuck = append(stuck, q)
			}
			b.Ask(nameOf(q), stuck)
			b.Eventually(hanging.Load).Should(BeEquivalentTo(50))
			b.Expect(b.ask(questionFor(hook(serve(t, reply(200, "")).URL)))).To(say(question.Pass, "OK"))

			end(b, q)
			b.Eventually(hanging.Load, requestTimeout/2).Should(BeZero())
			b.running.Wait()
			b.Expect(b.Answers(nameOf(q))).To(BeEmpty())
			b.Expect(b.notified).NotTo(Receive())
		})
	}
}

func TestARequestEndsWithTheChecksTimeout(t *testing.T) {
	b := newBench(t, nil)
	url := serve(t, receiver.Hang).URL
	for _, check := range []api.Check{hook(url), promQL(url, "1")} {
		q := questionFor(check)
		q.Expires = time.Now().Add(50 * time.Millisecond)
		b.Expect(b.ask(q)).To(say(question.Broken, "no reply in time"))
		b.Expect(time.Since(q.Expires)).To(BeNumerically("<", requestTimeout/2))
	}
}

func TestWhatCannotBeAskedIsBroken(t *testing.T) {
	b := newBench(t, nil)
	b.Expect(b.ask(questionFor(api.Check{}))).To(say(question.Broken, "no kind"))
	b.Expect(b.ask(questionFor(hook("http://127.0.0.1:0")))).To(say(question.Broken, "webhook.url: port 0"))
	// With no client, a job check panics.
	b.Expect(b.ask(questionFor(api.Check{Job: &api.JobCheck{}}))).To(say(question.Broken, "internal error"))
}
