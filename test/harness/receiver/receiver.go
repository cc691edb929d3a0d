// Package receiver stands in for the services that notifications go to. Each server listens on loopback, refuses
// what its service's documentation does not allow, and fails the test for it. It also refuses whatever the service
// would turn into a mention, a link or markup.
//
//	chat := receiver.Start(GinkgoT(), v1alpha1.FormatSlack)
//	Expect(Here().Client.Create(Here().Ctx, chat.Secret(Here().Namespace, "chat"))).To(Succeed())
//	web.Release(V2, `strategy: {notify: [{name: chat, format: Slack, secretName: chat}]}`)
//	Eventually(chat.Texts).Should(ContainElement(ContainSubstring("has succeeded")))
package receiver

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// The secrets that a server expects. Key is in the URL, and Token has the length of a PagerDuty integration key.
const (
	Key   = "hV3kq9ZxT7mWb2Lr8YpN"
	Token = "5d0c7e41b98a4f36a2c1e07d64f9b3a8"
)

// T is a *testing.T, or GinkgoT().
type T interface {
	Cleanup(func())
	Errorf(format string, args ...any)
}

// A Request is one that was well formed.
type Request struct {
	// ID is the header Idempotency-Key.
	ID string
	// Text is what a person would read, a line for each part.
	Text     string
	Body     []byte
	Time     time.Time
	Accepted bool
}

// A Server is one hook of a service.
type Server struct {
	Format api.NotifyFormat

	server  *httptest.Server
	service service

	mu        sync.Mutex
	behavior  Behavior
	requests  []Request
	malformed []error
}

// A service reads a request, or says what is wrong with it. It answers those that it accepts with status and body.
type service struct {
	path, contentType string
	read              func(*http.Request, []byte) (text string, err error)
	status            int
	body              string
}

var services = map[api.NotifyFormat]service{
	api.FormatSlack:       {"/services/T01/B02/" + Key, "application/json", readSlack, http.StatusOK, "ok"},
	api.FormatTeams:       {"/workflows/7/triggers/manual/paths/invoke?sig=" + Key, "application/json", readTeams, http.StatusAccepted, ""},
	api.FormatDiscord:     {"/api/webhooks/7/" + Key + "?thread_id=8", "application/json", readDiscord, http.StatusOK, `{"id":"9"}`},
	api.FormatPagerDuty:   {"/v2/enqueue", "application/json", readPagerDuty, http.StatusAccepted, `{"status":"success"}`},
	api.FormatCloudEvents: {"/events/" + Key, "application/cloudevents+json; charset=utf-8", readCloudEvent, http.StatusNoContent, ""},
}

// Start starts a server, with TLS, that lasts until the test ends.
func Start(t T, format api.NotifyFormat) *Server {
	s := &Server{Format: format, service: services[format]}
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.server.StartTLS()
	t.Cleanup(func() {
		s.Behave(nil)
		s.server.CloseClientConnections()
		s.server.Close()
		if err := errors.Join(s.malformed...); err != nil {
			t.Errorf("%s got what it does not allow: %v", format, err)
		}
	})
	return s
}

// Secret is the one that leads to the server.
func (s *Server) Secret(namespace, name string) *corev1.Secret {
	data := map[string][]byte{
		"url":    []byte(s.server.URL + s.service.path),
		"ca.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw}),
	}
	if s.Format == api.FormatPagerDuty || s.Format == api.FormatCloudEvents {
		data["token"] = []byte(Token)
	}
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: data}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	text, err := s.service.read(r, body)
	if kind := r.Header.Get("Content-Type"); r.Method != http.MethodPost || kind != s.service.contentType {
		err = fmt.Errorf("a %s of %q", r.Method, kind)
	} else if s.Format != api.FormatPagerDuty && !strings.HasPrefix(strings.Replace(r.RequestURI, discordAPI, "/api/", 1), s.service.path) {
		err = fmt.Errorf("a request for %s", r.URL)
	}
	s.mu.Lock()
	behavior := s.behavior
	if err != nil {
		s.malformed, behavior = append(s.malformed, fmt.Errorf("%w: %s", err, body)), Fail(http.StatusBadRequest)
	} else {
		s.requests = append(s.requests, Request{ID: r.Header.Get("Idempotency-Key"), Text: text, Body: body, Time: time.Now(), Accepted: behavior == nil})
	}
	s.mu.Unlock()
	if behavior != nil {
		behavior(w, r)
		return
	}
	w.WriteHeader(s.service.status)
	_, _ = io.WriteString(w, s.service.body)
}

// Requests returns every request so far, accepted or not.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Accepted returns the requests that were accepted.
func (s *Server) Accepted() []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool { return !r.Accepted })
}

// Texts returns what people would have read so far.
func (s *Server) Texts() (texts []string) {
	for _, r := range s.Accepted() {
		texts = append(texts, r.Text)
	}
	return texts
}

// A Behavior answers a request in place of accepting it.
type Behavior http.HandlerFunc

// Behave sets how requests are answered from now on. With nil they are accepted.
func (s *Server) Behave(behavior Behavior) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behavior = behavior
}

// Hang never answers. It waits until the client leaves, and then breaks the connection: a handler that returned
// would send "200 OK", which a client can still read while it closes.
func Hang(_ http.ResponseWriter, r *http.Request) {
	// The server notices that the client has left only once the body is read.
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
	panic(http.ErrAbortHandler)
}

// Fail answers with a status, and a page that gives the secrets away.
func Fail(status int) Behavior {
	return func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintf("cannot post to %s with %s", r.URL, Token), status)
	}
}

// RateLimit asks for a pause.
func RateLimit(seconds int) Behavior {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		w.WriteHeader(http.StatusTooManyRequests)
	}
}
