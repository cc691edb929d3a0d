package sender

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/notify"
	"github.com/kiln-operator/kiln/internal/notify/format"
	"github.com/kiln-operator/kiln/test/harness/receiver"
)

// A bench is a sender, a server, and the Secret that leads from one to the other.
type bench struct {
	Gomega
	*Sender
	client.Reader
	server  *receiver.Server
	secret  *corev1.Secret
	message format.Message
	woken   chan types.NamespacedName
}

func newBench(t *testing.T, f api.NotifyFormat) *bench {
	b := &bench{Gomega: NewWithT(t), server: receiver.Start(t, f), message: example(t), woken: make(chan types.NamespacedName, 8)}
	b.secret, b.message.Receiver.Format = b.server.Secret("shop", "hook"), f
	b.Sender = New(t.Context(), egress.Guard{}, b, func(name types.NamespacedName) { b.woken <- name })
	return b
}

func (b *bench) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if b.secret == nil || key != client.ObjectKeyFromObject(b.secret) {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	b.secret.DeepCopyInto(into.(*corev1.Secret))
	return nil
}

func (b *bench) try() notify.Failure { return b.deliver(b.message.Release.Namespace, b.message) }

func reply(status int, body string) receiver.Behavior {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func eachFormat(t *testing.T, test func(*bench)) {
	for f := range format.All {
		t.Run(string(f), func(t *testing.T) { test(newBench(t, f)) })
	}
}

func TestRepliesThatFail(t *testing.T) {
	eachFormat(t, func(b *bench) {
		for status, want := range map[int]notify.Failure{
			400: {Error: "HTTP 400 Bad Request", Fault: notify.Rejected},
			404: {Error: "HTTP 404 Not Found", Fault: notify.Misconfigured},
			408: {Error: "HTTP 408 Request Timeout"},
			503: {Error: "HTTP 503 Service Unavailable"},
		} {
			b.server.Behave(receiver.Fail(status))
			b.Expect(b.try()).To(Equal(want))
		}
		b.server.Behave(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.RequestURI, http.StatusTemporaryRedirect)
		})
		b.Expect(b.try().Error).To(Equal("HTTP 307 Temporary Redirect: a redirect is not followed"))
		b.Expect(b.server.Requests()).To(HaveLen(5))

		b.server.Behave(func(w http.ResponseWriter, r *http.Request) {
			connection, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprintf(connection, "%s %s\r\n\r\n", r.RequestURI, receiver.Token)
			_ = connection.Close()
		})
		b.Expect(b.try().Error).To(Equal("the connection broke, or the reply was not HTTP"))

		b.server.Behave(receiver.Hang)
		b.timeout = 100 * time.Millisecond
		b.Expect(b.try().Error).To(Equal("no reply in time"))
	})
}

func TestARateLimitHoldsForEveryReleaseOfAHook(t *testing.T) {
	eachFormat(t, func(b *bench) {
		b.server.Behave(receiver.RateLimit(120))
		b.Expect(b.try()).To(Equal(notify.Failure{Error: "HTTP 429 Too Many Requests", Fault: notify.RateLimited, RetryAfter: 2 * time.Minute}))
		b.message.Release.Name = "other"
		b.Expect(b.try()).To(And(HaveField("Fault", notify.RateLimited), HaveField("RetryAfter", BeNumerically(">", time.Minute))))
		b.Expect(b.server.Requests()).To(HaveLen(1))
	})
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "NaN": 0, "30": 30 * time.Second, "0.5": 500 * time.Millisecond, "99999999999999999999": 24 * time.Hour,
		"Mon, 07 Jan 2030 12:05:00 GMT": 5 * time.Minute, "Mon, 07 Jan 2030 11:00:00 GMT": 0,
	} {
		NewWithT(t).Expect(retryAfter(header, now)).To(Equal(want), header)
	}
}

func TestWhatAServiceSaysInItsBody(t *testing.T) {
	const teams = "Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error "
	for _, c := range []struct {
		format api.NotifyFormat
		reply  receiver.Behavior
		want   notify.Failure
	}{
		{api.FormatSlack, reply(410, "channel_is_archived"), notify.Failure{Error: "HTTP 410 Gone: channel_is_archived", Fault: notify.Misconfigured}},
		{api.FormatTeams, reply(200, "1"), notify.Failure{}},
		{api.FormatTeams, reply(200, teams+"429 with ContextId 7"), notify.Failure{Error: "Teams is limiting the rate of messages", Fault: notify.RateLimited}},
		{api.FormatTeams, reply(200, teams+"502"), notify.Failure{Error: "Teams could not post the message"}},
		{api.FormatTeams, reply(400, `{"error": {"code": "WorkflowTriggerIsNotEnabled"}}`), notify.Failure{
			Error: "HTTP 400 Bad Request: the workflow is turned off or deleted", Fault: notify.Misconfigured,
		}},
		{api.FormatDiscord, reply(429, `{"retry_after": 2.5}`), notify.Failure{Error: "HTTP 429 Too Many Requests", Fault: notify.RateLimited, RetryAfter: 2500 * time.Millisecond}},
	} {
		b := newBench(t, c.format)
		b.server.Behave(c.reply)
		b.Expect(b.try()).To(Equal(c.want))
	}
}

func TestAPageWaitsForTheRightToken(t *testing.T) {
	const refused = "HTTP 400 Bad Request: PagerDuty does not accept the token"
	for _, body := range []string{"Invalid routing key", `{"errors": ["Length of 'routing_key' is incorrect (should be 32 characters)"]}`} {
		b := newBench(t, api.FormatPagerDuty)
		b.server.Behave(reply(http.StatusBadRequest, body))
		b.Expect(b.try()).To(Equal(notify.Failure{Error: refused, Fault: notify.Rejected}), "a change event holds up no page")
		b.message.Event = api.NotifyFailed
		b.Expect(b.try()).To(Equal(notify.Failure{Error: refused, Fault: notify.Misconfigured}))
	}
}

func TestAWrongSecretIsNamedAndNotQuoted(t *testing.T) {
	for _, c := range []struct {
		format           api.NotifyFormat
		key, value, want string
	}{
		{api.FormatSlack, "url", "", `Secret hook needs the key "url"`},
		{api.FormatSlack, "url", "127.0.0.1/" + receiver.Key, "Secret hook has a url that is not an http or https address"},
		{api.FormatSlack, "url", "https://127.0.0.1/%zz" + receiver.Key, "Secret hook has a url that is not an http or https address"},
		{api.FormatSlack, "ca.crt", "text", "Secret hook has no PEM certificate in its ca.crt"},
		{api.FormatSlack, "ca.crt", "", "the server's certificate is not trusted, has expired, or is for another host"},
		{api.FormatPagerDuty, "token", "\n", `Secret hook needs the key "token"`},
		{api.FormatCloudEvents, "token", "a\nb", "Secret hook has a line break or other control character in its token"},
		{api.FormatCloudEvents, "token", strings.Repeat("a", 20<<10), "Secret hook has a url or token of more than 16 KiB"},
	} {
		b := newBench(t, c.format)
		b.secret.Data[c.key] = []byte(c.value)
		b.Expect(b.try()).To(Equal(notify.Failure{Error: c.want, Fault: notify.Misconfigured}))
		b.secret = nil
		b.Expect(b.try().Error).To(Equal("Secret hook does not exist"))
		b.Expect(b.server.Requests()).To(BeEmpty())
	}
}

func TestTheGuardApplies(t *testing.T) {
	b := newBench(t, api.FormatSlack)
	var err error
	b.guard, err = egress.NewGuard(egress.Flag, "chat.example.com")
	b.Expect(err).NotTo(HaveOccurred())
	b.Expect(b.try().Error).To(Equal("the url's host is not an allowed destination: see the operator's --allowed-destinations"))
	b.Expect(b.server.Requests()).To(BeEmpty())
}

func TestAReceiverHasOneAttemptAtATime(t *testing.T) {
	b := newBench(t, api.FormatSlack)
	br, answer := b.message.Release, make(chan struct{})
	b.server.Behave(func(http.ResponseWriter, *http.Request) { <-answer })
	send := func(id string) {
		b.Send(br, []notify.Delivery{{Receiver: b.message.Receiver, Notification: api.Notification{ID: id}, Attempt: notify.AttemptOf(br.Status.Notifications[0]), SecretNamespace: br.Namespace}})
	}
	send("first")
	send("second")
	close(answer)
	b.Eventually(b.woken, time.Minute).Should(Receive(Equal(client.ObjectKeyFromObject(br))))
	send("second")
	b.Expect(b.Outcomes(br.UID)).To(Equal(map[string]notify.Outcome{"team": {ID: "first"}}))

	br.Status.Notifications[0].Delivered++
	send("second")
	b.Eventually(b.woken, time.Minute).Should(Receive())
	b.Expect(b.server.Requests()).To(HaveExactElements(HaveField("ID", "first"), HaveField("ID", "second")))

	br.Status.Notifications[0].Delivered++
	b.Send(br, nil)
	b.Expect(b.calls).To(BeEmpty())
}
